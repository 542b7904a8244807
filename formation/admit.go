package formation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/accepted"
	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/status"
)

// findings are what Validate has said.
type findings struct {
	warnings []string
	errs     field.ErrorList
}

// message has a line for each error, in an order that does not depend on a map's.
func (v findings) message() string {
	var lines []string
	for _, err := range v.errs {
		lines = append(lines, err.Error())
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

// withDefaults returns the copy of an owner that an author's code is given.
func (def *checked) withDefaults(owner client.Object) client.Object {
	owner = cache.Copy(owner)
	if annotations, key := owner.GetAnnotations(), def.acceptedKey(); annotations[key] != "" {
		delete(annotations, key) // a Build that passes annotations on would roll its pods for each change
		owner.SetAnnotations(annotations)
	}
	if def.setDefaults != nil {
		def.setDefaults(owner)
	}
	return owner
}

func (def *checked) acceptedKey() string { return ownership.AcceptedKey(def.catalog.Controller) }

// recordOf goes by the stored owner, if there is one, so that a change cannot bring a record of its own.
func (def *checked) recordOf(owner, stored client.Object) string {
	return cmp.Or(stored, owner).GetAnnotations()[def.acceptedKey()]
}

// lastAccepted returns what Validate compares an owner with: the spec in the record, or else the stored
// owner, which may be nil. A record that cannot be read, as in a version that is gone, counts as none.
func (def *checked) lastAccepted(record string, owner, stored client.Object) client.Object {
	kind := def.catalog.Owner
	if old, err := accepted.Decode(record, cmp.Or(stored, owner), kind.GVK, def.catalog.Scheme); old != nil && err == nil {
		if typed, err := copyOwner(kind.Empty, old); err == nil {
			return typed
		}
	}
	return stored
}

// validateAgainst calls Validate with both objects defaulted. Old may be nil.
func (def *checked) validateAgainst(old, owner client.Object) (v findings) {
	if def.validate == nil {
		return v
	}
	if old != nil {
		old = def.withDefaults(old)
	}
	v.warnings, v.errs = def.validate(old, def.withDefaults(owner))
	v.errs = slices.DeleteFunc(slices.Clone(v.errs), func(err *field.Error) bool { return err == nil })
	return v
}

// setDefaults gives the pass the owner that its author's code sees. After a failure that is the stored one.
func (p *pass) setDefaults(ctx context.Context) {
	if p.def.setDefaults == nil {
		return
	}
	stored := p.env.Owner.Object
	owner, err := deadline.Call(ctx, p.env.Calls, deadline.Site{Name: "Default"}, func(context.Context) (client.Object, error) {
		return p.def.withDefaults(stored), nil
	})
	if err != nil {
		p.defaultsProblem = p.env.Explain.Hook("Default: ", err)
		return
	}
	p.env.Defaulted, p.env.Runner = owner, p.runnerFor(owner, p.env.Explain)
}

// validate returns what stalls an owner that Default or Validate does not let through. Validate holds up no deletion.
func (p *pass) validate(ctx context.Context) health.Health {
	owner := p.env.Owner.Object
	if p.def.validate == nil || p.defaultsProblem.IsSet() || object.IsDeleting(owner) || p.req.remove {
		return p.defaultsProblem
	}
	// The memory comes first, since kubectl replace drops the annotation together with the old spec.
	record := cmp.Or(p.memory.accepted, p.def.recordOf(owner, p.req.stored))
	p.memory.accepted = record
	v, err := deadline.Call(ctx, p.env.Calls, deadline.Site{Name: "Validate"}, func(context.Context) (findings, error) {
		return p.def.validateAgainst(p.def.lastAccepted(record, owner, p.req.stored), owner), nil
	})
	if err != nil {
		return p.env.Explain.Hook("Validate: ", err)
	}
	if p.warnings = v.warnings; len(v.errs) > 0 {
		h := p.env.Explain.Build("", errors.New(v.message()))
		return health.Failed(status.ReasonInvalidSpec, "%s", h.Message)
	}
	return health.Health{}
}

// recordAccepted notes the spec before anything is written for it, and reports its warnings, once.
func (p *pass) recordAccepted(ctx context.Context) error {
	owner, key := p.env.Owner, p.def.acceptedKey()
	if p.paused || object.IsDeleting(owner.Object) {
		return nil
	}
	var record string
	if p.def.validate != nil {
		var err error
		if record, err = accepted.Encode(owner.Object, owner.GVK.Version, key); err != nil {
			return err
		}
	}
	if record != owner.GetAnnotations()[key] {
		if err := p.annotateOwner(ctx, key, record); err != nil {
			return err
		}
		for _, warning := range p.warnings {
			p.env.Emit(member.Event{Type: corev1.EventTypeWarning, Reason: "SpecWarning", Message: p.env.Explain.Text(warning)})
		}
	}
	p.memory.accepted = record
	return nil
}

// restoreAccepted is for a stalled owner whose record has been removed. Without it, the spec would pass as a new owner's after a restart.
func (p *pass) restoreAccepted(ctx context.Context) {
	if key := p.def.acceptedKey(); p.memory.accepted != "" && p.memory.accepted != p.env.Owner.GetAnnotations()[key] {
		p.succeeded("Restoring the annotation "+key, p.annotateOwner(ctx, key, p.memory.accepted))
	}
}

// annotateOwner sets an annotation, or with an empty value removes it.
func (p *pass) annotateOwner(ctx context.Context, key, value string) error {
	return p.editOwner(ctx, func(owner client.Object) {
		annotations := labels.Merge(owner.GetAnnotations(), labels.Set{key: value})
		if value == "" {
			delete(annotations, key)
		}
		owner.SetAnnotations(annotations)
	})
}
