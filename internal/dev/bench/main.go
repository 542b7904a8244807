// Bench runs the controllers and their peers in turn, each time on a new control
// plane, and prints medians and ratios. It needs Linux, and a machine that is otherwise idle.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"k8s.io/klog/v2"
)

func main() {
	var (
		pattern = flag.String("run", "", "a regular expression for the scenarios to run")
		pairs   = flag.Int("pairs", 5, "how often to run each contender")
		scale   = flag.Float64("scale", 1, "how many times the usual size; above 1, ours also runs at the usual size")
		vigil   = flag.Duration("rest", 2*time.Second, "for how long to watch a controller that has settled")
		only    = flag.String("only", "", "run just one of peer, ours and floor")
		verbose = flag.Bool("v", false, "print each run's requests")
		profile = flag.String("profile", "", "a directory for CPU and heap profiles")
	)
	flag.Parse()
	log.SetFlags(0)
	klog.SetLogger(klog.Logger{})
	chosen, err := regexp.Compile(*pattern)
	if err == nil && (*pairs < 1 || *scale < 0.1 || flag.NArg() > 0) {
		err = errors.New("-pairs must be at least 1, -scale at least 0.1, and there are no arguments")
	}
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		err = session{chosen: chosen, pairs: *pairs, scale: *scale, only: contender(*only), verbose: *verbose, vigil: *vigil, profiles: *profile}.run(ctx)
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A contender is who does a scenario's work.
type contender string

const (
	peer contender = "peer"
	ours contender = "ours"
	// floor is the least writes that the job needs, sent by parallel workers of this process.
	floor contender = "floor"
	// small is ours at the usual size, beside a larger run.
	small contender = "small"
)

type session struct {
	chosen  *regexp.Regexp
	pairs   int
	scale   float64
	only    contender
	verbose bool
	vigil   time.Duration
	// programs and profiles are directories.
	programs, profiles string
}

func (s session) contenders(sc scenario) (all []contender) {
	takesPart := map[contender]bool{peer: sc.controller.builtIn != "" || sc.controller.handWritten, ours: true, floor: sc.controller.builtIn != ""}
	for _, who := range []contender{peer, ours, floor} {
		if takesPart[who] && (s.only == "" || who == s.only) {
			all = append(all, who)
		}
	}
	if s.scale > 1 && slices.Contains(all, ours) {
		all = append(all, small)
	}
	return all
}

func (s session) run(ctx context.Context) (err error) {
	if s.programs, err = os.MkdirTemp("", "formation-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.programs) }()

	var rows []row
	for i, sc := range scenarios(s.scale) {
		if !s.chosen.MatchString(sc.name) {
			continue
		}
		if err := s.build(ctx, sc.controller); err != nil {
			return err
		}
		r := row{sc.title, map[contender][]result{}}
		for range s.pairs {
			for _, who := range s.contenders(sc) {
				job, runner := sc, who
				if who == small {
					job, runner = scenarios(1)[i], ours
				}
				got, err := s.measure(ctx, job, runner)
				if err != nil {
					return fmt.Errorf("%s, %s: %w", sc.name, who, err)
				}
				if log.Printf("%-16s %-8s %s", sc.name, who, got); s.verbose {
					log.Print(got.requests)
				}
				r.results[who] = append(r.results[who], got)
			}
		}
		if len(r.results) > 0 {
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return errors.New("-run or -only matches nothing")
	}
	printTable(os.Stdout, rows)
	printGrowth(os.Stdout, rows, s.scale)
	return nil
}

func (s session) build(ctx context.Context, c controller) error {
	for dir, program := range map[string]string{"../../..": c.program, ".": peerProgram} {
		if out, err := exec.CommandContext(ctx, "go", "build", "-C", dir, "-o", s.programs, program).CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", program, err, out)
		}
	}
	return nil
}
