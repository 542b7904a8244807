package documents

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// A phase is a group, or for Helm's hooks a run of groups. The names are in users' golden files.
type phase int

const (
	definitions phase = iota
	config
	before
	workloads
	// webhooks come once their servers run, as they may refuse those servers' pods until then.
	webhooks
	// custom resources of the same files' CRDs need the controllers among the workloads. Any other
	// custom resource goes with the workloads, which may need it, as they do a Certificate.
	custom
	after
)

func (p phase) String() string {
	return [...]string{"definitions", "config", "before", "workloads", "webhooks", "custom", "after"}[p]
}

// A Step puts the document at an index into a group.
type Step struct {
	Index int
	Group string

	phase  phase
	weight int
}

// Order returns a Step for each document, sorted by group.
func Order(all []Document) ([]Step, error) {
	defined, places := sets.New[string](), map[string]string{}
	for _, d := range all {
		if d.Kind() == kinds.CRD {
			group, _, _ := unstructured.NestedString(d.Object.Object, "spec", "group")
			defined.Insert(group)
		}
	}
	var errs []error
	steps := make([]Step, len(all))
	for i, d := range all {
		name := d.Kind().String() + " " + strings.TrimPrefix(d.Typed.GetNamespace()+"/"+d.Typed.GetName(), "/")
		if first, repeated := places[name]; repeated {
			errs = append(errs, d.Errorf("%s is also in %s", name, first))
		}
		places[name] = d.Place
		if hooks := d.hooks(); hooks.Len() > 0 && !hooks.HasAny("pre-install", "pre-upgrade", "post-install", "post-upgrade") {
			errs = append(errs, d.Errorf("%s is a Helm hook for %s, and would run at once: leave it out, as with Without", name, strings.Join(sets.List(hooks), ", ")))
		}
		step := Step{Index: i, phase: d.phase(defined)}
		step.Group = step.phase.String()
		if step.phase == before || step.phase == after { // Helm runs them one at a time, and takes a weight that is no number for 0
			step.weight, _ = strconv.Atoi(d.Object.GetAnnotations()["helm.sh/hook-weight"])
			step.Group += "-" + d.Object.GetName()
		}
		steps[i] = step
	}
	slices.SortStableFunc(steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.weight, b.weight), cmp.Compare(a.Group, b.Group))
	})
	return steps, errors.Join(errs...)
}

func (d Document) phase(defined sets.Set[string]) phase {
	kind := d.Kind()
	runs := kind == kinds.Job || kind == kinds.Pod
	switch {
	case defined.Has(kind.Group):
		return custom
	case !kinds.BuiltIn(kind.Group):
		return workloads
	case runs && d.hooks().Has("pre-install"):
		return before
	case runs && d.hooks().Len() > 0: // one for pre-upgrade expects the workloads to be there, which at first they are not
		return after
	}
	switch kind.Kind {
	case "CustomResourceDefinition", "Namespace":
		return definitions
	case "ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "NetworkPolicy", "ResourceQuota", "LimitRange",
		"PersistentVolume", "PersistentVolumeClaim", "StorageClass", "PriorityClass", "RuntimeClass", "IngressClass":
		return config
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService":
		return webhooks
	}
	return workloads
}

func (d Document) hooks() sets.Set[string] {
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	return sets.New(strings.FieldsFunc(strings.ToLower(d.Object.GetAnnotations()["helm.sh/hook"]), isSeparator)...)
}

// isTest is true of what only "helm test" creates.
func (d Document) isTest() bool {
	hooks := d.hooks()
	return hooks.Len() > 0 && sets.New("test", "test-success").IsSuperset(hooks)
}

// Policy returns what the object's Helm annotations ask for.
func (d Document) Policy() (policy formation.Policy) {
	if d.Object.GetAnnotations()["helm.sh/resource-policy"] == "keep" {
		policy.OnRemoval = formation.Retain
	}
	if hooks := d.hooks(); d.Kind() == kinds.Job && hooks.Len() > 0 && !hooks.HasAny("pre-upgrade", "post-upgrade") {
		policy.OnChange = formation.Once
	}
	return policy
}
