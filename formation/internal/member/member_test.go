package member

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

func id(name string) object.ID { return object.NewID(schema.GroupKind{Kind: "Pod"}, "shop", name) }

func TestGateHoldsForItsFirstCauseAndRepairsOnlyForAPause(t *testing.T) {
	var open health.Health
	gated := health.Waiting(status.ReasonGated, "waiting for group db")
	paused := func(what string) health.Health {
		return health.Waiting(status.ReasonPaused, "%s held back by the annotation formation/paused", what)
	}
	closed, both := Gate{}.Close("group %s", "db"), Gate{Paused: true}.Close("group db")
	for name, c := range map[string]struct {
		gate   Gate
		action Action
		want   health.Health
	}{
		"open":                   {Gate{}, Create, open},
		"closed":                 {closed, Create, gated},
		"closed twice":           {closed.Close("group web"), Create, gated},
		"paused":                 {Gate{Paused: true}, Update, paused("Update is")},
		"paused, for a Set":      {Gate{Paused: true}, None, paused("changes are")},
		"closed and paused":      {both, Create, gated},
		"a repair, while closed": {closed.ForRepairs(), Repair, open},
		"a repair, while paused": {both.ForRepairs(), Repair, paused("Repair is")},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, "hold", c.gate.Hold(c.action), c.want) })
	}
}

// A stub has a fixed health, and notes the gates that it is given.
type stub struct {
	*Info
	health health.Health
	gates  []Gate
}

func (s *stub) Converge(_ context.Context, gate Gate) Result {
	s.gates = append(s.gates, gate)
	return Result{Info: s.Info, Health: s.health}
}

func TestMemberIsGatedOnlyByThoseThatItComesAfter(t *testing.T) {
	ready, waiting, failed := health.Ready(), health.Waiting("Slow", ""), health.Failed("Broken", "")
	for name, c := range map[string]struct {
		gate, want Gate
		a, b       health.Health
	}{
		"both ready":     {a: ready, b: ready},
		"one waits":      {a: ready, b: waiting, want: Gate{Awaits: "Pod shop/b"}},
		"neither is":     {a: failed, b: waiting, want: Gate{Awaits: "Pod shop/a"}},
		"paused":         {a: waiting, b: ready, gate: Gate{Paused: true}, want: Gate{Awaits: "Pod shop/a", Paused: true}},
		"closed already": {a: waiting, b: ready, gate: Gate{Awaits: "db"}, want: Gate{Awaits: "db"}},
	} {
		t.Run(name, func(t *testing.T) {
			newStub := func(name string, h health.Health, after ...*Info) *stub {
				return &stub{Info: &Info{ID: id(name), After: after}, health: h}
			}
			a, b, other := newStub("a", c.a), newStub("b", c.b), newStub("other", failed)
			last := newStub("last", ready, a.Info, b.Info)
			members := []Member{last, other, a, b}
			results := ConvergeGroup(t.Context(), members, c.gate)

			expect.Equal(t, "the gates of the one that comes after", last.gates, []Gate{c.want})
			expect.Equal(t, "the others' gates", [][]Gate{a.gates, b.gates, other.gates}, [][]Gate{{c.gate}, {c.gate}, {c.gate}})
			for i, m := range members {
				if results[i].Member != m || results[i].Info != m.About() {
					t.Errorf("result %d is not that of %s", i, m.About().ID)
				}
			}
			expect.Equal(t, "the first unready", FirstUnready(results).ID, other.ID)
		})
	}
}

func TestMemoryLastsWhilePassesUseItOrItCannotBeDropped(t *testing.T) {
	var m Memories[int]
	*m.Of(id("used"), 1), *m.Of(id("unused"), 1), *m.Of(id("needed"), 1) = 1, 2, 3
	recall := func() []int { return []int{*m.Of(id("used"), 1), *m.Of(id("unused"), 1), *m.Of(id("needed"), 1)} }
	m.Of(id("used"), 2)
	m.Sweep(2, func(memory *int) bool { return *memory != 3 })
	expect.Equal(t, "after a sweep that spares one", recall(), []int{1, 0, 3})
	m.Sweep(2, nil)
	expect.Equal(t, "after a full sweep", recall(), []int{1, 0, 0})
}
