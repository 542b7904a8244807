package catalog

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/internal/kinds"
)

// Rules returns the least permissions for the declared uses. The owner needs more if the
// engine may change its metadata without having children, and if it writes its status. Exec is for commands in pods.
func (c *Catalog) Rules(mapper meta.RESTMapper, metadata, status, exec bool) ([]rbacv1.PolicyRule, error) {
	needs := permissions{}
	for _, k := range append(slices.Clip(c.Kinds), c.Owner) {
		mapping, err := mapper.RESTMapping(k.GVK.GroupKind(), k.GVK.Version)
		if err != nil {
			return nil, err
		}
		allow := func(needed bool, subresource string, verbs ...string) {
			if needed {
				needs.allow(k.GVK.Group, mapping.Resource.Resource+subresource, verbs...)
			}
		}
		allow(true, "", "list", "watch")
		isOnlyWatched := k.uses == Trigger || k.uses == Consult && !c.PlansLive
		allow(!isOnlyWatched, "", "get")
		if k == c.Owner {
			allow(metadata || c.Uses(Prunable), "", "patch")
			allow(true, "/finalizers", "update") // asked of whoever sets blockOwnerDeletion
			allow(status, "/status", "patch")
			continue
		}
		allow(k.Is(Own|Member|Need), "", "create")
		allow(k.Is(Own|Member|Edit), "", "patch")
		allow(k.Is(EditStatus|MemberStatus), "/status", "patch")
		mayGrow := k.GVK.GroupKind() == kinds.StatefulSet && k.Is(Own) && c.Find(kinds.Claim).Is(Own|Edit)
		allow(mayGrow, "/status", "patch") // to give a StatefulSet that is replaced its current revision
		allow(k.Is(Owned|Discard), "", "delete")
		if kind := k.GVK.GroupKind(); k.Is(Own) && kinds.RollsOut(kind) { // to say why a workload is not ready
			needs.allow("", "pods", "list")
			if kind == kinds.StatefulSet {
				needs.allow("", "pods", "delete") // a broken one holds up even the rollout that would mend it
			}
			if kinds.ReportsRefusalsInEvents(kind) {
				needs.allow("events.k8s.io", "events", "list")
			}
		}
		if !kinds.BuiltIn(k.GVK.Group) {
			needs.allow(kinds.CRD.Group, "customresourcedefinitions", "list", "watch") // to see the kind arrive
			needs.allow("apiregistration.k8s.io", "apiservices", "list", "watch")
		}
	}
	if exec {
		needs.allow("", "pods/exec", "get", "create") // a WebSocket begins with a GET
	}
	needs.allow("events.k8s.io", "events", "create", "patch")
	return needs.rules(), nil
}

// CheckGrant reports a rule that an operator must not be given.
func CheckGrant(rule rbacv1.PolicyRule) error {
	hasResources := len(rule.APIGroups) > 0 && len(rule.Resources) > 0
	onRoles := slices.Contains(rule.APIGroups, rbacv1.GroupName) || slices.Contains(rule.APIGroups, "*")
	switch {
	case len(rule.Verbs) == 0, !hasResources && len(rule.NonResourceURLs) == 0:
		return errors.New("a rule needs verbs, and API groups with resources or else URLs")
	case slices.Contains(rule.Verbs, "escalate"), slices.Contains(rule.Verbs, "bind"), onRoles && slices.Contains(rule.Verbs, "*"):
		return errors.New("an operator never gets escalate or bind: list the rules that it hands out instead")
	}
	return nil
}

type permissions map[schema.GroupResource]sets.Set[string]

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
