// Package show writes plans out: as the objects that are wanted, as what would
// change, and as a graph. The first two forms are in users' golden files, so they
// must not change.
package show

import (
	"fmt"
	"slices"
	"strings"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/tree"
	"github.com/formation-sdk/formation/status"
)

func name(step formation.PlannedStep) string {
	return kindOf(step) + " " + strings.TrimPrefix(step.Namespace+"/"+step.Name, "/")
}

func kindOf(step formation.PlannedStep) string {
	if step.Set != nil {
		return step.Kind.Kind + " set"
	}
	return step.Kind.Kind
}

// steps returns the plan's steps, with each Set's members after it.
func steps(plan formation.Plan) (all []formation.PlannedStep) {
	for _, step := range plan.Steps {
		all = append(append(all, step), step.Members...)
	}
	return all
}

// Objects returns the wanted objects as YAML documents, in order.
func Objects(plan formation.Plan) (string, error) {
	var b strings.Builder
	for _, step := range steps(plan) {
		switch {
		case step.Action == formation.ActionOpaque:
			fmt.Fprintf(&b, "# group: %s\n# %s is left to its Reconcile hook\n", tree.Printable(step.Group), tree.Printable(name(step)))
		case step.Wanted != nil:
			document, err := YAML(step.Wanted.Object)
			if err != nil {
				return "", fmt.Errorf("%s: %w", name(step), err)
			}
			fmt.Fprintf(&b, "---\n# group: %s\n%s", tree.Printable(step.Group), document)
		}
	}
	return b.String(), nil
}

// Error returns an error as lines that are safe to print. It may quote a file, or the cluster.
func Error(err error) string {
	var b strings.Builder
	for line := range strings.Lines(err.Error()) {
		b.WriteString(tree.Printable(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return b.String()
}

// Differs reports whether the cluster is not as the plan wants it.
func Differs(plan formation.Plan) bool {
	for _, step := range steps(plan) {
		if pending(step) || step.Blocked {
			return true
		}
	}
	return false
}

// pending is false for an unwanted child that is frozen, and so stays.
func pending(step formation.PlannedStep) bool {
	return step.Action != formation.ActionNone && step.Action != formation.ActionOpaque && (step.Done || step.State != status.Ready)
}

// Summary returns a line for every child, and one for each field that would change.
// It gives reasons and no messages, so that a better wording breaks no golden file.
func Summary(plan formation.Plan) string {
	more := ""
	for _, warning := range plan.Warnings {
		more += "warning: " + tree.Printable(warning) + "\n"
	}
	for _, e := range plan.Events {
		more += "event: " + e.Type + " " + e.Reason + "\n"
	}
	if plan.Timer > 0 {
		more += "timer: " + plan.Timer.String() + "\n"
	}
	return text(plan, func(step formation.PlannedStep) (string, bool) {
		switch {
		case pending(step) && !step.Done:
			return "held: " + step.Reason, true
		case step.Done && (step.Action == formation.ActionDelete || step.State == ""):
			return "", true
		}
		return state(step.Health), true
	}) + more + "result: " + state(plan.Health) + "\n"
}

func state(health formation.Health) string {
	if health.Reason == "" || health.Reason == string(health.State) {
		return string(health.State)
	}
	return string(health.State) + ": " + health.Reason
}

// Diff returns only what would change, and what holds that back.
func Diff(plan formation.Plan) string {
	if !Differs(plan) {
		return ""
	}
	return text(plan, func(step formation.PlannedStep) (string, bool) {
		switch {
		case step.Done:
			return restarts(step), true
		case pending(step) && step.Restarts > 0:
			return step.Message + "; then " + restarts(step), true
		case pending(step) || step.Blocked:
			return step.Message, true
		case step.Set != nil && step.State != status.Failed:
			return "", false // its members say it all
		case step.Action == formation.ActionOpaque:
			return "its Reconcile hook decides", true
		}
		return step.Message, step.State != status.Ready
	})
}

// Restarts says whether the plans would restart any pod. It says no only if that is certain.
func Restarts(plans []formation.Plan) string {
	pods, doubtful := 0, ""
	for _, plan := range plans {
		for _, step := range steps(plan) {
			if step.Kind == kinds.Pod && step.Action == formation.ActionReplace {
				step.Restarts = 1 // a Set does not count its members' restarts
			}
			if pods += step.Restarts; doubtful == "" && mayAffectPods(step) {
				doubtful = tree.Printable(name(step))
			}
		}
	}
	switch {
	case pods > 0:
		return "In all, this " + restarts(formation.PlannedStep{Restarts: pods}) + "."
	case doubtful != "":
		return "No pod is known to restart, but see " + doubtful + "."
	}
	return "No pod would restart."
}

// mayAffectPods is true of a step whose effect on running pods the plan does not count.
func mayAffectPods(step formation.PlannedStep) bool {
	switch {
	case step.Blocked, step.Action == formation.ActionOpaque:
		return true
	case !pending(step), step.Action == formation.ActionCreate, step.Action == formation.ActionMark, step.Action == formation.ActionRelease:
		return false
	case step.Action == formation.ActionDelete, step.Action == formation.ActionReplace, step.Action == formation.ActionEdit:
		return step.Kind == kinds.Pod || kinds.MakesPods(step.Kind) || !kinds.BuiltIn(step.Kind.Group)
	}
	changesContent := slices.ContainsFunc(step.Changes, func(c formation.Change) bool { return !strings.HasPrefix(c.Path, "metadata.") })
	return step.Action == formation.ActionRun || changesContent && (step.Kind == kinds.Pod || !kinds.BuiltIn(step.Kind.Group))
}

func restarts(step formation.PlannedStep) string {
	switch step.Restarts {
	case 0:
		return ""
	case 1:
		return "restarts 1 pod"
	}
	return fmt.Sprintf("restarts %d pods", step.Restarts)
}

func text(plan formation.Plan, remark func(formation.PlannedStep) (text string, show bool)) string {
	var (
		b       strings.Builder
		heading string
	)
	line := func(format string, args ...any) { b.WriteString(tree.Printable(fmt.Sprintf(format, args...)) + "\n") }
	for _, step := range steps(plan) {
		note, show := remark(step)
		if !show {
			continue
		}
		next := "group " + step.Group + ":"
		if step.Group == "" {
			next = "no longer wanted:"
		}
		if next != heading {
			heading = next
			line("%s", heading)
		}
		if note != "" {
			note = " (" + note + ")"
		}
		line("  %-9s %s%s", verb(step), name(step), note)
		for _, change := range step.Changes {
			switch {
			case change.From == "":
				line("      + %s: %s", change.Path, change.To)
			case change.To == "":
				line("      - %s: %s", change.Path, change.From)
			default:
				line("      ~ %s: %s -> %s", change.Path, change.From, change.To)
			}
		}
	}
	return b.String()
}

func verb(step formation.PlannedStep) string {
	switch {
	case step.Blocked:
		return "! blocked"
	case step.Action == formation.ActionOpaque:
		return "? opaque"
	case step.Set != nil:
		return "# members"
	case !pending(step):
		return "= keep"
	case step.Action == formation.ActionCreate:
		return "+ create"
	case step.Action == formation.ActionDelete && step.Group != "":
		return "- delete"
	case step.Action == formation.ActionDelete:
		return "- prune"
	case step.Action == formation.ActionRun:
		return "> run"
	case step.Action == formation.ActionReplace:
		return "* replace"
	}
	return "~ " + strings.ToLower(string(step.Action))
}
