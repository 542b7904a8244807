package formation

import (
	"context"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/status"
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
	// reusedBy is the pass that is reusing the formation. A hook that has held on to the View reads through that pass.
	reusedBy atomic.Pointer[pass]
}

func (r *buildReads) noteVersion(id object.ID, version string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, again := r.versions[id]; again && earlier != version {
		r.untracked = true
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
	r.untracked = true
}

// allTracked reports whether all the reads can be checked again.
func (r *buildReads) allTracked() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.untracked
}

// areCurrent reads each object again, which also has the owner woken when it changes.
func (r *buildReads) areCurrent(ctx context.Context, reader *view.Reader) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, version := range r.versions {
		if obj, err := reader.Shown(ctx, id); err != nil || versionOf(obj) != version {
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
	last.reads.reusedBy.Store(p)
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

// keepBuild comes at the end of a pass.
func (p *pass) keepBuild(report Report) {
	last := p.keepable
	if last == nil {
		return
	}
	last.reads.reusedBy.Store(nil) // or the whole pass would be kept
	if report.State == status.Waiting && last.reads.allTracked() {
		p.memory.lastBuild = last
	}
}
