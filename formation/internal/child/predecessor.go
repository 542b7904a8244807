package child

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// Predecessors are the children that one owner has deleted in order to create them again. They
// are kept from pass to pass, and in the owner's status for the case of a crash. The zero value is empty.
type Predecessors struct {
	mu   sync.Mutex
	byID map[object.ID]*predecessor
	// storing keeps parallel members from conflicting over the owner's status.
	storing sync.Mutex
}

type predecessor struct {
	keptObject
	// exact is the object as it was. It is nil after a restart, when only the keptObject is left.
	exact client.Object
	// kept is what the owner's status has of it. It is empty if nothing needs that.
	kept string
	// revisionWrites counts the tries to give the successor its current revision.
	revisionWrites int
}

func (p *Predecessors) get(id object.ID) *predecessor {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byID[id]
}

func (p *Predecessors) put(id object.ID, old *predecessor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byID == nil {
		p.byID = map[object.ID]*predecessor{}
	}
	p.byID[id] = old
}

func (p *Predecessors) forget(id object.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byID, id)
}

// ids are sorted, so that status does not change from pass to pass.
func (p *Predecessors) ids() []object.ID {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Keys(p.byID), func(a, b object.ID) int { return strings.Compare(a.Ref(), b.Ref()) })
}

// RecallPredecessors begins a pass. It takes in the predecessors that only the owner's status
// knows, and has the pass's View show them all.
func (all *Children) RecallPredecessors() {
	all.Env.Read.Replaced = all
	for id, record := range all.Env.Stored {
		if record.Kept == "" || all.Env.Caches.Kinds[id.Kind] == nil || all.Replaced.get(id) != nil {
			continue
		}
		if k, err := parseKept(record.Kept); err == nil && k.old != nil { // the child reports a malformed one
			all.Replaced.put(id, &predecessor{keptObject: *k.old, kept: record.Kept})
		}
	}
}

