package member

import (
	"fmt"
	"slices"
	"strings"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/status"
)

// MaxNamed keeps a message readable when many members wait.
const MaxNamed = 3

// maxAwaitsNamed does the same for a formation that awaits many things.
const maxAwaitsNamed = 10

// A Summary is where a pass has left an owner.
type Summary struct {
	health.Health
	Results []Result
	// Incomplete is set if the formation may have left out something that the owner still wants.
	Incomplete bool
	awaits     bool
}

// ReachedMembers reports whether the pass got as far as the members, of which there may be none.
func (s Summary) ReachedMembers() bool { return len(s.Results) > 0 || s.IsReady() || s.awaits }

// Summarize names failures before waits. A member that only waits for its turn is named only
// if nothing else waits, or if it waits to be pruned and so may be the cause of a failure.
func Summarize(results []Result) Summary {
	var failures, waits, gated, frozen []Result
	for _, r := range results {
		switch h := r.Health; {
		case h.IsFailed():
			failures = append(failures, r)
		case h.Reason == status.ReasonGated:
			gated = append(gated, r)
		case !h.IsReady():
			waits = append(waits, r)
		case h.Reason == status.ReasonFrozen:
			frozen = append(frozen, r)
		}
	}
	if len(waits) == 0 {
		waits = gated
	}
	h := health.Health{State: status.Ready, Reason: status.ReasonReady, Message: "all resources are ready"}
	switch {
	case len(failures) > 0:
		h = health.Failed(failures[0].Health.Reason, "%s%s", list(failures), unpruned(gated, failures))
	case len(waits) > 0:
		h = health.Waiting(waits[0].Health.Reason, "%s", list(waits))
	case len(frozen) > 0:
		h.Message = list(frozen)
	}
	return Summary{Health: h, Results: results}
}

// Awaiting adds what the formation itself awaits. That is named first, unless only a member has failed.
func (s Summary) Awaiting(awaits []health.Health) Summary {
	if len(awaits) == 0 {
		return s
	}
	causes := slices.Clone(awaits)
	if more := len(causes) - maxAwaitsNamed; more > 0 {
		if failure := slices.IndexFunc(causes, health.Health.IsFailed); failure >= maxAwaitsNamed {
			causes[0] = causes[failure]
		}
		causes = append(causes[:maxAwaitsNamed], health.Waiting(status.ReasonProgressing, "and %d more", more))
	}
	if !s.IsReady() {
		causes = append(causes, s.Health)
	}
	first := max(0, slices.IndexFunc(causes, health.Health.IsFailed))
	s.Health, s.awaits = causes[first], true
	for _, other := range slices.Delete(causes, first, first+1) {
		s.Message += "; " + other.Message
	}
	return s
}

// unpruned returns the end of a message that names the old children among the gated, or "".
func unpruned(gated, failures []Result) string {
	// One of a failed child's kind is the likeliest to be in its way, and must not be lost among many.
	rank := func(r Result) int {
		if slices.ContainsFunc(failures[:min(len(failures), MaxNamed)], func(f Result) bool { return f.ID.Kind == r.ID.Kind }) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(gated, func(a, b Result) int { return rank(a) - rank(b) })
	var names []string
	for _, r := range gated {
		if r.Action == Delete {
			names = append(names, r.ID.String())
		}
	}
	switch more := len(names) - MaxNamed; {
	case len(names) == 0:
		return ""
	case more > 0:
		names = append(names[:MaxNamed], fmt.Sprintf("and %d more", more))
	}
	return "; no longer wanted, and kept until the rest is ready: " + strings.Join(names, ", ")
}

func list(results []Result) string {
	var parts []string
	for _, r := range results[:min(len(results), MaxNamed)] {
		if r.Counts != nil && r.Health.Reason != status.ReasonGated {
			parts = append(parts, r.Health.Message) // a Set's message names its member
		} else {
			parts = append(parts, r.Health.About(r.ID).Message)
		}
	}
	if more := len(results) - MaxNamed; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}
