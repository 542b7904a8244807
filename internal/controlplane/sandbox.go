package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Both scripts block on a pipe, which the kernel closes however the parent ends.
const (
	// The killer leads the process group of the servers.
	killerScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`
	// The servers hold the sweeper's pipe too, so it starts only when nothing
	// can write to the folder any more.
	sweeperScript = `trap '' HUP INT TERM; read -r _; rm -rf "$1"`
)

// A sandbox is a temporary folder and a process group that do not outlive this
// process, even if it is killed.
type sandbox struct {
	dir             string
	killer, sweeper *watchdog
}

func newSandbox() (*sandbox, error) {
	tmp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(tmp, "formation-cluster-")
	if err != nil {
		return nil, err
	}
	s := &sandbox{dir: dir}
	if s.sweeper, err = startWatchdog(sweeperScript, dir); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if s.killer, err = startWatchdog(killerScript, dir); err != nil {
		s.sweeper.dismiss()
		return nil, errors.Join(err, os.Remove(dir))
	}
	return s, nil
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

// command prepares a process that ends with the sandbox.
func (s *sandbox) command(binary string, args []string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = s.dir
	// The servers read settings from the environment (ETCD_*, KUBE_*, proxies),
	// and none of the user's are meant for them.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir}
	// CPU is scarcer than memory where tests run, until a cluster holds tens of thousands of objects.
	cmd.Env = append(cmd.Env, "GOGC=400", "GOMEMLIMIT=8GiB")
	cmd.SysProcAttr = inGroup(s.killer.cmd.Process.Pid)
	cmd.ExtraFiles = []*os.File{s.sweeper.pipe}
	return cmd
}

// close removes the files. The caller has ended the processes.
func (s *sandbox) close() error {
	err := os.RemoveAll(s.dir)
	s.killer.dismiss()
	s.sweeper.dismiss()
	return err
}

// A watchdog is a shell that acts when its pipe closes. It has a process group
// of its own, so a signal to the parent's group does not reach it.
type watchdog struct {
	cmd  *exec.Cmd
	pipe *os.File
}

func startWatchdog(script, dir string) (*watchdog, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = read.Close() }()
	cmd := exec.Command("/bin/sh", "-c", script, "formation-watchdog", dir)
	cmd.Stdin = read
	cmd.Env = []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin"}
	cmd.SysProcAttr = inGroup(0)
	if err := cmd.Start(); err != nil {
		_ = write.Close()
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	return &watchdog{cmd: cmd, pipe: write}, nil
}

// dismiss ends the watchdog before it acts.
func (w *watchdog) dismiss() {
	_ = w.cmd.Process.Kill()
	_ = w.pipe.Close()
	_ = w.cmd.Wait()
}
