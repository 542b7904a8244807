package formation

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/snapshot"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// A foresight turns the plan of the next pass into that of a whole change: every group goes ahead,
// as it will once the earlier ones are ready. It reads only what the change touches, since a user is waiting.
type foresight struct {
	// onlyBuilds stops once the formation has been checked.
	onlyBuilds bool

	mu    sync.Mutex
	asked sets.Set[object.ID]
}

func (f *foresight) run(ctx context.Context, p *pass, snap *snapshot.Snapshot) {
	owner := p.env.Owner.Object
	holder, keepsStatus := owner.(status.FormationStatusInterface)
	p.children.Compare, p.env.Read.OnRead = child.OnlyChanges{}, f.note
	if f.onlyBuilds {
		p.build(ctx, p.req.build, "")
		return
	}
	describe := p.req.afterGroup
	recorded := slices.Collect(maps.Keys(p.env.Stored))
	var loads sync.WaitGroup // they go on beside Build and the groups, which wait for each object as they come to it
	defer loads.Wait()
	loads.Go(func() {
		snap.LoadNamed(slices.DeleteFunc(slices.Clone(recorded), func(id object.ID) bool { return id.Kind != kinds.Secret && id.Kind != kinds.ConfigMap }))
	})
	p.req.afterBuild = func(groups []compiledGroup) {
		if !keepsStatus {
			snap.LoadChildren(owner.GetNamespace())
			return
		}
		snap.LoadNamed(slices.DeleteFunc(slices.Clone(recorded), p.children.Has))
		if statusIsCurrent := holder.GetStatus().ObservedGeneration >= owner.GetGeneration()-1; !statusIsCurrent {
			return
		}
		for _, group := range groups {
			for i, m := range group.members {
				var mayChange bool
				if group.members[i], mayChange = child.Hasten(ctx, m); mayChange {
					loads.Go(func() { snap.LoadNamed([]object.ID{m.About().ID}) })
				}
			}
		}
	}
	p.req.afterGroup = func(group []member.Result) {
		describe(group)
		for i := range group {
			group[i].Health = health.Ready()
		}
	}
	_, _ = p.run(ctx) // its error is about the owner's status, which is no part of a plan
}

func (f *foresight) note(id object.ID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asked.Insert(id)
}

// reads returns what the author's code has asked for, as view.Reader tells it. A Build that has timed out may go on reading.
func (f *foresight) reads() sets.Set[object.ID] {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.asked.Clone()
}
