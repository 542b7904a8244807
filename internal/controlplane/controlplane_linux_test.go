package controlplane

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/formation-sdk/formation/internal/assets"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// parentVariable makes the test binary a parent to be killed.
const parentVariable = "CONTROLPLANE_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) != "" {
		fmt.Fprintln(os.Stderr, actAsParent())
		os.Exit(1)
	}
	m.Run()
}

func actAsParent() error {
	p, err := Start(context.Background(), os.Stderr)
	if err != nil {
		return err
	}
	if err := p.StartControllers(context.Background(), nil); err != nil {
		return err
	}
	fmt.Println(strings.Join(pids(p), " "))
	_, _ = io.Copy(io.Discard, os.Stdin)
	return errors.New("the parent was not killed")
}

func pids(p *Plane) []string {
	all := []string{fmt.Sprint(p.sandbox.killer.cmd.Process.Pid), fmt.Sprint(p.sandbox.sweeper.cmd.Process.Pid)}
	for _, server := range []*process{p.etcd, p.apiServer, p.controllers, p.scheduler} {
		if server != nil {
			all = append(all, fmt.Sprint(server.cmd.Process.Pid))
		}
	}
	return all
}

// leftovers lists the files in tmp, and those of the processes that still run.
func leftovers(tmp string, pids []string) []string {
	left, _ := filepath.Glob(filepath.Join(tmp, "*"))
	for _, pid := range pids {
		if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(command) > 0 { // a zombie has none
			left = append(left, string(command))
		}
	}
	return left
}

// listeners returns the addresses, in the kernel's hex, on which the processes listen.
func listeners(t *testing.T, pids []string) []string {
	t.Helper()
	sockets := map[string]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob("/proc/" + pid + "/fd/*")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			sockets[target] = true
		}
	}
	tables, err := filepath.Glob("/proc/net/tcp*")
	expect.NoError(t, err)
	var addresses []string
	for _, table := range tables {
		content, err := os.ReadFile(table)
		expect.NoError(t, err)
		for line := range strings.Lines(string(content)) {
			if f := strings.Fields(line); len(f) > 9 && f[3] == "0A" && sockets["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

func TestPlaneListensOnLoopbackOnlyAndEndsWithAKilledParent(t *testing.T) {
	expect.FullRun(t, "it starts a control plane")
	_, err := assets.Find(t.Context(), os.Stderr) // now, as an install would leave files in the parent's TMPDIR
	expect.NoError(t, err)
	tmp := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), "TMPDIR="+tmp, parentVariable+"=true")
	parent.Stderr = os.Stderr
	parent.SysProcAttr = inGroup(0)
	_, err = parent.StdinPipe()
	expect.NoError(t, err)
	out, err := parent.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, parent.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	expect.NoError(t, err)
	children := strings.Fields(line)
	if got := leftovers(tmp, children); len(got) != 7 {
		t.Fatalf("got %q, want a folder, two watchdogs and four servers", got)
	}

	addresses := listeners(t, append(children, fmt.Sprint(parent.Process.Pid)))
	if len(addresses) != 4 {
		t.Errorf("got listeners %v, want etcd's two, the API server's and the shield's", addresses)
	}
	for _, address := range addresses {
		if !strings.HasPrefix(address, "0100007F:") {
			t.Errorf("a server listens on %s, which is not 127.0.0.1", address)
		}
	}

	expect.NoError(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL)) // its whole group, as a CI timeout does
	_ = parent.Wait()
	err = wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return len(leftovers(tmp, children)) == 0, nil
	})
	if err != nil {
		t.Errorf("these outlived their parent: %q", leftovers(tmp, children))
	}
}

func TestLostPortIsRetriedAndStopLeavesNothing(t *testing.T) {
	expect.FullRun(t, "it starts a control plane")
	bin, err := assets.Find(t.Context(), io.Discard)
	expect.NoError(t, err)
	rival, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer func() { _ = rival.Close() }()
	go func() {
		for connection, err := rival.Accept(); err == nil; connection, err = rival.Accept() {
			_ = connection.Close()
		}
	}()
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)

	picks := 0
	p, err := start(t.Context(), bin, func() (int, error) {
		if picks++; picks == 1 || picks == 3 { // etcd's first port, then the API server's
			return rival.Addr().(*net.TCPAddr).Port, nil
		}
		return freePort()
	})
	expect.NoError(t, err)
	defer func() { _ = p.Stop() }()
	if picks < 5 {
		t.Errorf("picked %d ports, want at least 5", picks)
	}

	shielded, err := clientcmd.BuildConfigFromFlags("", p.sandbox.path(shieldedKubeconfigFile))
	expect.NoError(t, err)
	stranger, err := discovery.NewDiscoveryClientForConfig(rest.AnonymousClientConfig(shielded))
	expect.NoError(t, err)
	if _, err := stranger.ServerVersion(); err == nil {
		t.Error("the shield served a client that has no certificate")
	}

	err = p.StartControllers(t.Context(), []string{"no-such-controller"})
	if err == nil || !strings.Contains(err.Error(), "kube-controller-manager ended") || !strings.Contains(err.Error(), "no-such-controller") {
		t.Errorf("got %v, want the controller manager's death and its complaint", err)
	}

	children := pids(p)
	if err := p.Stop(); err == nil || !strings.Contains(err.Error(), "kube-controller-manager ended") {
		t.Errorf("Stop gave %v, want it to report the dead server", err)
	}
	expect.NoError(t, p.Stop())
	if left := leftovers(tmp, children); len(left) > 0 {
		t.Errorf("Stop left %q", left)
	}
	if err := p.StartAPIServer(t.Context()); !errors.Is(err, errStopped) {
		t.Errorf("StartAPIServer after Stop gave %v, want %v", err, errStopped)
	}
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		etcd, want string
		limit      time.Duration
	}{
		"death":   {"echo disk on fire; exit 3", "etcd ended (exit status 3); its log ends:\ndisk on fire", time.Minute},
		"timeout": {"exec sleep 60", "context deadline exceeded", 100 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			bin, tmp := t.TempDir(), t.TempDir()
			t.Setenv("TMPDIR", tmp)
			expect.NoError(t, os.WriteFile(filepath.Join(bin, assets.Etcd), []byte("#!/bin/sh\n"+c.etcd), 0o700))
			ctx, cancel := context.WithTimeout(t.Context(), c.limit)
			defer cancel()
			if _, err := start(ctx, bin, freePort); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if left := leftovers(tmp, nil); len(left) > 0 {
				t.Errorf("the failed start left %q", left)
			}
		})
	}
}
