package documents

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func read(t *testing.T, objects ...string) []Document {
	t.Helper()
	all, err := Read(fstest.MapFS{"all.yaml": {Data: []byte(strings.Join(objects, "\n---\n"))}}, nil)
	expect.NoError(t, err)
	return all
}

func TestEachObjectComesAfterWhatItNeeds(t *testing.T) {
	object := func(version, kind, name, annotations string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, annotations: {%s}}}", version, kind, name, annotations)
	}
	all := read(t,
		object("batch/v1", "Job", "announce", "helm.sh/hook: post-install"),
		object("batch/v1", "Job", "a-seed", "helm.sh/hook: 'pre-install, pre-upgrade', helm.sh/hook-weight: '1'"),
		object("batch/v1", "Job", "migrate", "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-weight: '-5'"),
		object("v1", "Pod", "test", "helm.sh/hook: test"),
		object("shop.example.com/v1", "Till", "till", ""),
		object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", ""),
		object("apps/v1", "Deployment", "web", ""),
		object("cert-manager.io/v1", "Certificate", "tls", ""),
		object("v1", "ServiceAccount", "for-hooks", "helm.sh/hook: pre-install"),
		object("v1", "Secret", "login", "helm.sh/resource-policy: keep"),
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tills.shop.example.com}, spec: {group: shop.example.com}}",
	)
	steps, err := Order(all)
	expect.NoError(t, err)
	var got []string
	for _, step := range steps {
		d := all[step.Index]
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s: %s %s%s", step.Group, d.Object.GetName(), d.Policy().OnChange, d.Policy().OnRemoval)))
	}
	expect.Equal(t, "the groups", got, []string{
		"definitions: tills.shop.example.com", "config: for-hooks", "config: login Retain", "before-migrate: migrate", "before-a-seed: a-seed",
		"workloads: web", "workloads: tls", "webhooks: guard", "custom: till", "after-announce: announce Once",
	})
}

func TestABindingsAccountsFollowTheirNamespace(t *testing.T) {
	d := read(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a, namespace: rendered},
  subjects: [{kind: ServiceAccount, name: a, namespace: rendered}, {kind: ServiceAccount, name: b, namespace: other}]}`)[0]
	d.ReplaceNamespace("rendered", "prod")
	binding := d.Typed.(*rbacv1.RoleBinding)
	expect.Equal(t, "the namespaces", []string{binding.Namespace, binding.Subjects[0].Namespace, binding.Subjects[1].Namespace}, []string{"prod", "prod", "other"})
}
