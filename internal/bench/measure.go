package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/formation-sdk/formation/internal/controlplane"
)

const (
	// afterglow lets a controller send what it has put off, such as events. It counts as its work.
	afterglow = time.Second
	// vigil is for how long a settled controller is then watched.
	vigil = 2 * time.Second
)

// A result is one run.
type result struct {
	elapsed, cpu time.Duration
	peakMiB      float64
	requests     requests
	idle         int // requests once it has settled
}

func (r result) String() string {
	return fmt.Sprintf("%6.2f s, %5.2f s of CPU, %4.0f MiB, %5d writes, %4d reads, %4d events, %d conflicts, %d at rest",
		r.elapsed.Seconds(), r.cpu.Seconds(), r.peakMiB, r.requests.writes(), r.requests.reads(), r.requests.events(), r.requests.conflicts(), r.idle)
}

func measure(ctx context.Context, sc scenario, who contender, program string) (r result, err error) {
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
	var controller *process
	if who != floor {
		if controller, err = startController(ctx, plane, sc.controller, who, program); err != nil {
			return r, err
		}
		defer func() { err = errors.Join(err, controller.stop()) }()
		c.ctx = controller.alive
	}
	if err := sc.prepare(c); err != nil {
		return r, fmt.Errorf("prepare: %w", err)
	}

	before, err := c.sample(controller, afterglow)
	if err != nil {
		return r, err
	}
	began := time.Now()
	if err := sc.work(c); err != nil {
		return r, err
	}
	r.elapsed = time.Since(began)
	after, err := c.sample(controller, afterglow)
	if err != nil {
		return r, err
	}
	r.requests, r.cpu, r.peakMiB = after.requests.since(before.requests, sc.own), after.cpu-before.cpu, after.peakMiB
	if who == floor {
		return r, nil
	}
	later, err := c.sample(controller, vigil)
	idle := later.requests.since(after.requests, nil)
	r.idle = idle.writes() + idle.reads() + idle.events()
	return r, err
}

// A sample is the counters at one moment.
type sample struct {
	requests requests
	cpu      time.Duration
	peakMiB  float64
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
	s.requests = parseRequests(metrics)
	return s, err
}
