package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var errPortTaken = errors.New("its port is taken")

// A process is one running server.
type process struct {
	name   string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

func (s *sandbox) start(binary string, args ...string) (*process, error) {
	name := filepath.Base(binary)
	p := &process{name: name, log: s.path(name + ".log"), cmd: s.command(binary, args), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	defer func() { _ = log.Close() }()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	go func() {
		_ = p.cmd.Wait() // death reports the outcome
		close(p.exited)
	}()
	return p, nil
}

// await polls ready until it returns nil, the process exits or ctx ends.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for {
		// Whoever took the port may accept the connection and never answer.
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.death()
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%s): %w; its log ends:\n%s", p.name, err.Error(), context.Cause(ctx), p.tail())
		case <-tick.C:
		}
	}
}

// stop kills the process, if there is one. It is an error if it had died by itself.
func (p *process) stop() error {
	if p == nil {
		return nil
	}
	select {
	case <-p.exited:
		return p.death()
	default:
	}
	_ = p.cmd.Process.Kill() // fails only if it has just exited
	<-p.exited
	return nil
}

func (p *process) death() error {
	tail := p.tail()
	if strings.Contains(tail, "address already in use") {
		return fmt.Errorf("%s ended because %w; its log ends:\n%s", p.name, errPortTaken, tail)
	}
	return fmt.Errorf("%s ended (%s); its log ends:\n%s", p.name, p.cmd.ProcessState, tail)
}

func (p *process) tail() string {
	content, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}
