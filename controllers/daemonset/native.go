package daemonset

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

const generationLabel = "pod-template-generation"

// Definition returns the controller of native DaemonSets, whose name is "daemonset".
func Definition() formation.Definition[*appsv1.DaemonSet] {
	return formation.Definition[*appsv1.DaemonSet]{
		Name:        "daemonset",
		EventSource: "daemonset-controller",
		Sets: []formation.SetKind{
			{Kind: &corev1.Pod{}, Unlabelled: true},
			{Kind: &appsv1.ControllerRevision{}, Unlabelled: true},
		},
		Edits:       []formation.EditKind{{Kind: &appsv1.ControllerRevision{}, Delete: true}},
		Reads:       []client.Object{&corev1.Node{}},
		Projections: nodeProjection(),
		Build:       buildNative,
		Status:      fillNativeStatus,
	}
}

func buildNative(ctx context.Context, owner *appsv1.DaemonSet, view formation.View) (*formation.Formation, error) {
	set, err := readNative(ctx, owner, view)
	if err != nil {
		return nil, err
	}
	pods, err := formation.Members(ctx, view, &corev1.Pod{}, set.selector)
	if err != nil {
		return nil, err
	}
	fleet, err := survey(ctx, view, set, pods, set.selects)
	if err != nil {
		return nil, err
	}
	current := newVersion(hashOf(set.history.Update), &set.Spec.Template, nil)
	for _, p := range fleet.places {
		p.assign(current)
		p.pinned = !set.rolls()
	}
	fleet.spareDownNodes(true)
	if fleet.budget, err = set.budget(fleet.running()); err != nil {
		return nil, err
	}

	f := formation.New().
		Group("revision", set.history.Keep()).
		Group("pods", fleet.podSet(set.Name, set.selector, set.selects, set.Spec.MinReadySeconds).ToResource()).
		Group("pods", set.trim(view, pods)...)
	fleet.announce(f)
	if strategy := set.Spec.UpdateStrategy.Type; !set.rolls() && strategy != appsv1.OnDeleteDaemonSetStrategyType {
		f.Event(corev1.EventTypeWarning, "UnknownStrategy",
			fmt.Sprintf("spec.updateStrategy.type is %q, which this controller does not know, so no pod is replaced", strategy))
	}
	return f, nil
}

// native is a DaemonSet with what is derived from its spec.
type native struct {
	*appsv1.DaemonSet
	selector labels.Selector
	// generation is that of the template, which the API server counts. It may be empty.
	generation string
	revisions
}

// readNative does not rely on the API server's defaults, which a set from a file lacks.
func readNative(ctx context.Context, owner *appsv1.DaemonSet, view formation.View) (set *native, err error) {
	set = &native{DaemonSet: owner}
	if generation, err := strconv.ParseInt(owner.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 64); err == nil {
		set.generation = strconv.FormatInt(generation, 10)
	}
	if set.selector, err = workload.PodSelector(owner.Spec.Selector, &owner.Spec.Template); err != nil {
		return nil, err
	}
	return set, set.loadRevisions(ctx, view)
}

func (s *native) selects(pod *corev1.Pod) bool { return s.selector.Matches(labels.Set(pod.Labels)) }

func (s *native) rolls() bool {
	return s.Spec.UpdateStrategy.Type == "" || s.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType
}

func (s *native) budget(nodes int) (b budget, err error) {
	b.starts = unlimited
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil && s.rolls() {
		if b.unavailable, err = share("spec.updateStrategy.rollingUpdate.maxUnavailable", rolling.MaxUnavailable, nodes); err == nil {
			b.surge, err = share("spec.updateStrategy.rollingUpdate.maxSurge", rolling.MaxSurge, nodes)
		}
	}
	return b, err
}

// share rounds a percentage up. Nil is 0.
func share(field string, value *intstr.IntOrString, total int) (int, error) {
	n, err := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(value, intstr.IntOrString{})), total, true)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", field, err)
	}
	return max(n, 0), nil
}

// revisionOf honours both labels. The hash spares a pod after a rollback, and the generation
// when a newer API server's defaults have made another revision of the same template.
func (s *native) revisionOf(p *place, pod *corev1.Pod) string {
	hash := pod.Labels[hashLabel]
	if s.generation != "" && pod.Labels[generationLabel] == s.generation || slices.Contains(s.duplicateHashes, hash) {
		return p.revision
	}
	return hash
}

func (s *native) finish(_ *place, pod *corev1.Pod) {
	if s.generation != "" {
		pod.Labels[generationLabel] = s.generation
	}
}

// relabel moves only the duplicates' pods: relabelling one that is outdated would hide it from the rollout.
func (s *native) relabel(p *place, pod *corev1.Pod, set func(key, value string)) {
	if slices.Contains(s.duplicateHashes, pod.Labels[hashLabel]) {
		set(hashLabel, p.want.hash)
	}
}
