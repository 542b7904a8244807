package formation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// Rules returns the least permissions with which the controller runs. The mapper
// gives the resource of each kind.
func (d Definition[T]) Rules(scheme *runtime.Scheme, mapper meta.RESTMapper) ([]rbacv1.PolicyRule, error) {
	c, err := d.check(scheme)
	if err != nil {
		return nil, err
	}
	needs := permissions{}
	for _, d := range append(slices.Clip(c.declared), c.owner) {
		mapping, err := mapper.RESTMapping(d.gvk.GroupKind(), d.gvk.Version)
		if err != nil {
			return nil, fmt.Errorf("definition %q: %w", c.name, err)
		}
		if group, resource := d.gvk.Group, mapping.Resource.Resource; d == c.owner {
			c.allowOwner(needs, group, resource)
		} else {
			needs.allowKind(d, group, resource)
		}
	}
	needs.allow("events.k8s.io", "events", "create", "patch")
	return append(needs.rules(), c.grants...), nil
}

func (c *catalog) allowOwner(needs permissions, group, resource string) {
	needs.allow(group, resource, "get", "list", "watch")
	if c.uses(useOwn|useRetire) || c.finalize != nil || c.orderedTeardown {
		needs.allow(group, resource, "patch") // for finalizers
	}
	needs.allow(group, resource+"/finalizers", "update") // asked of whoever sets blockOwnerDeletion
	if _, ok := c.owner.empty.(status.FormationStatusInterface); ok || c.status != nil {
		needs.allow(group, resource+"/status", "patch")
	}
}

type permissions map[schema.GroupResource]sets.Set[string]

func (p permissions) allowKind(d *declaration, group, resource string) {
	p.allow(group, resource, "list", "watch")
	if d.uses != useTrigger && d.uses != useConsult {
		p.allow(group, resource, "get")
	}
	if d.is(useOwn | useMember | useNeed) {
		p.allow(group, resource, "create")
	}
	if d.is(useOwn | useMember | useEdit) {
		p.allow(group, resource, "patch")
	}
	if d.is(useEditStatus) || d.memberStatus {
		p.allow(group, resource+"/status", "patch")
	}
	if d.is(useOwn | useRetire | useMember | useDiscard) {
		p.allow(group, resource, "delete")
	}
	if !kinds.BuiltIn(group) {
		p.allow(kinds.CRD.Group, "customresourcedefinitions", "list", "watch") // to see the kind arrive
	}
}

func (p permissions) allow(group, resource string, verbs ...string) {
	key := schema.GroupResource{Group: group, Resource: resource}
	p[key] = p[key].Union(sets.New(verbs...))
}

// rules returns one rule for the resources of a group that share their verbs.
func (p permissions) rules() []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, key := range slices.SortedFunc(maps.Keys(p), func(a, b schema.GroupResource) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Resource, b.Resource))
	}) {
		verbs := sets.List(p[key])
		i := slices.IndexFunc(rules, func(r rbacv1.PolicyRule) bool {
			return r.APIGroups[0] == key.Group && slices.Equal(r.Verbs, verbs)
		})
		if i < 0 {
			i, rules = len(rules), append(rules, rbacv1.PolicyRule{APIGroups: []string{key.Group}, Verbs: verbs})
		}
		rules[i].Resources = append(rules[i].Resources, key.Resource)
	}
	return rules
}
