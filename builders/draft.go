package builders

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
	"github.com/formation-sdk/formation/builders/internal/pods"
)

// A draft is a workload while it is being built.
type draft struct {
	pods.Parts
	problems check.Problems
	plan     *podPlan
	fullName string
	// identity is the labels that no other workload's pods have.
	identity map[string]string
	// volumeNames says what each source that was mounted is called in the pod.
	volumeNames map[*corev1.VolumeSource]string
	// quiet holds the links that do not roll the pods.
	quiet map[link]bool
	// sleeps says that a container has WithPreStopSleep.
	sleeps bool
	// mainContainer, if set, was the first before a user's pod template was merged.
	mainContainer string
}

// outline returns the containers, ports and volumes that the author's code gives
// the workload. It is how one builder looks at another.
func (b *workload[Self, Object]) outline() *draft {
	_, d := b.draft(check.Problems{})
	d.applyLinks(b.pods.overrides...)
	return d
}

func (b *workload[Self, Object]) draft(p check.Problems) (*Object, *draft) {
	base := b.base()
	obj := base.begin(p)
	d := &draft{
		Parts:       pods.Of(asObject(obj)),
		problems:    p,
		plan:        &b.pods,
		fullName:    base.fullName,
		identity:    b.Selector(),
		volumeNames: map[*corev1.VolumeSource]string{},
		quiet:       map[link]bool{},
	}
	d.Pod.Labels = layer.Map(d.Pod.Labels, base.labels)
	for _, step := range b.pods.steps {
		step(d)
	}
	d.label()
	if !b.pods.unrestricted {
		d.restrict()
	}
	return base.edit(obj, p), d
}

func (b *workload[Self, Object]) finish(p check.Problems) (*Object, *draft) {
	obj, d := b.draft(p)
	d.apply()
	d.joinVolumes()
	d.labelVersion()
	d.checkIdentity()
	var written corev1.PodSpec
	if parsed := b.base().parsed; parsed != nil {
		written = *pods.Of(asObject(parsed.object)).Spec
	}
	d.selectOwnPods(&written)
	d.extendGracePeriod()
	if !b.pods.unrestricted {
		d.restrict() // for what an Edit added
		check.Restricted(p, d.Parts)
	}
	return obj, d
}

func (b *workload[Self, Object]) assemble(p check.Problems) client.Object {
	obj, _ := b.finish(p)
	return asObject(obj)
}

// label sets the selector, and the labels that the author has not set.
func (d *draft) label() {
	if kept := d.plan.selector; kept != nil {
		d.Pod.Labels = layer.Map(kept.MatchLabels, d.Pod.Labels)
		if d.Selector != nil {
			*d.Selector = kept.DeepCopy()
		}
		return
	}
	derived := layer.Map(d.identity, map[string]string{instanceLabel: d.identity[workloadLabel]})
	if len(d.Spec.Containers) > 0 {
		derived[nameLabel] = dnsLabel(d.Spec.Containers[0].Name) // a bad name is reported once, as a container's
	}
	d.Meta.Labels = layer.Map(derived, d.Meta.Labels)
	d.Pod.Labels = layer.Map(derived, d.Pod.Labels)
	if d.Selector != nil {
		*d.Selector = &metav1.LabelSelector{MatchLabels: maps.Clone(d.identity)}
	}
}

// labelVersion comes last, since a user may have chosen another image.
func (d *draft) labelVersion() {
	if len(d.Spec.Containers) == 0 || d.plan.selector != nil {
		return
	}
	main := max(slices.IndexFunc(d.Spec.Containers, func(c corev1.Container) bool { return c.Name == d.mainContainer }), 0)
	if version := imageVersion(d.Spec.Containers[main].Image); version != "" {
		derived := map[string]string{versionLabel: version}
		d.Meta.Labels = layer.Map(derived, d.Meta.Labels)
		d.Pod.Labels = layer.Map(derived, d.Pod.Labels)
	}
}

// selector returns what selects the pods. It differs from their identity after an Edit, or if it has expressions.
func (d *draft) selector() *metav1.LabelSelector {
	if d.Selector != nil && *d.Selector != nil {
		return (*d.Selector).DeepCopy()
	}
	return &metav1.LabelSelector{MatchLabels: maps.Clone(d.identity)}
}

// selectOwnPods fills in the scheduling rules that have no label selector. To Kubernetes such a
// rule matches no pod, which nobody means. Those written in a file stay, as running pods have them.
func (d *draft) selectOwnPods(written *corev1.PodSpec) {
	isKept := func(rule schedulingRule) bool {
		return slices.ContainsFunc(schedulingRules(written), func(other schedulingRule) bool { return other.sort == rule.sort && *other.selector == nil })
	}
	for _, rule := range schedulingRules(d.Spec) {
		if *rule.selector == nil && !isKept(rule) {
			*rule.selector = d.selector()
			if err := d.checkSelectable(); err != nil {
				d.problems.Addf("%w", err)
			}
		}
	}
}

type schedulingRule struct {
	// sort tells it from a rule of another kind or topology.
	sort     string
	selector **metav1.LabelSelector
}

func schedulingRules(spec *corev1.PodSpec) (all []schedulingRule) {
	for i, c := range spec.TopologySpreadConstraints {
		all = append(all, schedulingRule{string(c.WhenUnsatisfiable) + " " + c.TopologyKey, &spec.TopologySpreadConstraints[i].LabelSelector})
	}
	if spec.Affinity == nil {
		return all
	}
	add := func(sort string, rules *corev1.PodAffinity) {
		if rules == nil {
			return
		}
		for i := range rules.RequiredDuringSchedulingIgnoredDuringExecution {
			term := &rules.RequiredDuringSchedulingIgnoredDuringExecution[i]
			all = append(all, schedulingRule{"required " + sort + term.TopologyKey, &term.LabelSelector})
		}
		for i := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			term := &rules.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm
			all = append(all, schedulingRule{"preferred " + sort + term.TopologyKey, &term.LabelSelector})
		}
	}
	add("affinity ", spec.Affinity.PodAffinity)
	add("anti-affinity ", (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity))
	return all
}

// checkSelectable is for a Job or a Pod from a file, which may have no label. Its empty selector would select every pod.
func (d *draft) checkSelectable() error {
	if kept := d.plan.selector; kept != nil && len(kept.MatchLabels)+len(kept.MatchExpressions) == 0 {
		return fmt.Errorf("the workload %s has no pod label to select by: give it some with WithSelector", d.Meta.Name)
	}
	return nil
}

// checkIdentity keeps the pods in their own selector, and out of any other workload's.
func (d *draft) checkIdentity() {
	selected := d.selector().MatchLabels
	wanted := layer.Map(d.identity, selected)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		_, needed := selected[key]
		if value, has := d.Pod.Labels[key]; (has || needed) && value != wanted[key] {
			d.problems.Addf("pod label %s is %q, but selectors rely on its being %q: use another key", key, value, wanted[key])
		}
	}
}

// fill gives an optional field a value, unless it has one.
func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// ensure returns an optional field, which it first makes if it is missing.
func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}
