package soak

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/formation-sdk/formation/formation/formationtest"
)

// The programs that users run.
const (
	controllersProgram = "formation-controllers"
	webappProgram      = "webapp"
)

// buildPrograms returns the directory that has them. They get the race detector if the test has it.
func buildPrograms(t *testing.T) string {
	dir, start := t.TempDir(), time.Now()
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir}
	env := os.Environ()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args, env = append(args, "-race"), append(env, "CGO_ENABLED=1")
	}
	args = append(args, "../../../cmd/"+controllersProgram, "../../../examples/"+webappProgram)
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Env = env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build the operators: %v\n%s", err, out)
	}
	t.Logf("built the operators in %s", time.Since(start).Round(time.Second))
	return dir
}

// runProcess runs the replica as a process of the real program, and returns its exit code.
func (r *replica) runProcess(ctx context.Context, slot int, args []string) (int, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(r.programs, r.programName()), args...)
	cmd.Stderr = r
	cmd.Cancel = func() error {
		return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Process.Signal(syscall.SIGCONT))
	}
	cmd.WaitDelay = time.Minute
	// If the test dies, the kernel hangs up on a group that has a stopped process.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	r.process = cmd.Process
	r.replicas[slot].Store(r)
	_ = cmd.Wait() // the exit code says it all
	return cmd.ProcessState.ExitCode(), nil
}

// leadingProcess hands the lease to a replica that is a process, which signals can reach.
func (d *deployment) leadingProcess() *replica {
	d.Helper()
	d.wantsProcess.Store(true)
	defer d.wantsProcess.Store(false)
	for {
		for _, r := range d.living() {
			if r.process == nil {
				r.stop()
				<-r.ended
			}
		}
		if leader := d.leader(); leader.process != nil {
			return leader
		}
	}
}

func (r *replica) signal(s syscall.Signal) {
	if err := r.process.Signal(s); err != nil && !errors.Is(err, os.ErrProcessDone) {
		r.violate("signal a replica of %s: %v", r.name, err)
	}
}

// signalAmidWrites edits an owner, and sends the signal to its leader in the middle of the pass.
func (w *world) signalAmidWrites(o *owner, s syscall.Signal) *replica {
	leader := w.deploymentOf(o.operator).leadingProcess()
	writing := make(chan struct{}, 1)
	defer leader.Intercept(func(r formationtest.Request) error {
		if r.IsWrite() && r.Resource != "leases" {
			select {
			case writing <- struct{}{}:
			default:
			}
		}
		return nil
	})()
	w.edit(o)
	select {
	case <-writing:
	case <-time.After(2 * time.Second): // the edit may need no write
	}
	leader.signal(s)
	return leader
}

// killLeader sends SIGKILL to a leader.
func (w *world) killLeader(o *owner) {
	w.tell("%s: %s", o.operator, killedLeader)
	leader := w.signalAmidWrites(o, syscall.SIGKILL)
	<-leader.ended
	leader.expireLease()
	w.tally.add(killedLeader)
}

// freezeLeader stops a leader until thaw, which waits for a successor. The storm goes on meanwhile.
func (w *world) freezeLeader(o *owner) (thaw func()) {
	w.tell("%s: %s", o.operator, frozenLeader)
	leader := w.signalAmidWrites(o, syscall.SIGSTOP)
	leader.frozen.Store(true)
	return func() {
		leader.leader()
		leader.deposed.Store(true)
		w.tell("%s: thaw the old leader", o.operator)
		leader.signal(syscall.SIGCONT)
		w.edit(o)
		w.await("the thawed leader to end", func() error {
			select {
			case <-leader.ended:
				return nil
			default:
				return errors.New("it still runs")
			}
		})
		w.tally.add(frozenLeader)
	}
}
