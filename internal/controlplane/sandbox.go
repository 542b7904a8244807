package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Both scripts block on a pipe, which the kernel closes however the parent ends.
const (
	// The killer leads the process group of the servers.
	killerScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`
	// The servers hold the sweeper's pipe too, so it starts only when nothing
	// can write to the folder any more. Its input names more folders to remove.
	sweeperScript = `trap '' HUP INT TERM; empty=$(cat)
printf '%s\n' "$empty" | while read -r dir; do rmdir "$dir"; done; rm -rf "$1"`
)

// A sandbox is a temporary folder and a process group that do not outlive this
// process, even if it is killed.
type sandbox struct {
	dir             string
	killer, sweeper *watchdog

	mu        sync.Mutex
	emptyDirs map[string]bool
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
	s := &sandbox{dir: dir, emptyDirs: map[string]bool{}}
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
	cmd.Env = append(cmd.Env, "GOGC=400") // CPU is scarcer than memory where tests run
	cmd.SysProcAttr = inGroup(s.killer.cmd.Process.Pid)
	cmd.ExtraFiles = []*os.File{s.sweeper.pipe}
	return cmd
}

func (s *sandbox) removeIfEmpty(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.emptyDirs[dir] {
		s.emptyDirs[dir] = true
		_, _ = fmt.Fprintln(s.sweeper.pipe, dir) // close does not depend on the sweeper
	}
}

// close removes the files. The caller has ended the processes.
func (s *sandbox) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir := range s.emptyDirs {
		_ = os.Remove(dir) // gone already, or someone keeps files in it
	}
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
