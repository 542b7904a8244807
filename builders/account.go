package builders

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
)

// ServiceAccountBuilder builds a ServiceAccount.
type ServiceAccountBuilder struct {
	object[ServiceAccountBuilder, corev1.ServiceAccount]
}

// ServiceAccount starts a ServiceAccount. To run a workload's pods as this account, pass
// it to the workload's WithServiceAccount.
func ServiceAccount(name string) *ServiceAccountBuilder {
	b := &ServiceAccountBuilder{}
	b.init(b, schema.GroupKind{Kind: "ServiceAccount"}, name)
	return b
}

// Role derives a Role with the account's name and namespace, and no rules. The account
// gets the rules once the Role and its [RoleBuilder.Binding] are both in the formation.
//
// Kubernetes lets an operator grant only the permissions that it holds itself, so list the
// same rules in the Definition's Grants.
func (b *ServiceAccountBuilder) Role() *RoleBuilder {
	role := &RoleBuilder{}
	role.init(role, schema.GroupKind{Group: rbacv1.GroupName, Kind: "Role"}, b.fullName)
	role.parent = b
	return role
}

// RoleBuilder builds a Role. It comes from [ServiceAccountBuilder.Role].
type RoleBuilder struct {
	object[RoleBuilder, rbacv1.Role]
}

// WithRules adds rules to the Role. A rule that the Role already has is not repeated.
func (b *RoleBuilder) WithRules(rules ...rbacv1.PolicyRule) *RoleBuilder {
	rules = deepCopies(rules)
	return b.set(func(r *rbacv1.Role) { r.Rules = layer.Union(r.Rules, deepCopies(rules)) })
}

// Binding derives the RoleBinding that grants the Role to the ServiceAccount from which
// the Role was derived. The binding has the Role's name and namespace.
func (b *RoleBuilder) Binding() *RoleBindingBuilder {
	binding := &RoleBindingBuilder{}
	binding.init(binding, schema.GroupKind{Group: rbacv1.GroupName, Kind: "RoleBinding"}, b.fullName)
	binding.parent = b
	return binding.step(func(r *rbacv1.RoleBinding, p check.Problems) {
		checkBeside(p, r.Namespace, b)
		r.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: b.name}
		account := b.parent
		if account == nil {
			return // a zero value, whose missing name is reported
		}
		// A subject without a namespace is in the binding's.
		if account.placement() == "" && r.Namespace != "" {
			p.Addf("subjects: the namespace of serviceaccount %s is needed in a binding elsewhere: give it WithNamespace", account.Name())
		}
		r.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account.Name(), Namespace: account.placement()}}
	})
}

// RoleBindingBuilder builds a RoleBinding. It comes from [RoleBuilder.Binding].
type RoleBindingBuilder struct {
	object[RoleBindingBuilder, rbacv1.RoleBinding]
}
