package rollout_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/dev/seeded"
	"github.com/formation-sdk/formation/status"
)

type pod struct {
	ordinal     int
	revision    string
	state       status.ResourceState
	terminating bool
}

func (p pod) healthy() bool { return p.state == status.Ready && !p.terminating }

// A model is a cluster, and an engine whose cache lags behind all but its own writes.
type model struct {
	*rapid.T
	strategy           formation.Strategy
	ordered, recovers  bool
	unavailable, surge int

	replicas, partition int
	revision            string
	pods, cached        map[string]pod
	made                int
}

const badRevision = "bad" // its pods never become ready

func (m *model) slots() []formation.Slot {
	slots := make([]formation.Slot, 8)
	for i := range slots {
		slots[i] = formation.Slot{Key: strconv.Itoa(i), Revision: m.revision, Pinned: i < m.partition, Surplus: i >= m.replicas}
		if slots[i].Pinned {
			slots[i].Revision = "first"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.cached)) {
		p := m.cached[name]
		slots[p.ordinal].Instances = append(slots[p.ordinal].Instances, formation.Instance{
			Key: strconv.Itoa(p.ordinal), Name: name, Revision: p.revision,
			Health: formation.Health{State: p.state}, Available: p.state == status.Ready, Terminating: p.terminating,
		})
	}
	return slices.DeleteFunc(slots, func(s formation.Slot) bool { return s.Surplus && len(s.Instances) == 0 })
}

func count(pods map[string]pod, keep func(pod) bool) (n int) {
	for _, p := range pods {
		if keep(p) {
			n++
		}
	}
	return n
}

// down counts the wanted ordinals below end that have no healthy pod.
func (m *model) down(pods map[string]pod, end int) (n int) {
	for i := range min(end, m.replicas) {
		if count(pods, func(p pod) bool { return p.ordinal == i && p.healthy() }) == 0 {
			n++
		}
	}
	return n
}

func (m *model) require(holds bool, promise string) {
	if !holds {
		m.Fatalf("%s: %+v wants %d at %s above %d, and sees %v", promise, m.strategy, m.replicas, m.revision, m.partition, m.cached)
	}
}

// pass makes the writes that lands lets through, as a refusal or a crash may stop any. It reports whether there were any to make.
func (m *model) pass(lands func() bool) bool {
	slots, before := m.slots(), maps.Clone(m.cached)
	d := m.strategy.Decide(slots)
	for _, key := range d.Create {
		ordinal, _ := strconv.Atoi(key)
		m.checkCreate(ordinal)
		if lands() {
			m.made++
			name := fmt.Sprintf("%03d", m.made)
			m.pods[name] = pod{ordinal: ordinal, revision: slots[ordinal].Revision, state: status.Waiting}
			m.cached[name] = m.pods[name]
		}
	}
	for i, instance := range d.Delete {
		m.checkDelete(instance.Name, before, d.Delete[:i])
		if !lands() {
			continue
		}
		for _, pods := range []map[string]pod{m.pods, m.cached} {
			if p, ok := pods[instance.Name]; ok {
				p.terminating = true
				pods[instance.Name] = p
			}
		}
	}
	return len(d.Create)+len(d.Delete) > 0
}

func (m *model) checkCreate(ordinal int) {
	m.require(ordinal < m.replicas, "creates only in the range")
	m.require(!m.ordered || m.down(m.cached, ordinal) == 0, "creates in order")
	if m.surge == 0 {
		m.require(count(m.pods, func(p pod) bool { return p.ordinal == ordinal }) == 0, "never two pods for one ordinal")
		return
	}
	running := func(pods map[string]pod, i int) int {
		return count(pods, func(p pod) bool { return p.ordinal == i && !p.terminating })
	}
	m.require(running(m.pods, ordinal) <= 1, "never three pods for one ordinal")
	surging := 0
	for i := range m.replicas {
		// A slot is done with the surge once it has no pod that is still to prove itself.
		if running(m.cached, i) > 1 && count(m.cached, func(p pod) bool { return p.ordinal == i && p.healthy() }) == 1 &&
			count(m.cached, func(p pod) bool {
				return p.ordinal == i && p.state == status.Waiting && p.revision == m.revision && !p.terminating
			}) == 1 &&
			i >= m.partition {
			surging++
		}
	}
	m.require(running(m.cached, ordinal) == 0 || surging < m.surge, "never over the surge")
}

func (m *model) checkDelete(name string, before map[string]pod, earlier []formation.Instance) {
	p := before[name]
	m.require(!p.terminating && !slices.ContainsFunc(earlier, func(i formation.Instance) bool { return i.Name == name }), "deletes once")
	after := maps.Clone(before)
	for _, instance := range append(slices.Clip(earlier), formation.Instance{Name: name}) {
		delete(after, instance.Name)
	}
	outdated := func(p pod) bool {
		return p.ordinal >= m.partition && p.ordinal < m.replicas && p.revision != m.revision
	}
	switch duplicate := count(before, func(o pod) bool { return o.ordinal == p.ordinal && !o.terminating }) > 1; {
	case p.state == status.Failed:
	case p.ordinal >= m.replicas:
		m.require(!m.ordered || m.down(before, m.replicas) == 0 && count(before, func(o pod) bool { return o.ordinal > p.ordinal }) == 0, "scales down in order")
	case duplicate && (!p.healthy() || count(after, func(o pod) bool { return o.ordinal == p.ordinal && o.healthy() }) > 0):
	case !p.healthy():
		m.require(outdated(p) && (!m.ordered || m.recovers), "replaces an unready pod only if it is outdated, and may")
	default:
		m.require(outdated(p), "replaces only what is outdated")
		m.require(m.down(after, m.replicas) <= m.unavailable, "never over budget")
		m.require(m.surge > 0 || count(after, func(o pod) bool { return o.ordinal > p.ordinal && outdated(o) && o.healthy() }) == 0, "updates from the top")
		m.require(!m.ordered || m.down(before, m.replicas) == 0 && count(before, func(o pod) bool { return o.ordinal >= m.replicas }) == 0, "updates last")
	}
}

