// Package external has the members that keep and remove things outside Kubernetes. See formation.External.
package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/task"
	"github.com/formation-sdk/formation/status"
)

// What Observe can find. They are the values of formation.ExternalState.
const (
	Missing = "Missing"
	Differs = "Differs"
	Current = "Current"
)

// Group is the API group that status and plans give an external resource.
const Group = "external.formation"

// A Kind is what the engine needs in order to delete a resource that Build no longer returns.
type Kind struct {
	Name     string
	Interval time.Duration
	Delete   func(ctx context.Context, c *call.Context, id string) error
}

// Spec is an external resource as an author gave it.
type Spec struct {
	Kind, ID string
	// JSON is the wanted state.
	JSON    []byte
	Observe func(context.Context, *call.Context) (state string, err error)
	Apply   func(context.Context, *call.Context) (outputs map[string]string, err error)
	Policy  child.Policy
	// Secret, if set, is where the outputs go. An empty Namespace is the owner's.
	Secret, Namespace string
}

// Externals are those of one pass.
type Externals struct {
	Env      *member.Env
	Kinds    map[string]Kind
	Memories *member.Memories[Memory]
	Claims   *call.Claims

	wanted map[string]*Resource
}

// Key returns a resource's key in the journal.
func Key(kind, id string) string { return kind + "/" + id }

func idOf(kind, id string) object.ID {
	return object.NewID(schema.GroupKind{Group: Group, Kind: kind}, "", id)
}

// Add checks a resource in the group at a position, and completes its info.
func (all *Externals) Add(info *member.Info, position int, spec Spec) (*Resource, error) {
	env, key := all.Env, Key(spec.Kind, spec.ID)
	*info = *member.NewInfo(idOf(spec.Kind, spec.ID), info.Group)
	if first := all.wanted[key]; first != nil {
		return nil, fmt.Errorf("it is in the formation twice, in group %q and in group %q", first.Group, info.Group)
	}
	kind, declared := all.Kinds[spec.Kind]
	r := &Resource{
		Info: info, env: env, claims: all.Claims, spec: spec, key: key, order: position, interval: kind.Interval,
		memory: all.Memories.Of(info.ID, env.Pass), slot: env.Slots.Of(info.ID, env.Pass), specDigest: env.Secrets.Digest(string(spec.JSON)),
	}
	if all.wanted == nil {
		all.wanted = map[string]*Resource{}
	}
	all.wanted[key] = r
	var err error
	r.inputs, err = child.InputsOf(env, spec.Policy)
	return r, errors.Join(err,
		fault.If(!declared, "the kind %q is not declared: add it to the Definition's Externals", spec.Kind),
		fault.If(spec.ID == "", "its ID is empty"),
		task.CheckText("ID", spec.ID),
		spec.Policy.CheckForExternal(),
	)
}

func goesWithOwner(onRemoval string) bool { return !child.OutlivesOwner(onRemoval) }

// NeedFinalizer reports whether the owner has, or is about to get, a resource that must go with it.
func (all *Externals) NeedFinalizer() bool {
	for _, r := range all.wanted {
		if goesWithOwner(r.spec.Policy.OnRemoval) {
			return true
		}
	}
	for _, record := range all.Env.Journal.Read().Externals {
		if goesWithOwner(record.OnRemoval) {
			return true
		}
	}
	return false
}

// maxRetained keeps resources that are dropped and retained, such as one for each run of a schedule, from filling the journal.
const maxRetained = 100

// Forget drops the records of retained resources that are no longer wanted, beyond the last maxRetained by name.
func (all *Externals) Forget(e journal.Entries) {
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(e.Externals)), func(key string) bool {
		return all.wanted[key] != nil || child.IsPruned(e.Externals[key].OnRemoval)
	})
	for _, key := range dropped[:max(len(dropped)-maxRetained, 0)] {
		delete(e.Externals, key)
	}
}

// Removals returns the members that delete the selected resources, in groups, last made first.
func (all *Externals) Removals(which child.Selection) (groups [][]member.Member) {
	records := all.Env.Journal.Read().Externals
	if len(records) == 0 || which == child.Wanted || which == child.FromFinalize {
		return nil
	}
	ownerGoes := object.IsDeleting(all.Env.Owner.Object)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(records)), func(key string) bool {
		if ownerGoes {
			return !goesWithOwner(records[key].OnRemoval)
		}
		return all.wanted[key] != nil || !child.IsPruned(records[key].OnRemoval)
	})
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(records[b].Order, records[a].Order) })
	for i, key := range keys {
		if i == 0 || records[key].Order != records[keys[i-1]].Order {
			groups = append(groups, nil)
		}
		kind, id, _ := strings.Cut(key, "/")
		info := member.NewInfo(idOf(kind, id), "")
		r := &removal{Info: info, env: all.Env, key: key, delete: all.Kinds[kind].Delete, slot: all.Env.Slots.Of(info.ID, all.Env.Pass)}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

// removal is ready once its resource is gone, and the journal no longer has it.
type removal struct {
	*member.Info
	env    *member.Env
	key    string
	delete func(context.Context, *call.Context, string) error
	slot   *call.Slot
}

func (d *removal) Converge(ctx context.Context, gate member.Gate) member.Result {
	env, r := d.env, member.Result{Info: d.Info, Action: member.Delete}
	if d.delete == nil {
		r.Health = health.Failed(status.ReasonInvalid, "it cannot be deleted, as its kind is no longer in the Definition's Externals")
		return r
	}
	// A Delete that has begun may have done half its work, so the next Apply must not be skipped if the resource is wanted again.
	if !gate.Hold(member.Delete).IsSet() {
		if err := env.Journal.Update(ctx, d.forgetHash); err != nil {
			r.Health = env.Explain.Error(err)
			return r
		}
	}
	o := env.Call(ctx, d.slot, gate, member.Delete, call.Request{
		Name: nameOf("Delete", d.ID),
		Run: func(ctx context.Context, c *call.Context) (health.Health, error) {
			return health.Ready(), d.delete(ctx, c, d.ID.Key.Name)
		},
	})
	r.Done, r.Health = o.Started, o.Health
	switch hold := gate.ForRepairs().Hold(member.Delete); {
	case o.IsFailed():
	case !o.IsReady():
		r.Health = o.In(status.Deleting)
	case hold.IsSet():
		r.Health = hold
	default:
		if err := env.Journal.Update(ctx, func(e journal.Entries) { delete(e.Externals, d.key) }); err != nil {
			r.Health = env.Explain.Error(err)
			break
		}
		d.slot.Reset()
		r.Done, r.Health = true, health.Health{State: status.Ready, Reason: status.ReasonGone, Message: "it is gone"}
		env.AnnounceOutside(d.ID, member.Delete)
	}
	return r
}

func (d *removal) forgetHash(e journal.Entries) {
	record := e.Externals[d.key]
	record.Hash = ""
	e.Externals[d.key] = record
}

func nameOf(operation string, id object.ID) call.Name {
	return call.Name{Operation: operation, Kind: id.Kind.Kind, Name: id.Key.Name}
}
