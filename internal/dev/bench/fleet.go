package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/formation-sdk/formation/internal/assets"
	"github.com/formation-sdk/formation/internal/controlplane"
)

// A controller has a name on either side. Program is the package of ours. Its peer is the built-in
// controller of that name, or the hand-written operator, or there is none.
type controller struct {
	builtIn, ours, program string
	handWritten            bool
	// shards, if set, is over how many processes ours spreads the owners, by their shardLabel.
	shards int
}

const (
	peerProgram = "./peer"
	shardLabel  = "shard"
)

// A fleet is the processes of one contender. The nil fleet has none.
type fleet struct {
	ctx      context.Context
	crashed  context.CancelCauseFunc
	commands [][]string
	running  []*process
	// spent is the CPU time of the processes that have been stopped.
	spent time.Duration
	// profiler is the address at which the first process serves profiles, if it does.
	profiler string
}

// newFleet returns a fleet that has not started. Its context ends if a process crashes.
func (s session) newFleet(ctx context.Context, plane *controlplane.Plane, c controller, who contender) (*fleet, error) {
	f := &fleet{}
	f.ctx, f.crashed = context.WithCancelCause(ctx)
	kubeconfig := "--kubeconfig=" + plane.Kubeconfig()
	switch {
	case who == peer && c.handWritten:
		f.commands = [][]string{{filepath.Join(s.programs, filepath.Base(peerProgram)), kubeconfig}}
	case who == peer:
		f.commands = [][]string{{plane.Binary(assets.ControllerManager), kubeconfig, "--controllers=" + c.builtIn,
			"--kube-api-qps=100000", "--kube-api-burst=100000", "--leader-elect=false", "--bind-address=127.0.0.1", "--secure-port=0",
			"--flex-volume-plugin-dir=" + filepath.Join(plane.Dir(), "flexvolume")}}
		return f, nil
	default:
		for shard := range max(c.shards, 1) {
			command := []string{filepath.Join(s.programs, filepath.Base(c.program)), "run", kubeconfig, "--controllers=" + c.ours}
			if c.shards > 0 {
				command = append(command, fmt.Sprint("--selector=", shardLabel, "=", shard))
			}
			f.commands = append(f.commands, command)
		}
	}
	if s.profiles == "" {
		return f, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	f.profiler = listener.Addr().String()
	f.commands[0] = append(f.commands[0], "--pprof-bind-address="+f.profiler)
	return f, listener.Close()
}

func (f *fleet) start() error {
	for _, command := range f.commands {
		p, err := startProcess(exec.CommandContext(f.ctx, command[0], command[1:]...), f.crashed)
		if err != nil {
			return err
		}
		f.running = append(f.running, p)
	}
	return nil
}

func (f *fleet) stop() (err error) {
	if err = context.Cause(f.ctx); err == nil {
		f.spent, _, err = f.usage()
	}
	for _, p := range f.running {
		err = errors.Join(err, p.stop())
	}
	f.running = nil
	return err
}

// usage returns the CPU time of all processes so far, and the highest resident memory of any that runs.
func (f *fleet) usage() (cpu time.Duration, peakMiB float64, _ error) {
	if f == nil {
		return 0, 0, nil
	}
	cpu = f.spent
	for _, p := range f.running {
		used, peak, err := p.usage()
		if err != nil {
			return 0, 0, err
		}
		cpu, peakMiB = cpu+used, max(peakMiB, peak)
	}
	return cpu, peakMiB, nil
}
