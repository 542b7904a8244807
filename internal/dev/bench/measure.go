package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/formation-sdk/formation/internal/controlplane"
)

// A controller has settled once it has sent nothing for an afterglow. What it had put
// off until then, such as events, counts as its work.
const afterglow = time.Second

// A result is one run.
type result struct {
	elapsed, cpu, serverCPU time.Duration
	lag                     time.Duration // of status, where one workload is created
	peakMiB                 float64
	requests                requests
	idle                    int // requests once it has settled
}

func (r result) String() string {
	return fmt.Sprintf("%6.2f s, %5.2f s of CPU (the server %5.2f), %4.0f MiB, %5d writes, %4d reads, %4d events, %d conflicts, %d at rest, status %d ms behind",
		r.elapsed.Seconds(), r.cpu.Seconds(), r.serverCPU.Seconds(), r.peakMiB, r.requests.writes(), r.requests.reads(), r.requests.events(), r.requests.conflicts(), r.idle, r.lag.Milliseconds())
}

func (s session) measure(ctx context.Context, sc scenario, who contender) (r result, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	plane, err := controlplane.Start(ctx, os.Stderr)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	c, err := newCluster(ctx, plane, who == floor)
	if err != nil {
		return r, err
	}
	if sc.install != nil {
		if err := sc.install(c); err != nil {
			return r, fmt.Errorf("install: %w", err)
		}
	}
	var controller *process
	if who != floor {
		if controller, err = s.start(ctx, plane, sc.controller, who); err != nil {
			return r, err
		}
		defer func() { err = errors.Join(err, controller.stop()) }()
		c.ctx = controller.alive
	}
	if err := sc.prepare(c); err != nil {
		return r, fmt.Errorf("prepare: %w", err)
	}

	before, err := c.settled(controller)
	if err != nil {
		return r, err
	}
	if controller != nil && controller.profiler != "" {
		stop := controller.profile(filepath.Join(s.profiles, sc.name))
		defer func() { err = errors.Join(err, stop()) }()
	}
	c.lag.reset()
	began := time.Now()
	if err := sc.work(c); err != nil {
		return r, err
	}
	r.elapsed, r.lag = time.Since(began), c.lag.reset()
	after, err := c.settled(controller)
	if err != nil {
		return r, err
	}
	r.requests, r.cpu, r.peakMiB = after.requests.since(before.requests, sc.own), after.cpu-before.cpu, after.peakMiB
	if r.serverCPU = after.serverCPU - before.serverCPU; who == floor {
		return r, nil
	}
	later, err := c.sample(controller, s.vigil)
	idle := later.requests.since(after.requests, nil)
	r.idle = idle.writes() + idle.reads() + idle.events()
	return r, err
}

// A sample is the counters at one moment.
type sample struct {
	requests       requests
	cpu, serverCPU time.Duration
	peakMiB        float64
}

// settled returns the first sample that has no request more than the one before it.
func (c *cluster) settled(controller *process) (sample, error) {
	last, err := c.sample(controller, 0)
	for moved := true; moved && err == nil; {
		var next sample
		next, err = c.sample(controller, afterglow)
		last, moved = next, !maps.Equal(last.requests, next.requests)
	}
	return last, err
}

func (c *cluster) sample(controller *process, after time.Duration) (s sample, err error) {
	if err := c.pause(after); err != nil {
		return s, err
	}
	if controller != nil {
		if s.cpu, s.peakMiB, err = controller.usage(); err != nil {
			return s, err
		}
	}
	metrics, err := c.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(c.ctx)
	s.requests, s.serverCPU = parseRequests(metrics), parseCPU(metrics)
	return s, err
}
