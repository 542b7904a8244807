package builders

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/layer"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
)

// workload holds the pod methods of all builders whose object makes pods. It is
// embedded beside object rather than around it, because pkg.go.dev shows promoted
// methods through only one unexported type.
type workload[Self, Object any] struct {
	sibling *object[Self, Object]
	pods    podPlan
}

// attach is called for a new builder and for a clone.
func (b *workload[Self, Object]) attach(sibling any) {
	b.sibling, _ = sibling.(*object[Self, Object])
	b.pods.attached = attached{}
}

// base returns the builder's object, or for a zero value another zero value.
func (b *workload[Self, Object]) base() *object[Self, Object] {
	if b.sibling == nil {
		return &object[Self, Object]{}
	}
	return b.sibling
}

// podPlan is what is recorded about the pods, whatever their workload's kind.
type podPlan struct {
	steps        []func(*draft)
	unrestricted bool
	forbidden    []config.Field
	allowed      []config.Field
	overrides    []Layer
	attached
}

// attached is what other calls have recorded about this very workload, and not its clones.
type attached struct {
	// selector, if set, is kept in place of the derived one. No label is derived then.
	selector   *metav1.LabelSelector
	autoscaled bool
	layers     []Layer
	claimed    []string // the volumes for which Configure returned a claim
	mistakes   []error  // in the call of Configure
}

func (b *workload[Self, Object]) plan() *podPlan { return &b.pods }

func (b *workload[Self, Object]) podStep(step func(*draft)) *Self {
	b.pods.steps = plus(b.pods.steps, step)
	return b.base().chain()
}

func (b *workload[Self, Object]) withPod(settings config.PodConfig) *Self {
	settings = *settings.DeepCopy()
	return b.podStep(func(d *draft) { layer.Pod(d.Pod, d.Spec, settings) })
}

func (b *workload[Self, Object]) withContainer(container *ContainerBuilder, add func(*corev1.PodSpec, corev1.Container)) *Self {
	if container == nil {
		return b.base().fail("a container is nil")
	}
	copied := *container
	return b.podStep(func(d *draft) { add(d.Spec, copied.build(d)) })
}

// Selector returns the labels that select this workload's pods and no others, for use in a
// NetworkPolicy or in another workload's affinity. They depend only on the workload's kind
// and name, unless they are from WithSelector or [FromYAML]. A selector that Edit sets does not
// change the result.
func (b *workload[Self, Object]) Selector() map[string]string {
	if kept := b.pods.selector; kept != nil {
		return maps.Clone(kept.MatchLabels)
	}
	base := b.base()
	return map[string]string{kindLabel: base.Type(), workloadLabel: labelValue(base.name)}
}

// WithSelector keeps the selector of a workload that already runs, since that cannot change. The pods get
// these labels, and none of the derived ones, which would restart them. Derived objects, such as a Service,
// select by them too. A clone has a derived selector again.
func (b *workload[Self, Object]) WithSelector(labels map[string]string) *Self {
	if len(labels) == 0 {
		return b.base().fail("WithSelector has no label, and would select every pod")
	}
	b.pods.selector = &metav1.LabelSelector{MatchLabels: maps.Clone(labels)}
	return b.base().chain()
}

// ExplainPod returns what a pod's status shows to be wrong with it, as [resources.Object.ExplainPod]
// does. The engine calls it for the pods of a workload that waits.
func (b *workload[Self, Object]) ExplainPod(pod *corev1.Pod) formation.Health {
	return resources.New(b.base().Runtime()).ExplainPod(pod)
}

// WithContainer appends a copy of the container, so later calls on the container's builder
// do not affect this workload. The first container gives the labels app.kubernetes.io/name
// and app.kubernetes.io/version their defaults.
func (b *workload[Self, Object]) WithContainer(container *ContainerBuilder) *Self {
	return b.withContainer(container, func(spec *corev1.PodSpec, c corev1.Container) {
		spec.Containers = append(spec.Containers, c)
	})
}

// WithInitContainer appends a copy of the container to the init containers. Each must
// complete before the next one starts. A probe on an init container is a mistake.
func (b *workload[Self, Object]) WithInitContainer(container *ContainerBuilder) *Self {
	return b.withContainer(container, func(spec *corev1.PodSpec, c corev1.Container) {
		spec.InitContainers = append(spec.InitContainers, c)
	})
}

// WithSidecar appends a copy of the container to the init containers, with the restart
// policy Always. Such a native sidecar starts in its turn among the init containers, and
// runs until the main containers have exited.
func (b *workload[Self, Object]) WithSidecar(container *ContainerBuilder) *Self {
	return b.withContainer(container, func(spec *corev1.PodSpec, c corev1.Container) {
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = append(spec.InitContainers, c)
	})
}

