package formation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// rules is a child's Policy, checked and with the defaults filled in.
type rules struct {
	onChange  ChangePolicy
	onRemoval RemovalPolicy // empty is Delete, until the live object turns out to hold generated values
	adopt     bool
	immutable []manifest.Path
	generate  map[string]int
	rollOn    Inputs
	grows     bool
	templates []claimTemplate // if it grows

	// ignored is left out of the hash. Yielded is that and more: all the paths at
	// which the live value stands.
	ignored, yielded []manifest.Path

	// ttl is a Job's ttlSecondsAfterFinished. It is withheld until the owner's status
	// records the success, or a Job that ended and expired unseen would run again.
	ttl any
}

const (
	minGenerated = 8
	maxGenerated = 4096
)

func ttlPath() manifest.Path { return manifest.Fields("spec", "ttlSecondsAfterFinished") }

func (c *child) resolve(policy Policy) error {
	c.rules = rules{
		onChange: cmp.Or(policy.OnChange, Apply),
		adopt:    policy.Adopt == AdoptIfUnowned,
		generate: policy.Generate,
		rollOn:   policy.RollOn,
		grows:    policy.GrowClaims,
	}
	holdsData := kinds.HoldsData(c.id.kind) || len(c.generate) > 0
	if c.onRemoval = policy.OnRemoval; c.onRemoval == "" && holdsData {
		c.onRemoval = Retain
	}

	var ignoreErr, immutableErr error
	c.ignored, ignoreErr = c.parsePaths(policy.Ignore)
	c.immutable, immutableErr = c.parsePaths(policy.Immutable)
	c.yielded = slices.Clip(c.ignored)
	if replicas := manifest.Fields("spec", "replicas"); kinds.Scales(c.id.kind) && c.manifest.Get(replicas) == nil {
		c.yielded = append(c.yielded, replicas) // dropping it from an apply would scale to 1
	}
	if c.id.kind == kinds.Job {
		if c.ttl = c.manifest.Get(ttlPath()); c.ttl != nil {
			c.yielded = append(c.yielded, ttlPath())
		}
	}

	errs := []error{
		oneOf("Policy.OnChange", policy.OnChange, Apply, CreateOnly, Replace),
		oneOf("Policy.OnRemoval", policy.OnRemoval, Delete, DeleteAfterFinalize, Retain),
		oneOf("Policy.Adopt", policy.Adopt, AdoptNever, AdoptIfUnowned),
		within("Policy.Ignore", ignoreErr),
		within("Policy.Immutable", immutableErr),
		within("Policy.Generate", c.resolveGenerated()),
	}
	if c.onChange == Replace && holdsData && (c.onRemoval == Retain || len(c.generate) > 0) {
		errs = append(errs, errors.New("Policy.OnChange: Replace would destroy what the object holds"))
	}
	if c.update != nil && (c.onChange == CreateOnly || len(c.ignored) > 0) {
		errs = append(errs, errors.New("an Update hook goes with neither CreateOnly nor Policy.Ignore"))
	}
	return errors.Join(errs...)
}

func (c *child) effectivePolicy() Policy {
	policy := Policy{OnChange: c.onChange, OnRemoval: cmp.Or(c.onRemoval, Delete), Adopt: AdoptNever, Generate: c.generate, RollOn: c.rollOn, GrowClaims: c.grows}
	if c.update != nil {
		policy.OnChange = ""
	}
	if c.adopt {
		policy.Adopt = AdoptIfUnowned
	}
	for _, path := range c.ignored {
		policy.Ignore = append(policy.Ignore, path.String())
	}
	for _, path := range c.immutable {
		policy.Immutable = append(policy.Immutable, path.String())
	}
	return policy
}

func oneOf[T ~string](field string, value T, valid ...T) error {
	if value == "" || slices.Contains(valid, value) {
		return nil
	}
	return fmt.Errorf("%s: %q is not one of %v", field, value, valid)
}

func (c *child) parsePaths(texts []string) ([]manifest.Path, error) {
	var (
		paths []manifest.Path
		errs  []error
	)
	for _, text := range texts {
		path, err := manifest.ParsePath(text)
		if _, untyped := c.empty.(runtime.Unstructured); err == nil && !untyped {
			err = path.Check(reflect.TypeOf(c.empty))
		}
		if slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, path.String()) {
			err = fmt.Errorf("path %q is the object's identity", text)
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		paths = append(paths, path)
	}
	return paths, errors.Join(errs...)
}

func (c *child) resolveGenerated() error {
	if len(c.generate) == 0 {
		return nil
	}
	if c.id.kind != kinds.Secret {
		return errors.New("only a Secret has generated values")
	}
	var errs []error
	keys := slices.Sorted(maps.Keys(c.generate))
	for _, key := range keys {
		path := manifest.Fields("data", key)
		switch length := c.generate[key]; {
		case len(validation.IsConfigMapKey(key)) > 0:
			errs = append(errs, fmt.Errorf("key %q may hold only letters, digits, '-', '_' and '.'", key))
		case length < minGenerated || length > maxGenerated:
			errs = append(errs, fmt.Errorf("key %q: the length %d is not between %d and %d", key, length, minGenerated, maxGenerated))
		case c.manifest.Get(path) != nil:
			errs = append(errs, fmt.Errorf("key %q is also given a value", key))
		}
	}
	c.manifest.Map("metadata", "annotations")[generatedKey] = strings.Join(keys, ",")
	return errors.Join(errs...)
}
