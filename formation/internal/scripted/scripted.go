// Package scripted tells a plan what it cannot ask, since a plan makes no call outside the cluster.
package scripted

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/external"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/task"
	"github.com/formation-sdk/formation/status"
)

// A Script is the content of a golden case's outside.yaml.
type Script struct {
	Tasks     []Task     `json:"tasks,omitempty"`
	Externals []External `json:"externals,omitempty"`
	// Runs has, by the name of a schedule, the runs that it has had.
	Runs map[string][]time.Time `json:"runs,omitempty"`
}

// A Task has finished, unless Waiting or Failed is set. For a member hook, the name is one
// such as "BeforeScaleDown", and the key is the pod's name.
type Task struct {
	Name   string `json:"name"`
	Key    string `json:"key,omitempty"`
	Result string `json:"result,omitempty"`
	// Waiting or Failed is the reason that the task reports.
	Waiting string `json:"waiting,omitempty"`
	Failed  string `json:"failed,omitempty"`
}

// A External is what Observe finds of an external resource.
type External struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// State is a formation.ExternalState, or "Unreachable" for an Observe that fails.
	State string `json:"state"`
	// Owned says that the owner has created it, with the spec that it wants now.
	Owned bool `json:"owned,omitempty"`
}

// ErrMistake is wrapped by a plan's error for a mistake in its Script.
var ErrMistake = errors.New("the script")

const unreachable = "Unreachable"

type key struct{}

// Into returns a context for a plan that follows the script.
func Into(ctx context.Context, s Script) context.Context { return context.WithValue(ctx, key{}, s) }

// From returns the empty Script unless the context is from [Into].
func From(ctx context.Context) Script {
	s, _ := ctx.Value(key{}).(Script)
	return s
}

// Check returns the script's mistakes, given the Definition's external kinds.
func (s Script) Check(externals map[string]external.Kind) error {
	var errs []error
	for i, t := range s.Tasks {
		errs = append(errs, fault.If(t.Name == "" || t.Waiting != "" && t.Failed != "", "tasks[%d] needs a name, and at most one of waiting and failed", i))
	}
	for i, e := range s.Externals {
		_, declared := externals[e.Kind]
		states := []string{external.Missing, external.Differs, external.Current, unreachable}
		errs = append(errs,
			fault.If(!declared, "externals[%d]: the Definition has no external kind %q", i, e.Kind),
			fault.If(!slices.Contains(states, e.State), "externals[%d]: the state %q is not one of %v", i, e.State, states))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w: %w", ErrMistake, err)
	}
	return nil
}

// Assume puts into the journal what the script says has happened.
func (s Script) Assume(e journal.Entries) {
	for _, t := range s.Tasks {
		if t.Waiting+t.Failed == "" {
			id := task.ID(t.Name, t.Key).Key.Name
			e.Tasks[id], e.Tasks[task.InFinalize+id] = t.Result, t.Result
		}
	}
	for _, x := range s.Externals {
		if x.Owned {
			e.Externals[external.Key(x.Kind, x.ID)] = journal.External{Hash: journal.AnyHash}
		}
	}
	for name, runs := range s.Runs {
		record := e.Schedules[name]
		record.Runs = slices.SortedFunc(slices.Values(runs), time.Time.Compare)
		e.Schedules[name] = record
	}
}

// Outcome returns what the script says that a call reports.
func (s Script) Outcome(name call.Name) (h health.Health, found bool) {
	for _, t := range s.Tasks {
		isTask := name.Kind == task.Kind.Kind && name.Name == task.ID(t.Name, t.Key).Key.Name
		isHook := name.Operation == t.Name && name.Name == t.Key
		switch {
		case !isTask && !isHook:
		case t.Waiting != "":
			return health.Waiting(t.Waiting, "as scripted"), true
		case t.Failed != "":
			return health.Failed(t.Failed, "as scripted"), true
		default:
			return health.Ready(), true
		}
	}
	for _, x := range s.Externals {
		switch {
		case name.Kind != x.Kind || name.Name != x.ID:
		case x.State == unreachable:
			return health.Waiting(status.ReasonRetrying, "%s fails, as scripted", name.Operation), true
		case name.Operation == "Observe":
			return health.Health{State: status.Ready, Reason: x.State}, true
		}
	}
	return h, false
}
