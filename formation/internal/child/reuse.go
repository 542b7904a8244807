package child

import (
	"errors"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// This file takes a draft from one pass to the next. The manifest is most of a draft's size, so
// it is dropped while a child does not need it, and made again on demand.

// Reusable returns the children whose resources a later pass can add again, in order.
func (all *Children) Reusable() (ids []object.ID) {
	for _, c := range all.ordered {
		hooks := c.hooks
		hooks.Health, hooks.ExplainPod, hooks.Derive = nil, nil, nil // these are pure
		if !hooks.Any() && !c.delegated() && c.unwatched == nil {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// reuseDraft spares an unchanged resource its Create. A Secret's Create is always called, as its values have to be noted.
func (c *child) reuseDraft(r Resource) bool {
	position := len(c.all.ordered)
	if position >= len(c.all.Unchanged) || c.findCache() != nil || c.ID.Kind == kinds.Secret {
		return false
	}
	id := c.all.Unchanged[position]
	memory := c.all.Memories.Of(id, c.env.Pass)
	if memory.draft == nil {
		return false
	}
	c.ID, c.memory, c.kind = id, memory, rulesFor(id.Kind)
	c.useDraft(memory.draft, func() (client.Object, Policy, error) {
		obj, err := r.Create()
		return obj, c.policyOf(r), err
	})
	return true
}

// useDraft takes over a kept draft. Source returns its object and its policy, should the manifest be needed again.
func (c *child) useDraft(d *draft, source func() (client.Object, Policy, error)) {
	if c.draft = d; d.tree != nil {
		return
	}
	c.redraft = sync.OnceValues(func() (manifest.Object, error) {
		c.all.redrafting.Lock()
		defer c.all.redrafting.Unlock()
		return fault.Try(func() (manifest.Object, error) {
			obj, policy, err := source()
			if err != nil {
				return nil, errors.Join(errors.New("its Create has failed, after it had succeeded"), err)
			}
			if again, _ := fingerprint(obj, policy); again != d.source {
				return nil, errors.New("its Create is not pure: it has returned another object than before")
			}
			scratch := &child{Info: c.Info, all: c.all, env: c.env, cache: c.cache, empty: c.empty, hooks: c.hooks, kind: rulesFor(c.ID.Kind)}
			if err := scratch.makeDraft(obj, policy); err != nil {
				return nil, err
			}
			return scratch.tree, nil
		})
	})
}

// manifest returns the wanted object, or nil if manifestErr has a cause. Any member may call it.
func (c *child) manifest() manifest.Object {
	if c.tree != nil || c.redraft == nil {
		return c.tree
	}
	tree, _ := c.redraft()
	return tree
}

// manifestErr is nil unless a resource's Create is not pure.
func (c *child) manifestErr() error {
	if c.tree != nil || c.redraft == nil {
		return nil
	}
	if _, err := c.redraft(); err != nil {
		return c.env.Explain.Hook("", err).Err()
	}
	return nil
}

// DropManifests comes after the last member of a pass. It keeps only the manifests that the next pass is likely to need.
func (all *Children) DropManifests() {
	for _, c := range all.ordered {
		if c.phase != unsettled {
			c.tree = nil
		} else {
			c.tree = c.manifest()
		}
	}
}
