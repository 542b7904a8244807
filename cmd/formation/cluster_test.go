package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// processes returns the programs that run, by their parent's ID and then their own.
func processes(t *testing.T) map[string]map[string]string {
	t.Helper()
	found := map[string]map[string]string{}
	for line := range strings.Lines(succeed(t, exec.CommandContext(t.Context(), "ps", "-A", "-ww", "-o", "ppid=", "-o", "pid=", "-o", "args="))) {
		if words := strings.Fields(line); len(words) > 2 {
			if found[words[0]] == nil {
				found[words[0]] = map[string]string{}
			}
			found[words[0]][words[1]] = words[2]
		}
	}
	return found
}

func TestClusterServesUntilInterruptedAndLeavesNothing(t *testing.T) {
	expect.FullRun(t, "it starts a cluster")
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), filepath.Join(installed(t), "formation"), "cluster", "--nodes", "2", "-o", "json")
	var stderr transcript
	cmd.Env, cmd.Stderr = environ(t), &stderr
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	var got access
	if line, err := bufio.NewReader(stdout).ReadBytes('\n'); err != nil || json.Unmarshal(line, &got) != nil {
		t.Fatalf("it printed %q, and ended with %v:\n%s", line, cmd.Wait(), &stderr)
	}
	wantIn(t, got.Server, "https://127.0.0.1:")

	kubectl := exec.CommandContext(t.Context(), got.Kubectl, "get", "nodes", "-o", "name")
	kubectl.Env = environ(t, "KUBECONFIG="+got.Kubeconfig)
	if nodes := succeed(t, kubectl); nodes != "node/node-1\nnode/node-2\n" {
		t.Errorf("the nodes are %q, want two", nodes)
	}
	children := processes(t)[strconv.Itoa(cmd.Process.Pid)]
	wantIn(t, fmt.Sprint(children), "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")

	expect.NoError(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); err != nil {
		t.Errorf("after an interrupt: %v\n%s", err, &stderr)
	}
	for _, running := range processes(t) {
		for id, program := range children {
			if running[id] == program {
				t.Errorf("%s still runs, as process %s", program, id)
			}
		}
	}
	dir := filepath.Dir(got.Kubeconfig)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is still there (%v)", dir, err)
	}
}

func TestShellReadsBackAnyPath(t *testing.T) {
	const dir = `/it's "a" $(b) [c]`
	var script strings.Builder
	expect.NoError(t, access{Kubeconfig: dir + "/config", Kubectl: dir + "/kubectl"}.print(&script, formatText))
	got := succeed(t, exec.CommandContext(t.Context(), "sh", "-c", script.String()+`printf '%s\n' "$KUBECONFIG" "${PATH%%:*}"`))
	if want := dir + "/config\n" + dir + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
