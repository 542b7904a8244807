package formation

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/status"
)

// Report is the outcome of one pass.
type Report struct {
	// Health is that of the formation as a whole. Its message names what is awaited.
	Health

	// Steps has one entry per resource, in order, and then one per child that is
	// being removed. It is empty if the pass did not get as far as the children.
	Steps []Step

	awaits   bool // the formation was converged, and itself awaits something
	attached []any
}

// Ready reports whether everything is as wanted, and works.
func (r Report) Ready() bool { return r.State == status.Ready }

func (r Report) reachedChildren() bool { return len(r.Steps) > 0 || r.Ready() || r.awaits }

// Step is what a pass did about one child, and where that leaves it.
type Step struct {
	Kind      schema.GroupKind
	Namespace string
	Name      string
	// Type is the resource's display type.
	Type string
	// Group names the child's group. It is empty for a child that is being removed.
	Group string

	// Action is what the child needed.
	Action Action
	// Done is true if the action was carried out. If it was not, Health says why.
	Done bool

	Health

	// Set is there if the step is a Set's, and its members could be listed. Name is
	// then the Set's, or "*" for the members that no Set wants, and there is no Action.
	Set *SetReport

	record  record
	passing bool     // an edit, which status does not list once it is made
	changes []Change // an edit's, in a plan
}

// Action is something that the engine does to a child.
type Action string

// The actions.
const (
	ActionNone    Action = ""
	ActionCreate  Action = "Create"
	ActionUpdate  Action = "Update"  // apply a change in what is wanted
	ActionRepair  Action = "Repair"  // undo someone else's change
	ActionReplace Action = "Replace" // delete, to create it again once it is gone
	ActionAdopt   Action = "Adopt"   // take over an unowned object, or take back a retained one
	ActionMark    Action = "Mark"    // write only the engine's own metadata, or a finished Job's TTL
	ActionDelete  Action = "Delete"
	ActionRelease Action = "Release" // let go of what is no longer a member of a Set
	ActionEdit    Action = "Edit"    // change an object that is not a child
	ActionOpaque  Action = "Opaque"  // call a Reconcile hook; Done is its "changed"
)

func (s Step) identity() identity {
	id := identity{kind: s.Kind}
	id.key.Namespace, id.key.Name = s.Namespace, s.Name
	return id
}

func newStep(id identity, displayType, group string) Step {
	return Step{Kind: id.kind, Namespace: id.key.Namespace, Name: id.key.Name, Type: displayType, Group: group}
}

// The reasons that the engine gives. They appear in conditions, where people and
// alerts match them, so none may change.
const (
	reasonReady           = "Ready"
	reasonProgressing     = "Progressing"
	reasonFailed          = "Failed"
	reasonGated           = "Gated"
	reasonPaused          = "Paused"
	reasonFrozen          = "Frozen"
	reasonFinished        = "Finished"
	reasonGone            = "Gone"
	reasonTerminating     = "Terminating"
	reasonInputMissing    = "InputMissing"
	reasonContested       = "Contested"
	reasonRetrying        = "Retrying"
	reasonBuildFailed     = "BuildFailed"
	reasonHookFailed      = "HookFailed"
	reasonNotServed       = "NotServed"
	reasonNotOwned        = "NotOwned"
	reasonSecretLost      = "SecretLost"
	reasonNotInstalled    = "KindNotInstalled"
	reasonForbidden       = "Forbidden"
	reasonInvalid         = "Invalid"
	reasonUndecodable     = "Undecodable"
	reasonImmutable       = "ImmutableField"
	reasonGrowing         = "Growing"
	reasonCannotGrow      = "CannotGrow"
	reasonCannotShrink    = "CannotShrink"
	reasonTooLarge        = "TooLarge"
	reasonQueued          = "Queued"
	reasonMinReady        = "MinReady"
	reasonNeedTerminating = "NeedTerminating"
)

func ready() Health { return Health{State: status.Ready} }

func waiting(reason, format string, args ...any) Health {
	return Health{State: status.Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func failed(reason, format string, args ...any) Health {
	return Health{State: status.Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func ownerChanged() Health {
	return waiting(reasonProgressing, "the owner has changed since this pass began")
}

func ownerTerminating() Health { return waiting(reasonTerminating, "the owner is being deleted") }

// maxNamed keeps a message readable when many children wait.
const maxNamed = 3

// summarize returns the report for the steps. Failures come before waits, and
// a child that only waits for its turn is not what the formation is waiting for.
func summarize(steps []Step) Report {
	var failures, waits, gated, frozen []Step
	for _, s := range steps {
		switch {
		case s.State == status.Failed:
			failures = append(failures, s)
		case s.Reason == reasonGated:
			gated = append(gated, s)
		case s.State != status.Ready:
			waits = append(waits, s)
		case s.Reason == reasonFrozen:
			frozen = append(frozen, s)
		}
	}
	if len(waits) == 0 {
		waits = gated
	}
	report := Report{Steps: steps}
	switch {
	case len(failures) > 0:
		report.Health = failed(failures[0].Reason, "%s", describe(failures))
	case len(waits) > 0:
		report.Health = waiting(waits[0].Reason, "%s", describe(waits))
	case len(frozen) > 0:
		report.Health = Health{State: status.Ready, Reason: reasonReady, Message: describe(frozen)}
	default:
		report.Health = Health{State: status.Ready, Reason: reasonReady, Message: "all resources are ready"}
	}
	return report
}

// summarize adds what the formation itself awaits. That comes first, but for a child that has failed.
func (p *pass) summarize(steps []Step) Report {
	report := summarize(steps)
	if len(p.awaits) == 0 {
		return report
	}
	var causes []Health
	for _, health := range p.awaits {
		causes = append(causes, p.tidy(health))
	}
	if !report.Ready() {
		causes = append(causes, report.Health)
	}
	first := max(0, slices.IndexFunc(causes, func(h Health) bool { return h.State == status.Failed }))
	report.Health, report.awaits = causes[first], true
	for _, other := range slices.Delete(causes, first, first+1) {
		report.Message += "; " + other.Message
	}
	return report
}

func describe(steps []Step) string {
	var parts []string
	for _, s := range steps[:min(len(steps), maxNamed)] {
		if s.Set != nil && s.Reason != reasonGated {
			parts = append(parts, s.Message) // it names the member
		} else {
			parts = append(parts, s.identity().String()+": "+s.Message)
		}
	}
	if more := len(steps) - maxNamed; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}

// Ready returns the Health of something that is as wanted, and works.
func Ready() Health { return ready() }

// Waiting returns the Health of something that can become ready without anyone's help.
func Waiting(reason, format string, args ...any) Health { return waiting(reason, format, args...) }

// Failed returns the Health of something that needs a person.
func Failed(reason, format string, args ...any) Health { return failed(reason, format, args...) }

// Attached returns the last value of type T that this pass's formation was given with [Formation.Attach].
func Attached[T any](report Report) (value T, found bool) {
	for _, attached := range slices.Backward(report.attached) {
		if value, found = attached.(T); found {
			break
		}
	}
	return value, found
}
