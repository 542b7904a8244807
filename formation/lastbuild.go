package formation

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/view"
)

// A lastBuild is the formation of an owner that waits for its children. Most of that owner's passes are
// woken by a child's status, and Build, being pure, would only return the same formation again.
type lastBuild struct {
	ownerVersion string
	formation    *Formation
	children     []object.ID
	reads        *buildReads
}

// buildReads is what one call of Build has asked its View. It is safe for concurrent use, and may be nil.
type buildReads struct {
	mu       sync.Mutex
	versions map[object.ID]string // empty for an object that was missing
	// untracked is set by any other question than a Get, such as a list or the time.
	untracked bool
	// tooLate is set once the formation is kept. It is for a hook that has held on to the View.
	tooLate func()
}

func (r *buildReads) noteVersion(id object.ID, version string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, again := r.versions[id]
	if changed := again && earlier != version; r.tooLate != nil || changed {
		r.giveUp()
		return
	}
	if r.versions == nil {
		r.versions = map[object.ID]string{}
	}
	r.versions[id] = version
}

func (r *buildReads) noteUntracked() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.giveUp()
}

func (r *buildReads) giveUp() {
	if !r.untracked && r.tooLate != nil {
		r.tooLate()
	}
	r.untracked = true
}

// close reports whether all the reads can be checked again. Wake is called if another follows.
func (r *buildReads) close(wake func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tooLate = wake
	return !r.untracked
}

// areCurrent reads each object again, which also has the owner woken when it changes.
func (r *buildReads) areCurrent(ctx context.Context, reader *view.Reader) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, version := range r.versions {
		if obj, err := reader.Object(ctx, id); err != nil || versionOf(obj) != version {
			return false
		}
	}
	return !r.untracked
}

func versionOf(obj client.Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

// reuseBuild returns the last formation, if Build would return it again.
func (p *pass) reuseBuild(ctx context.Context) *lastBuild {
	last := p.memory.lastBuild
	p.memory.lastBuild = nil
	if last == nil || last.ownerVersion != p.env.Owner.GetResourceVersion() || !last.reads.areCurrent(ctx, p.env.Read) {
		return nil
	}
	return last
}

// keepableBuild returns nil unless the formation is only children whose hooks are pure. Any other function
// of the author's may use the View or the context that Build was given, which end with the pass.
func (p *pass) keepableBuild(f *Formation, groups []compiledGroup, reads *buildReads) *lastBuild {
	members := 0
	for _, group := range groups {
		members += len(group.members)
	}
	children := p.children.Reusable()
	if len(children) < members || object.IsDeleting(p.env.Owner.Object) {
		return nil
	}
	return &lastBuild{ownerVersion: p.env.Owner.GetResourceVersion(), formation: f, children: children, reads: reads}
}