// WithUser sets the pods' runAsUser, runAsGroup and fsGroup to the ID. Without it, the
// kubelet starts a restricted pod only if each image names a numeric user other than root.
// The ID 0 is a mistake in a restricted pod, unless Edit sets hostUsers to false. Any ID is a
// mistake in a Windows pod.
func (b *workload[Self, Object]) WithUser(id int64) *Self {
	return b.podStep(func(d *draft) {
		security := ensure(&d.Spec.SecurityContext)
		security.RunAsUser, security.RunAsGroup, security.FSGroup = new(id), new(id), new(id)
	})
}

// WithoutRestrictions opts out of the restricted Pod Security Standard. The builder then
// adds no security settings of its own, and no longer reports what the standard forbids.
func (b *workload[Self, Object]) WithoutRestrictions() *Self {
	b.pods.unrestricted = true
	return b.base().chain()
}

// WithForbidden adds fields that users may not set on this workload. A layer from
// [Settings] or [Links] that sets such a field is a mistake. The author's own calls and
// [Defaults] are not restricted.
func (b *workload[Self, Object]) WithForbidden(fields ...config.Field) *Self {
	b.pods.forbidden = plus(b.pods.forbidden, fields...)
	return b.base().chain()
}

// WithAllowed lets users set fields that are forbidden by default: [config.FieldServiceAccount],
// [config.FieldHostPath] and [config.FieldSecrets]. Whoever may edit the custom resource then has
// that access, with no permission of their own. WithForbidden wins, whatever the order of the calls.
func (b *workload[Self, Object]) WithAllowed(fields ...config.Field) *Self {
	b.pods.allowed = plus(b.pods.allowed, fields...)
	return b.base().chain()
}

// WithServiceAccount runs the pods as the account, which must be in the workload's
// namespace. It does not add the account to the formation.
func (b *workload[Self, Object]) WithServiceAccount(account *ServiceAccountBuilder) *Self {
	if account == nil || account.Name() == "" {
		return b.base().fail("the service account is nil or has no name")
	}
	return b.podStep(func(d *draft) {
		checkBeside(d.problems, d.Meta.Namespace, account)
		d.Spec.ServiceAccountName = account.Name()
	})
}

// WithPodLabels adds labels to the pods, and not to the workload itself. Giving one of the
// selector's labels another value is a mistake.
func (b *workload[Self, Object]) WithPodLabels(labels map[string]string) *Self {
	return b.withPod(config.PodConfig{Labels: labels})
}

// WithPodAnnotations adds annotations to the pods, replacing those with the same key.
func (b *workload[Self, Object]) WithPodAnnotations(annotations map[string]string) *Self {
	return b.withPod(config.PodConfig{Annotations: annotations})
}

// WithNodeSelector adds labels that a node must have.
func (b *workload[Self, Object]) WithNodeSelector(labels map[string]string) *Self {
	return b.withPod(config.PodConfig{NodeSelector: labels})
}

// WithAffinity merges an affinity into that of earlier calls: a node must meet the
// requirements of every call, and the preferences are added together. A pod affinity or
// anti-affinity term with no label selector gets the workload's own selector.
func (b *workload[Self, Object]) WithAffinity(affinity corev1.Affinity) *Self {
	return b.withPod(config.PodConfig{Affinity: &affinity})
}

// WithTolerations adds tolerations. Each replaces an earlier toleration with the same key,
// operator, value and effect.
func (b *workload[Self, Object]) WithTolerations(tolerations ...corev1.Toleration) *Self {
	return b.withPod(config.PodConfig{Tolerations: tolerations})
}

// WithTopologySpreadConstraints adds constraints. Each replaces an earlier constraint with
// the same topologyKey and whenUnsatisfiable. A constraint with no label selector gets the
// workload's own selector.
func (b *workload[Self, Object]) WithTopologySpreadConstraints(constraints ...corev1.TopologySpreadConstraint) *Self {
	return b.withPod(config.PodConfig{TopologySpreadConstraints: constraints})
}

// WithImagePullSecrets adds Secrets, by name, with which images are pulled.
func (b *workload[Self, Object]) WithImagePullSecrets(names ...string) *Self {
	return b.withPod(pullSecrets(names))
}

func pullSecrets(names []string) (settings config.PodConfig) {
	for _, name := range names {
		settings.ImagePullSecrets = append(settings.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return settings
}