// Predecessors implements view.Replaced.
func (all *Children) Predecessors(ctx context.Context, kind schema.GroupKind) (objects []client.Object, err error) {
	for _, id := range all.Replaced.ids() {
		old := all.Replaced.get(id)
		if id.Kind != kind || old == nil {
			continue
		}
		obj := old.exact
		if obj == nil {
			if obj, err = all.decodePredecessor(ctx, id, old); err != nil {
				return nil, fault.Within(id.String()+", as it was before its replacement", err)
			}
		}
		if obj != nil {
			all.Env.Secrets.Note(kind, obj)
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

// decodePredecessor returns nil if someone has deleted the copy of the object's data.
func (all *Children) decodePredecessor(ctx context.Context, id object.ID, old *predecessor) (client.Object, error) {
	tree := old.Object.Clone()
	if old.Copy != "" {
		holder, err := all.Env.Read.Object(ctx, id.Beside(id.Kind, old.Copy))
		if holder == nil {
			return nil, err
		}
		data, err := manifest.Decode(holder)
		if err != nil {
			return nil, err
		}
		for _, field := range rulesFor(id.Kind).dataFields() {
			tree.Set(manifest.Fields(field), data[field])
		}
	}
	obj := all.Env.Caches.Kinds[id.Kind].New()
	return obj, object.CopyInto(obj, &unstructured.Unstructured{Object: tree})
}

// keepPredecessor comes between the dry run of a child's successor and the child's deletion.
// The owner's status gets the object only if a crash could otherwise do harm.
func (c *child) keepPredecessor(ctx context.Context, o *observation) error {
	old := &predecessor{keptObject: keptObject{UID: o.live.GetUID(), Growth: o.growth}, exact: o.live}
	needed := old.Growth != nil || c.env.Read.WasRequested(c.ID)
	if needed && c.env.KeepsRecords {
		if err := c.recordPredecessor(ctx, o, old); err != nil {
			return err
		}
	}
	c.all.Replaced.put(c.ID, old)
	return nil
}

func (c *child) recordPredecessor(ctx context.Context, o *observation, old *predecessor) error {
	tree := o.tree().Clone()
	tree["apiVersion"], tree["kind"] = c.cache.GVK.ToAPIVersionAndKind()
	var err error
	if old.Copy, err = c.moveDataToCopy(ctx, o, tree); err != nil {
		return err
	}
	if !old.setObject(tree, c.env.Secrets.Redact) {
		return health.Failed(status.ReasonTooLarge, "it has to be replaced, but is too large for the owner's status to keep in the meantime (%d KiB): "+
			"delete it by hand", maxKeptObject>>10).Err()
	}
	record := kept{old: &old.keptObject}
	if old.Growth != nil {
		values, _ := parseKept(o.record.Kept) // growth has just made it
		record.values = values.values
	}
	old.kept = record.String()
	return c.storeKept(ctx, old.kept)
}

// moveDataToCopy takes out of tree the fields that are too secret or too large for a status, and
// puts them into a second object of the kind. That is a child which no formation wants, so it is
// pruned once the successor is ready.
func (c *child) moveDataToCopy(ctx context.Context, o *observation, tree manifest.Object) (name string, err error) {
	holder := manifest.Object{}
	for _, field := range c.kind.dataFields() {
		if data, ok := tree[field]; ok {
			holder[field] = data
			delete(tree, field)
		}
	}
	if len(holder) == 0 {
		return "", nil
	}
	name = view.CopyPrefix + manifest.Digest([]any{string(o.live.GetUID()), o.live.GetResourceVersion()})[:20]
	holder["apiVersion"], holder["kind"] = c.cache.GVK.ToAPIVersionAndKind()
	holder["metadata"] = map[string]any{"name": name, "namespace": c.ID.Key.Namespace}
	id := c.ID.Beside(c.ID.Kind, name)
	if c.env.Read.Peek(id) != nil {
		return name, nil
	}
	c.env.Owner.SetMark(holder, c.env.Owner.NewMark(id, c.order, false))
	if err := c.env.Write.CreateBackup(ctx, c.cache, holder); client.IgnoreAlreadyExists(err) != nil {
		return "", c.env.Explain.Error(fault.Within("keeping its data in "+id.String()+" while it is replaced", err)).Err()
	}
	return name, nil
}

// maxKeptInAll bounds what all of an owner's replacements add to its status.
const maxKeptInAll = 256 << 10

// storeKept writes to the owner's status at once. The status at the end of the pass would come after the delete.
func (c *child) storeKept(ctx context.Context, text string) error {
	env := c.env
	c.all.Replaced.storing.Lock()
	defer c.all.Replaced.storing.Unlock()
	for range maxRounds {
		latest := env.OwnerCheck.Latest()
		if latest == nil {
			return env.OwnerCheck.Abandon()
		}
		next := cache.Copy(latest)
		if others := c.setKept(next, text); others > 0 && others+len(text) > maxKeptInAll {
			return health.Waiting(status.ReasonQueued, "waiting for other children to be replaced first").Err()
		}
		patch, err := write.NewPatch(env.Caches.Owners, latest, next, write.Merge)
		if err != nil || patch.Empty() {
			return err
		}
		patch.Status = true
		stored, err := env.Write.Patch(ctx, patch)
		if apierrors.IsConflict(err) {
			if _, err = env.Caches.Owners.Refresh(ctx, env.Owner.ID.Key); err == nil {
				continue
			}
		}
		if err != nil {
			return env.Explain.Error(fault.Within("recording its replacement in the status of "+env.Owner.ID.String(), err)).Err()
		}
		return fault.If(member.RecordsOf(stored)[c.ID].Kept != text, "%w", health.Failed(status.ReasonInvalid,
			"the API server drops status.resources[].kept, which replacing it needs: update the CRD of %s", env.Owner.GVK.Kind).Err())
	}
	return fmt.Errorf("recording its replacement: the status of %s keeps changing", env.Owner.ID)
}

// setKept changes the child's entry in an owner's status, and returns how much the other entries keep.
func (c *child) setKept(owner client.Object, text string) (others int) {
	holder, ok := owner.(status.FormationStatusInterface)
	if !ok {
		return 0
	}
	var own *status.ResourceStatus
	for _, entry := range holder.GetStatus().Resources {
		switch {
		case entry == nil:
		case member.IDOf(entry) == c.ID:
			own = entry
		default:
			others += len(entry.Kept)
		}
	}
	if own == nil {
		own = &status.ResourceStatus{
			Name: c.ID.Key.Name, Namespace: c.ID.Key.Namespace, Group: c.ID.Kind.Group, Kind: c.ID.Kind.Kind,
			Type: c.Type, ConvergeGroup: c.Group, State: status.Waiting,
		}
		holder.GetStatus().Resources = append(holder.GetStatus().Resources, own)
	}
	own.Kept = text
	return others
}

// refuseWithheld keeps a placeholder out of a successor, if Build has copied one from the predecessor.
func (c *child) refuseWithheld(o *observation) {
	old := c.all.Replaced.get(c.ID)
	if old == nil || old.exact != nil || o.live != nil || !hasWithheld(map[string]any(o.want)) {
		return
	}
	o.blocked = health.Failed(status.ReasonInvalid, "Build copies a value from the object that this one replaces, and the operator has restarted "+
		"since that was deleted: the value was secret or long, and is lost. Create the object by hand, or remove kept from its entry in the owner's status")
}

// RecordPredecessors ends a pass. It forgets the predecessors that have served, and has the
// summary carry the others into the owner's status.
func (all *Children) RecordPredecessors(s *member.Summary) {
	if !s.ReachedMembers() {
		return
	}
	for _, id := range all.Replaced.ids() {
		old, live := all.Replaced.get(id), all.Env.Read.Peek(id)
		i := slices.IndexFunc(s.Results, func(r member.Result) bool { return r.ID == id })
		// A delete that got no answer may have landed, although the cache still has the object.
		stillReplacing := i >= 0 && s.Results[i].Action == member.Replace
		calledOff := live != nil && live.GetUID() == old.UID && !object.IsDeleting(live) && !stillReplacing
		succeeded := live != nil && live.GetUID() != old.UID && old.Growth == nil // growth has more to do, and forgets its own
		switch {
		case calledOff || succeeded:
			all.Replaced.forget(id)
		case old.kept == "":
		case i >= 0:
			s.Results[i].Record.Kept = old.kept
		default:
			waiting := health.Waiting(status.ReasonTerminating, "it was deleted to be replaced").In(status.Deleting)
			s.Results = append(s.Results, member.Result{Info: member.NewInfo(id, ""), Health: waiting, Record: member.Record{Kept: old.kept}})
		}
	}
	for i, r := range s.Results {
		if r.Record.Kept == "" || all.Replaced.get(r.ID) != nil {
			continue
		}
		if k, err := parseKept(r.Record.Kept); err == nil && k.old != nil { // the child has passed on what was stored
			s.Results[i].Record.Kept = ""
		}
	}
}