// progress has the kubelet take one pod a step further.
func (m *model) progress(name string) {
	switch p := m.pods[name]; {
	case p.terminating:
		delete(m.pods, name)
	case p.state == status.Waiting && p.revision != badRevision:
		p.state = status.Ready
		m.pods[name] = p
	}
}

func (m *model) disturb() {
	names := slices.Sorted(maps.Keys(m.pods))
	onePod := func(change func(*pod)) {
		if len(names) > 0 {
			name := rapid.SampledFrom(names).Draw(m.T, "pod")
			p := m.pods[name]
			change(&p)
			m.pods[name] = p
		}
	}
	switch rapid.SampledFrom([]string{"pass", "pass", "pass", "catch up", "catch up", "kubelet", "kubelet", "kubelet", "scale", "revise", "partition", "unready", "fail", "delete"}).Draw(m.T, "step") {
	case "pass":
		m.pass(func() bool { return rapid.IntRange(0, 9).Draw(m.T, "refused") > 0 })
	case "catch up": // a restart is no different, as a strategy has no memory
		m.cached = maps.Clone(m.pods)
	case "kubelet":
		for _, name := range names {
			if rapid.IntRange(0, 3).Draw(m.T, "slow") > 0 {
				m.progress(name)
			}
		}
	case "scale":
		m.replicas = rapid.IntRange(0, 8).Draw(m.T, "replicas")
	case "revise":
		m.revision = rapid.SampledFrom([]string{"first", "second", "third", badRevision}).Draw(m.T, "revision")
	case "partition":
		m.partition = rapid.IntRange(0, 4).Draw(m.T, "partition")
	case "unready":
		onePod(func(p *pod) {
			if p.state == status.Ready {
				p.state = status.Waiting
			}
		})
	case "fail":
		onePod(func(p *pod) { p.state = status.Failed })
	case "delete":
		onePod(func(p *pod) { p.terminating = true })
	}
}

// converge lets everything go well from now on, at the revision.
func (m *model) converge(revision string) {
	m.revision, m.partition = revision, 0
	for round := 0; ; round++ {
		for name, p := range m.pods {
			// A person's help, which only an ordered set needs: in the range without Recover, and beyond it always.
			if p.revision == badRevision && m.ordered && (!m.recovers || p.ordinal >= m.replicas) {
				delete(m.pods, name)
			} else {
				m.progress(name)
			}
		}
		if m.cached = maps.Clone(m.pods); !m.pass(func() bool { return true }) {
			break
		}
		m.require(round < 100, "converges")
	}
	m.require(len(m.pods) == m.replicas && m.down(m.pods, m.replicas) == 0 &&
		count(m.pods, func(p pod) bool { return p.revision != revision }) == 0, "ends with one healthy, updated pod for each ordinal")
}

func check(t *testing.T, choose func(*model)) {
	seeded.Check(t, func(t *rapid.T) {
		m := &model{T: t, replicas: rapid.IntRange(0, 8).Draw(t, "replicas"), pods: map[string]pod{}}
		choose(m)
		for range 5 {
			m.converge(rapid.SampledFrom([]string{"first", "second"}).Draw(t, "settled"))
			m.revision = rapid.SampledFrom([]string{"third", badRevision}).Draw(t, "next")
			for range 60 {
				m.disturb()
			}
		}
		m.converge("last")
	})
}

func TestOrderedKeepsItsPromisesUnderRandomTrouble(t *testing.T) {
	check(t, func(m *model) {
		m.ordered, m.recovers, m.unavailable = true, rapid.Bool().Draw(m.T, "recover"), rapid.IntRange(1, 3).Draw(m.T, "unavailable")
		m.strategy = rollout.Ordered{MaxUnavailable: m.unavailable, Recover: m.recovers}
	})
}

func TestBudgetedKeepsItsPromisesUnderRandomTrouble(t *testing.T) {
	check(t, func(m *model) {
		m.unavailable = rapid.IntRange(1, 3).Draw(m.T, "unavailable")
		m.strategy = rollout.Budgeted{MaxUnavailable: m.unavailable}
	})
}

func TestSurgeKeepsItsPromisesUnderRandomTrouble(t *testing.T) {
	check(t, func(m *model) {
		m.unavailable, m.surge = rapid.IntRange(0, 2).Draw(m.T, "unavailable"), rapid.IntRange(1, 3).Draw(m.T, "surge")
		m.strategy = rollout.Budgeted{MaxUnavailable: m.unavailable, MaxSurge: m.surge}
	})
}
