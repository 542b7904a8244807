package member

import (
	"testing"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

// results returns one for each health, about the pods a, b and so on.
func results(healths ...health.Health) (results []Result) {
	for i, h := range healths {
		results = append(results, Result{Info: NewInfo(id(string(rune('a'+i))), "group"), Health: h})
	}
	return results
}

func TestSummaryNamesFailuresThenWaitsThenTheGated(t *testing.T) {
	ready, slow, broken := health.Ready(), health.Waiting("Slow", "slow"), health.Failed("Broken", "broken")
	gated, frozen := health.Waiting(status.ReasonGated, "gated"), health.Waiting(status.ReasonFrozen, "frozen").In(status.Ready)
	allReady := health.Health{State: status.Ready, Reason: status.ReasonReady, Message: "all resources are ready"}
	set := func(h health.Health) []Result {
		r := results(h)
		r[0].Counts = &status.MemberCounts{}
		return r
	}
	for name, c := range map[string]struct {
		results []Result
		want    health.Health
	}{
		"no members":  {nil, allReady},
		"all ready":   {results(ready, ready), allReady},
		"frozen":      {results(ready, frozen), health.Health{State: status.Ready, Reason: status.ReasonReady, Message: "Pod shop/b: frozen"}},
		"gated":       {results(frozen, gated), health.Waiting(status.ReasonGated, "Pod shop/b: gated")},
		"waiting":     {results(gated, slow.In(status.Creating)), health.Waiting("Slow", "Pod shop/b: slow")},
		"failed":      {results(slow, broken, health.Failed("Other", "too")), health.Failed("Broken", "Pod shop/b: broken; Pod shop/c: too")},
		"three":       {results(slow, slow, slow), health.Waiting("Slow", "Pod shop/a: slow; Pod shop/b: slow; Pod shop/c: slow")},
		"many":        {results(slow, slow, slow, slow, slow), health.Waiting("Slow", "Pod shop/a: slow; Pod shop/b: slow; Pod shop/c: slow; and 2 more")},
		"a Set":       {set(slow), slow},
		"a gated Set": {set(gated), health.Waiting(status.ReasonGated, "Pod shop/a: gated")},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, "health", Summarize(c.results).Health, c.want) })
	}
}

func TestWhatTheFormationAwaitsComesFirstUnlessOnlyAMemberHasFailed(t *testing.T) {
	type awaits = []health.Health
	ready, slow, broken := health.Ready(), health.Waiting("Slow", "slow"), health.Failed("Broken", "broken")
	trial, refused := health.Waiting("Trial", "trial"), health.Failed("Refused", "refused")
	for name, c := range map[string]struct {
		members health.Health
		awaits  awaits
		want    health.Health
	}{
		"nothing awaited":     {slow, nil, slow},
		"members are ready":   {ready, awaits{trial}, trial},
		"a member waits":      {slow, awaits{trial}, health.Waiting("Trial", "trial; slow")},
		"a member has failed": {broken, awaits{trial}, health.Failed("Broken", "broken; trial")},
		"both have failed":    {broken, awaits{trial, refused}, health.Failed("Refused", "refused; trial; broken")},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, "health", Summary{Health: c.members}.Awaiting(c.awaits).Health, c.want)
		})
	}
}

func TestEmptyFormationHasReachedItsMembersAndAFailedBuildHasNot(t *testing.T) {
	broken := health.Failed("Broken", "broken")
	expect.Equal(t, "empty", Summarize(nil).ReachedMembers(), true)
	expect.Equal(t, "empty and awaiting", Summarize(nil).Awaiting([]health.Health{broken}).ReachedMembers(), true)
	expect.Equal(t, "with a failed member", Summarize(results(broken)).ReachedMembers(), true)
	expect.Equal(t, "after a failed Build", Summary{Health: broken}.ReachedMembers(), false)
}
