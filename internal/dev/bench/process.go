package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/formation-sdk/formation/internal/assets"
	"github.com/formation-sdk/formation/internal/controlplane"
)

// A controller has a name on either side, unless it has no built-in peer. Program is the package of ours.
type controller struct{ builtIn, ours, program string }

// A process runs one controller and nothing else, so that its CPU and memory are that controller's.
type process struct {
	cmd   *exec.Cmd
	alive context.Context // ends with it
	// profiler is the address at which it serves profiles, if it does.
	profiler string
}

func (s session) start(ctx context.Context, plane *controlplane.Plane, c controller, who contender) (*process, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(s.programs, filepath.Base(c.program)), "run", "--controllers="+c.ours)
	var profiler string
	if s.profiles != "" && who == ours {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		profiler = listener.Addr().String()
		cmd.Args = append(cmd.Args, "--pprof-bind-address="+profiler)
		if err := listener.Close(); err != nil {
			return nil, err
		}
	}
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
	return &process{cmd, alive, profiler}, nil
}

func (p *process) stop() error {
	if p.alive.Err() != nil {
		return context.Cause(p.alive)
	}
	err := p.cmd.Process.Signal(os.Interrupt)
	<-p.alive.Done()
	return err
}

// profile saves one CPU profile after another until it is stopped. Pprof adds them up.
func (p *process) profile(prefix string) (stop func() error) {
	var (
		group   errgroup.Group
		stopped atomic.Bool
	)
	group.Go(func() (err error) {
		for err == nil && !stopped.Load() {
			err = p.saveProfile(fmt.Sprint(prefix, "-", time.Now().Unix(), ".pprof"))
		}
		return err
	})
	return func() error {
		stopped.Store(true)
		return group.Wait()
	}
}

func (p *process) saveProfile(file string) error {
	request, err := http.NewRequestWithContext(p.alive, http.MethodGet, "http://"+p.profiler+"/debug/pprof/profile?seconds=4", nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(reply.Body)
	return errors.Join(err, reply.Body.Close(), os.WriteFile(file, data, 0o600))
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
