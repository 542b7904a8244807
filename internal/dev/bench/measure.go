package main

import (
	"cmp"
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
const afterglow = 1500 * time.Millisecond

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
	if who != floor {
		if c.fleet, err = s.newFleet(ctx, plane, sc.controller, who); err != nil {
			return r, err
		}
		defer func() { err = errors.Join(err, c.fleet.stop()) }()
		if err := c.fleet.start(); err != nil {
			return r, err
		}
		c.ctx = c.fleet.ctx
	}
	if err := sc.prepare(c); err != nil {
		return r, fmt.Errorf("prepare: %w", err)
	}

	before, err := c.settled()
	if err != nil {
		return r, err
	}
	if c.fleet != nil && c.fleet.profiler != "" && !sc.restarts {
		stop := c.profile(filepath.Join(s.profiles, sc.name+"-"+string(who)))
		defer func() { err = errors.Join(err, stop()) }()
	}
	c.lag.reset()
	began := time.Now()
	if err := sc.work(c); err != nil {
		return r, err
	}
	r.elapsed, r.lag = cmp.Or(c.elapsed, time.Since(began)), c.lag.reset()
	after, err := c.settled()
	if err != nil {
		return r, err
	}
	r.requests, r.cpu, r.peakMiB = after.requests.since(before.requests, sc.own), after.cpu-before.cpu, after.peakMiB
	if r.serverCPU = after.serverCPU - before.serverCPU; who == floor {
		return r, nil
	}
	later, err := c.sample(s.vigil)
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
func (c *cluster) settled() (sample, error) {
	last, err := c.sample(0)
	for moved := true; moved && err == nil; {
		var next sample
		next, err = c.sample(afterglow)
		last, moved = next, !maps.Equal(last.requests, next.requests)
	}
	return last, err
}

func (c *cluster) sample(after time.Duration) (s sample, err error) {
	if err := c.pause(after); err != nil {
		return s, err
	}
	if s.cpu, s.peakMiB, err = c.fleet.usage(); err != nil {
		return s, err
	}
	metrics, err := c.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(c.ctx)
	s.requests, s.serverCPU = parseRequests(metrics), parseCPU(metrics)
	return s, err
}

// awaitIdle returns the start of the first quarter of a second in which the controller has used at most a tick of CPU time.
func (c *cluster) awaitIdle() (time.Time, error) {
	since := time.Now()
	busy, _, err := c.fleet.usage()
	for err == nil && time.Since(since) < 250*time.Millisecond {
		var cpu time.Duration
		if cpu, _, err = c.fleet.usage(); cpu > busy+tick {
			since, busy = time.Now(), cpu
		}
		err = cmp.Or(err, c.pause(2*tick))
	}
	return since, err
}
