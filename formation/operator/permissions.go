package operator

import (
	"errors"
	"reflect"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/access"
	"github.com/formation-sdk/formation/formation/internal/upkeep"
)

// permissions are the rules that an operator needs, by where they are granted.
type permissions struct {
	cluster []rbacv1.PolicyRule
	// watched are for each namespace that it is limited to, and own for the one that it runs in.
	watched, own []rbacv1.PolicyRule
}

// permissions returns those of the controllers. Limited says that they serve only some namespaces.
func (p *program) permissions(limited bool) (all permissions, _ error) {
	var errs []error
	for _, c := range p.controllers {
		cluster, err := c.Rules(p.api.Scheme, p.api.Mapper)
		var watched []rbacv1.PolicyRule
		if limited && !access.HandsOutClusterWide(cluster) {
			// The events of a cluster-scoped owner go to the namespace "default".
			eventsAreElsewhere := p.hasClusterScopedOwner(c)
			cluster, watched = access.Split(cluster, func(resource schema.GroupResource) bool {
				return p.api.Mapper.IsClusterScoped(resource) || eventsAreElsewhere && resource.Group == eventsv1.GroupName
			})
		}
		all.cluster, all.watched, errs = addRules(all.cluster, cluster), addRules(all.watched, watched), append(errs, err)
	}
	if !limited {
		all.cluster = append(all.cluster, upkeep.MigrationRules(p.versionedCRDs())...)
	}
	return all, errors.Join(errs...)
}

func (p *program) hasClusterScopedOwner(c formation.Controller) bool {
	return p.ownerOf(c).Scope.Name() == meta.RESTScopeNameRoot
}

func (p *program) ownerOf(c formation.Controller) *meta.RESTMapping {
	kind, _, _ := c.Kinds(p.api.Scheme) // load has had its error
	mapping, _ := p.api.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	return mapping
}

func addRules(all, more []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	for _, rule := range more {
		if !slices.ContainsFunc(all, func(other rbacv1.PolicyRule) bool { return reflect.DeepEqual(other, rule) }) {
			all = append(all, rule)
		}
	}
	return all
}

// addCertificate does nothing with nil.
func (all *permissions) addCertificate(c *upkeep.Certificate) {
	if c != nil {
		all.cluster, all.own = append(all.cluster, c.ClusterRules()...), append(all.own, c.LocalRules()...)
	}
}

func leaseRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, Verbs: []string{"create", "get", "update"}},
		{APIGroups: []string{corev1.GroupName}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
	}
}

// userRules returns what it takes to view the operator's own kinds, and to edit them.
func (p *program) userRules() (view, edit []rbacv1.PolicyRule) {
	for _, file := range p.api.CRDs {
		group, resources := []string{file.CRD.Spec.Group}, []string{file.CRD.Spec.Names.Plural}
		for _, version := range file.CRD.Spec.Versions {
			if version.Subresources != nil && version.Subresources.Scale != nil {
				resources = append(resources[:1], resources[0]+"/scale")
			}
		}
		status := rbacv1.PolicyRule{APIGroups: group, Resources: []string{resources[0] + "/status"}, Verbs: []string{"get"}}
		view = append(view, rbacv1.PolicyRule{APIGroups: group, Resources: resources, Verbs: []string{"get", "list", "watch"}}, status)
		edit = append(edit, rbacv1.PolicyRule{
			APIGroups: group, Resources: resources, Verbs: []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"},
		}, status)
	}
	return view, edit
}
