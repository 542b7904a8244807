// Package access is about the operator's own permissions: where each has to be granted, whether
// the operator has them all, and who may read its metrics.
package access

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Split returns the part of the rules that only a ClusterRole can grant, and the part that a Role can.
func Split(rules []rbacv1.PolicyRule, isClusterScoped func(schema.GroupResource) bool) (cluster, namespaced []rbacv1.PolicyRule) {
	add := func(to *[]rbacv1.PolicyRule, rule rbacv1.PolicyRule, group string, resources []string) {
		if len(resources) > 0 {
			rule.APIGroups, rule.Resources = []string{group}, resources
			*to = append(*to, rule)
		}
	}
	for _, rule := range rules {
		if len(rule.NonResourceURLs) > 0 {
			cluster = append(cluster, rule)
			continue
		}
		for _, group := range rule.APIGroups {
			var wide, narrow []string
			for _, name := range rule.Resources {
				if resource, _, _ := strings.Cut(name, "/"); isClusterScoped(schema.GroupResource{Group: group, Resource: resource}) {
					wide = append(wide, name)
				} else {
					narrow = append(narrow, name)
				}
			}
			add(&cluster, rule, group, wide)
			add(&namespaced, rule, group, narrow)
		}
	}
	return cluster, namespaced
}

// HandsOutClusterWide reports whether the rules allow making a ClusterRole or a binding of the whole cluster.
// The API server then asks that what is handed out is held in the whole cluster too.
func HandsOutClusterWide(rules []rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		isWide := slices.Contains(rule.Resources, "clusterroles") || slices.Contains(rule.Resources, "clusterrolebindings")
		return isWide && slices.Contains(rule.Verbs, "create")
	})
}
