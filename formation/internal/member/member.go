// Package member says what a pass needs from each member of a group, and gives all members
// what they have in common: the gate, the owner check, retries and reports.
//
// A child, an edit, a Set, a task, an external resource and their removals are the implementations of [Member].
package member

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// A Member is one thing in a group. It lives for one pass.
type Member interface {
	// About returns what the member is called. Embedding an *Info provides it.
	About() *Info
	// Converge does what is needed and the gate allows, and never waits. The members of a
	// group converge in parallel.
	Converge(ctx context.Context, gate Gate) Result
	// Describe returns the details that a plan shows of what Converge has just returned.
	Describe(Result) Description
}

// Quick is a Member that can tell when it is unlikely to write or to wait. A goroutine would then cost more than its work.
type Quick interface{ IsQuick() bool }

// Info names a member.
type Info struct {
	ID object.ID
	// Type is for display. Group is empty for what is being removed.
	Type, Group string
	// After has the members of the same group that must be ready first.
	After []*Info
}

// NewInfo returns the Info of a member whose type is named after its kind.
func NewInfo(id object.ID, group string) *Info {
	return &Info{ID: id, Type: strings.ToLower(id.Kind.Kind), Group: group}
}

// About implements [Member].
func (i *Info) About() *Info { return i }

// Describe implements [Member], for one that has no details to show.
func (*Info) Describe(r Result) Description { return Description{Result: r} }

// A Result is what a pass did about a member, and where that leaves the member.
type Result struct {
	*Info
	// Action is what was needed. If it is not Done, Health says why.
	Action Action
	Done   bool
	Health health.Health
	// Record goes into the owner's status.
	Record Record
	// Counts is there for a Set whose members could be listed.
	Counts *status.MemberCounts
	// Transient keeps a member out of status once it is ready.
	Transient bool
	// Member is who returned the Result. ConvergeGroup sets it.
	Member Member
}

// A Description is a Result with the details that a plan shows. It becomes a formation.PlannedStep.
type Description struct {
	Result
	Wanted   manifest.Object
	Changes  []diff.Change
	Restarts int
	Blocked  bool
	Members  []Description
}

// Action is something that the engine does to an object. Its values are those of formation.Action.
type Action string

// The actions.
const (
	None    Action = ""
	Create  Action = "Create"
	Update  Action = "Update"
	Repair  Action = "Repair"
	Replace Action = "Replace"
	Adopt   Action = "Adopt"
	Mark    Action = "Mark"
	Delete  Action = "Delete"
	Release Action = "Release"
	Edit    Action = "Edit"
	Opaque  Action = "Opaque"
	Run     Action = "Run"
)

// Past returns the action as the log and events have it, such as "Created".
func (a Action) Past() string {
	switch a {
	case Opaque:
		return "Reconciled"
	case Run:
		return "Finished"
	}
	return strings.TrimSuffix(string(a), "e") + "ed"
}

// A Gate says whether a member may write. The zero value is open.
type Gate struct {
	// Awaits, if set, is what the gate is closed for, such as an earlier group that is not ready.
	Awaits string
	// Paused is set if the owner allows no write at all.
	Paused bool
	// Deleting says that the cause of Paused is the owner's deletion, and not its annotation.
	Deleting bool
}

// Hold returns why an action must wait, or the zero Health if it need not. None stands for all
// the writes of a Set.
func (g Gate) Hold(action Action) health.Health {
	switch {
	case g.Awaits != "":
		return health.Waiting(status.ReasonGated, "waiting for %s", g.Awaits)
	case g.Deleting:
		return health.Waiting(status.ReasonTerminating, "the owner is being deleted")
	case g.Paused && action == None:
		return health.Waiting(status.ReasonPaused, "changes are held back by the annotation %s", ownership.PausedKey)
	case g.Paused:
		return health.Waiting(status.ReasonPaused, "%s is held back by the annotation %s", action, ownership.PausedKey)
	}
	return health.Health{}
}

// ForRepairs returns the gate for restoring what was let through before. Only a pause holds that back.
func (g Gate) ForRepairs() Gate { return Gate{Paused: g.Paused, Deleting: g.Deleting} }

// Close returns the gate closed for a cause, unless it is closed for an earlier one.
func (g Gate) Close(format string, args ...any) Gate {
	if g.Awaits == "" {
		g.Awaits = fmt.Sprintf(format, args...)
	}
	return g
}

// ConvergeGroup converges the members in parallel, each once those in its After have converged.
func ConvergeGroup(ctx context.Context, members []Member, gate Gate) []Result {
	results, depths, deepest := make([]Result, len(members)), make([]int, len(members)), 0
	for i, m := range members {
		depths[i] = m.About().depth()
		deepest = max(deepest, depths[i])
	}
	converge := func(i int) {
		gate := gate
		for _, first := range members[i].About().After {
			at := slices.IndexFunc(members, func(m Member) bool { return m.About() == first })
			if !results[at].Health.IsReady() {
				gate = gate.Close("%s", first.ID)
			}
		}
		results[i] = members[i].Converge(ctx, gate)
		results[i].Member = members[i]
	}
	for depth := range deepest + 1 {
		var slow []int
		for i, m := range members {
			switch quick, canTell := m.(Quick); {
			case depths[i] != depth:
			case canTell && quick.IsQuick():
				converge(i)
			default:
				slow = append(slow, i)
			}
		}
		pace.InParallel(len(slow), func(i int) { converge(slow[i]) })
	}
	return results
}

func (i *Info) depth() (depth int) {
	for _, first := range i.After {
		depth = max(depth, first.depth()+1)
	}
	return depth
}

// Follows reports whether the member is the other one, or comes after it in their group.
func (i *Info) Follows(other *Info) bool {
	return i == other || slices.ContainsFunc(i.After, func(first *Info) bool { return first.Follows(other) })
}

// FirstUnready returns the first result that is not ready, or nil.
func FirstUnready(results []Result) *Result {
	if i := slices.IndexFunc(results, func(r Result) bool { return !r.Health.IsReady() }); i >= 0 {
		return &results[i]
	}
	return nil
}
