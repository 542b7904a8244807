package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/formation-sdk/formation/internal/assets"
	"github.com/formation-sdk/formation/internal/controlplane"
)

// A controller has a name on either side.
type controller struct{ builtIn, ours string }

// A process runs one controller and nothing else, so that its CPU and memory are that controller's.
type process struct {
	cmd   *exec.Cmd
	alive context.Context // ends with it
}

func startController(ctx context.Context, plane *controlplane.Plane, c controller, who contender, program string) (*process, error) {
	cmd := exec.CommandContext(ctx, program, "run", "--controllers="+c.ours)
	if who == builtIn {
		cmd = exec.CommandContext(ctx, plane.Binary(assets.ControllerManager), "--controllers="+c.builtIn,
			"--kube-api-qps=100000", "--kube-api-burst=100000", "--leader-elect=false", "--bind-address=127.0.0.1", "--secure-port=0",
			"--flex-volume-plugin-dir="+filepath.Join(plane.Dir(), "flexvolume"))
	}
	var log bytes.Buffer
	cmd.Args, cmd.Stderr = append(cmd.Args, "--kubeconfig="+plane.Kubeconfig()), &log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	alive, end := context.WithCancelCause(ctx)
	go func() {
		err := cmd.Wait()
		end(errors.Join(err, fmt.Errorf("the controller has ended, and its log with:\n%s", log.Bytes()[max(log.Len()-2000, 0):])))
	}()
	return &process{cmd, alive}, nil
}

func (p *process) stop() error {
	if p.alive.Err() != nil {
		return context.Cause(p.alive)
	}
	err := p.cmd.Process.Signal(os.Interrupt)
	<-p.alive.Done()
	return err
}

// usage returns the CPU time of its threads so far, and its highest resident memory.
func (p *process) usage() (cpu time.Duration, peakMiB float64, err error) {
	dir := fmt.Sprint("/proc/", p.cmd.Process.Pid)
	stat, err := os.ReadFile(dir + "/stat")
	if err != nil {
		return 0, 0, err
	}
	const userAndSystem, tick = 11, 10 * time.Millisecond
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[userAndSystem : userAndSystem+2] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, 0, err
		}
		cpu += time.Duration(ticks) * tick
	}
	status, err := os.ReadFile(dir + "/status")
	if err != nil {
		return 0, 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &peakMiB)
	return cpu, peakMiB / 1024, err
}
