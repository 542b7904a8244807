package builders

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/documents"
	"github.com/formation-sdk/formation/builders/internal/pods"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/policies"
	"github.com/formation-sdk/formation/resources"
)

// Manifests are the objects in some YAML files. Get them from [FromYAML], change them, and end
// with [Manifests.AddTo], which returns all their mistakes.
type Manifests struct {
	entries  []*entry
	policy   formation.Policy
	mistakes []error
}

type entry struct {
	documents.Document
	// workload is nil for any other kind.
	workload parsedWorkload
	// substitute, if set, takes the object's place.
	substitute formation.Resource
}

type parsedWorkload interface {
	Workload
	inherit(formation.Policy)
	moveTo(namespace string)
}

// FromYAML reads the files that match the patterns, as for [fs.Glob], such as embedded output of
// "helm template". With no pattern it reads every *.yaml, *.yml and *.json file, in subfolders too.
// Call it in Build, since the result is changed for one owner.
//
// Each object stays as it is written, so one that already runs can be taken over with no restart. Workloads
// become builders that derive no label and add no security setting. They roll on their ConfigMaps and Secrets.
func FromYAML(files fs.FS, patterns ...string) *Manifests {
	found, err := documents.Read(files, patterns)
	m := &Manifests{mistakes: []error{err}}
	for _, d := range found {
		m.entries = append(m.entries, &entry{Document: d, workload: workloadOf(d)})
	}
	return m
}

func workloadOf(d documents.Document) parsedWorkload {
	switch obj := d.Typed.(type) {
	case *appsv1.Deployment:
		b := &DeploymentBuilder{}
		return startFrom(b, &b.object, &b.pods, obj, d)
	case *appsv1.StatefulSet:
		b := &StatefulSetBuilder{}
		return startFrom(b, &b.object, &b.pods, obj, d)
	case *appsv1.DaemonSet:
		b := &DaemonSetBuilder{}
		return startFrom(b, &b.object, &b.pods, obj, d)
	case *batchv1.Job:
		b := &JobBuilder{}
		return startFrom(b, &b.object, &b.pods, obj, d)
	case *batchv1.CronJob:
		b := &CronJobBuilder{}
		return startFrom(b, &b.object, &b.pods, obj, d)
	case *corev1.Pod:
		b := &PodBuilder{}
		return startFrom(b, &b.object, &b.pods, obj, d)
	}
	return nil
}

func startFrom[Self, Object any](self *Self, b *object[Self, Object], plan *podPlan, obj *Object, d documents.Document) *Self {
	b.init(self, d.Kind(), d.Object.GetName())
	b.name, b.namespace, b.parsed = d.Object.GetName(), d.Object.GetNamespace(), &parsedObject[Object]{obj, d.Place}
	plan.unrestricted = true
	switch parts := pods.Of(asObject(obj)); {
	case parts.Selector != nil && *parts.Selector != nil:
		plan.selector = *parts.Selector
	case parts.Selector == nil:
		plan.selector = &metav1.LabelSelector{MatchLabels: parts.Pod.Labels}
	}
	return self
}

// inherit puts a policy below the builder's own.
func (b *object[Self, Object]) inherit(policy formation.Policy) {
	b.policy = policies.Merge(policy, b.policy)
}

func (b *object[Self, Object]) moveTo(namespace string) { b.namespace = namespace }

// Deployment returns the builder of the Deployment with that name. If there is none, that is a mistake.
func (m *Manifests) Deployment(name string) *DeploymentBuilder {
	return find(m, kinds.Deployment, name, Deployment(name))
}

// StatefulSet is [Manifests.Deployment] for a StatefulSet.
func (m *Manifests) StatefulSet(name string) *StatefulSetBuilder {
	return find(m, kinds.StatefulSet, name, StatefulSet(name))
}

// DaemonSet is [Manifests.Deployment] for a DaemonSet.
func (m *Manifests) DaemonSet(name string) *DaemonSetBuilder {
	return find(m, kinds.DaemonSet, name, DaemonSet(name))
}

// Job is [Manifests.Deployment] for a Job.
func (m *Manifests) Job(name string) *JobBuilder { return find(m, kinds.Job, name, Job(name)) }

