package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A process runs one controller and nothing else, so that its CPU and memory are that controller's.
type process struct {
	cmd      *exec.Cmd
	stopping atomic.Bool
	ended    chan struct{}
}

// startProcess calls crashed if the process ends before it is stopped.
func startProcess(cmd *exec.Cmd, crashed func(error)) (*process, error) {
	var log bytes.Buffer
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		if err := cmd.Wait(); !p.stopping.Load() {
			crashed(errors.Join(err, fmt.Errorf("the controller has ended, and its log with:\n%s", log.Bytes()[max(log.Len()-2000, 0):])))
		}
	}()
	return p, nil
}

func (p *process) stop() error {
	p.stopping.Store(true)
	err := p.cmd.Process.Signal(os.Interrupt)
	<-p.ended
	return err
}

// tick is the unit of CPU time in /proc.
const tick = 10 * time.Millisecond

// usage returns the CPU time of its threads so far, and its highest resident memory.
func (p *process) usage() (cpu time.Duration, peakMiB float64, err error) {
	dir := fmt.Sprint("/proc/", p.cmd.Process.Pid)
	stat, err := os.ReadFile(dir + "/stat")
	if err != nil {
		return 0, 0, err
	}
	const userAndSystem = 11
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