// CronJob is [Manifests.Deployment] for a CronJob.
func (m *Manifests) CronJob(name string) *CronJobBuilder {
	return find(m, kinds.CronJob, name, CronJob(name, ""))
}

// find returns the stand-in after a mistake, so that a chain of calls goes on.
func find[B Workload](m *Manifests, kind schema.GroupKind, name string, standIn B) B {
	if i := m.index(kind.Kind, name); i >= 0 {
		if found, ok := m.entries[i].workload.(B); ok {
			return found
		}
		m.mistakes = append(m.mistakes, m.entries[i].Errorf("it has been replaced, or is not the built-in %s", kind))
	}
	return standIn
}

// index returns -1, and notes the mistake, unless exactly one object has the kind and the name.
func (m *Manifests) index(kind, name string) int {
	var names []string
	found := -1
	for i, e := range m.entries {
		switch {
		case e.Kind().Kind != kind:
		case e.Object.GetName() != name:
			names = append(names, e.Object.GetName())
		case found >= 0:
			m.mistakes = append(m.mistakes, e.Errorf("%s %s is also in %s, so its name does not say which is meant", kind, name, m.entries[found].Place))
			return -1
		default:
			found = i
		}
	}
	if found < 0 {
		m.mistakes = append(m.mistakes, fmt.Errorf("the manifests have no %s %q (they have: %s)", kind, name, check.List(names)))
	}
	return found
}

// Workloads returns the builders of all the workloads, as for [Settings].
func (m *Manifests) Workloads() (workloads []Workload) {
	for _, e := range m.entries {
		if e.workload != nil {
			workloads = append(workloads, e.workload)
		}
	}
	return workloads
}

// WithPolicy merges a policy into that of every object. A workload's own WithPolicy wins over it.
func (m *Manifests) WithPolicy(policy formation.Policy) *Manifests {
	m.policy = policies.Merge(m.policy, policy)
	return m
}

// Replace puts a resource of your own into the place of an object, such as "Secret" "db". It keeps its own policy.
func (m *Manifests) Replace(kind, name string, substitute formation.Resource) *Manifests {
	switch i := m.index(kind, name); {
	case substitute == nil:
		m.mistakes = append(m.mistakes, fmt.Errorf("the resource that is to replace %s %s is nil", kind, name))
	case i >= 0:
		m.entries[i].substitute, m.entries[i].workload = substitute, nil
	}
	return m
}

// Without leaves out an object.
func (m *Manifests) Without(kind, name string) *Manifests {
	if i := m.index(kind, name); i >= 0 {
		m.entries = slices.Delete(m.entries, i, i+1)
	}
	return m
}

// ReplaceNamespace moves the objects of one namespace to another, such as from the one that "helm template" was given
// to the owner's. The subjects of bindings and the Services of admission webhooks follow. Other text, such as a DNS name, does not.
func (m *Manifests) ReplaceNamespace(from, to string) *Manifests {
	for _, e := range m.entries {
		if e.workload != nil && e.workload.placement() == from {
			e.workload.moveTo(to)
		}
		e.ReplaceNamespace(from, to)
	}
	return m
}

// AddTo adds the objects to the formation, in groups that let each find what it needs. It returns the
// formation, or an error that names the file and the document of each mistake.
func (m *Manifests) AddTo(f *formation.Formation) (*formation.Formation, error) {
	if f == nil {
		return nil, errors.New("Manifests.AddTo: the formation is nil")
	}
	all := make([]documents.Document, len(m.entries))
	for i, e := range m.entries {
		all[i] = e.Document
	}
	steps, err := documents.Order(all)
	if err := errors.Join(errors.Join(m.mistakes...), err); err != nil {
		return nil, err
	}
	for _, step := range steps {
		e := m.entries[step.Index]
		f.Group(step.Group, e.resource(policies.Merge(m.policy, e.Policy())))
	}
	return f, nil
}

func (e *entry) resource(policy formation.Policy) formation.Resource {
	if e.substitute != nil {
		return e.substitute
	}
	if e.workload != nil {
		e.workload.inherit(policy)
		return e.workload
	}
	return resources.New(e.Typed).WithPolicy(policy)
}
