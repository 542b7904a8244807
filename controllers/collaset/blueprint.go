package collaset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/formation"
)

const revisionLabel = appsv1.ControllerRevisionHashLabelKey

// A version is all that a pod is made from: the names of ControllerRevisions, the set's and its decorations'.
type version struct {
	revision    string
	decorations []string // sorted
}

func (v version) String() string {
	if len(v.decorations) == 0 {
		return v.revision
	}
	return v.revision + "+" + strings.Join(v.decorations, "+")
}

func (v version) is(other version) bool {
	return v.revision == other.revision && slices.Equal(v.decorations, other.decorations)
}

func versionOf(pod *corev1.Pod) version {
	v := version{revision: pod.Labels[revisionLabel]}
	for key, revision := range pod.Labels {
		if strings.HasPrefix(key, decorationPrefix) {
			v.decorations = append(v.decorations, revision)
		}
	}
	slices.Sort(v.decorations)
	return v
}

func (v version) stamp(pod *corev1.Pod) {
	maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return strings.HasPrefix(key, decorationPrefix) })
	pod.Labels[revisionLabel] = v.revision
	for _, revision := range v.decorations {
		pod.Labels[decorationPrefix+decorationOf(revision)] = revision
	}
}

// A blueprint is what a revision of the set holds.
type blueprint struct {
	Template corev1.PodTemplateSpec `json:"template"`
	Claims   []claimTemplate        `json:"volumeClaimTemplates"`
}

// blueprintOf keeps of the templates' metadata only what reaches the objects.
func blueprintOf(spec *v1alpha1.CollaSetSpec) *blueprint {
	kept := func(m metav1.ObjectMeta, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: m.Labels, Annotations: m.Annotations, Finalizers: m.Finalizers}
	}
	b := &blueprint{Template: corev1.PodTemplateSpec{ObjectMeta: kept(spec.Template.ObjectMeta, ""), Spec: spec.Template.Spec}}
	for _, claim := range spec.VolumeClaimTemplates {
		b.Claims = append(b.Claims, claimTemplate{ObjectMeta: kept(claim.ObjectMeta, claim.Name), Spec: claim.Spec})
	}
	return b.hashed()
}

func decodeBlueprint(data []byte) (*blueprint, error) {
	var patch struct {
		Spec blueprint `json:"spec"`
	}
	err := json.Unmarshal(data, &patch)
	return patch.Spec.hashed(), err
}

func (b *blueprint) hashed() *blueprint {
	for i := range b.Claims {
		b.Claims[i].Hash = claimHash(b.Claims[i].Spec)
	}
	return b
}

func (c *collaSet) readHistory() error {
	wanted := blueprintOf(&c.Spec)
	data, err := history.SpecData(&wanted.Template, map[string]any{"volumeClaimTemplates": wanted.Claims})
	if err != nil {
		return err
	}
	c.history, err = history.Load(c.ctx, c.view, history.Wanted{
		Owner: c.CollaSet, Selector: c.ownLabel(), Data: data, Collisions: c.Status.CollisionCount,
		Equivalent: func(data []byte) bool {
			stored, err := decodeBlueprint(data)
			return err == nil && equality.Semantic.DeepEqual(stored, wanted)
		},
		Name: history.NameAfter(c.Name, data, func(hash string) map[string]string {
			return labels.Merge(c.Spec.Selector.MatchLabels, labels.Set{v1alpha1.CollaSetKey: c.Name, "controller.kubernetes.io/hash": hash})
		}),
	})
	if err == nil {
		c.updated, c.blueprints[c.history.Update.Name] = c.history.Update.Name, wanted
	}
	return err
}

func (c *collaSet) ownLabel() labels.Selector {
	return labels.SelectorFromValidatedSet(labels.Set{v1alpha1.CollaSetKey: c.Name})
}

// blueprint returns nil for a revision that is gone or unreadable. An included pod's may be another set's.
func (c *collaSet) blueprint(name string) *blueprint {
	if _, known := c.blueprints[name]; !known && name != "" {
		c.blueprints[name] = nil
		if r := (&appsv1.ControllerRevision{}); c.get(name, r) {
			if b, err := decodeBlueprint(r.Data.Raw); err == nil && len(b.Template.Spec.Containers) > 0 {
				c.blueprints[name] = b
			}
		}
	}
	return c.blueprints[name]
}

// findCurrent falls back on the revision that most instances have, so that a lost status lifts no partition.
func (c *collaSet) findCurrent() {
	if c.current = c.Status.CurrentRevision; c.blueprint(c.current) != nil {
		return
	}
	counts := map[string]int{}
	for _, in := range c.instances {
		counts[in.from.revision]++
	}
	c.current = c.mostUsed(counts)
}

func (c *collaSet) mostUsed(counts map[string]int) string {
	most := c.updated
	for _, revision := range slices.Sorted(maps.Keys(counts)) {
		if counts[revision] >= counts[most] && c.blueprint(revision) != nil {
			most = revision
		}
	}
	return most
}

func (c *collaSet) trim() []formation.Resource {
	return c.history.Trim(int(ptr.Deref(c.Spec.HistoryLimit, 20)), func(r *appsv1.ControllerRevision) bool {
		return r.Name == c.current || slices.ContainsFunc(c.instances, func(in *instance) bool { return in.from.revision == r.Name || in.goal.revision == r.Name })
	})
}

// load reads a version's revisions, once.
func (c *collaSet) load(v version) (b *blueprint, overlays []*overlay) {
	for _, revision := range v.decorations {
		overlays = append(overlays, c.overlay(revision))
	}
	return c.blueprint(v.revision), overlays
}

// template returns a version's decorated pod template, or nil if one of its revisions is gone.
func (c *collaSet) template(v version) *corev1.PodTemplateSpec {
	b, overlays := c.load(v)
	if b == nil || slices.Contains(overlays, nil) {
		return nil
	}
	return decorate(&b.Template, overlays, c.selector)
}

func (c *collaSet) newPod(in *instance) (*corev1.Pod, error) {
	template := c.template(in.next())
	if template == nil {
		return nil, fmt.Errorf("a ControllerRevision of %s is gone", in.next())
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	if c.Spec.NamingStrategy.PodNamingSuffixPolicy == v1alpha1.NamingPersistentSequence {
		pod.Name = c.Name + "-" + in.key
		pod.Spec.Hostname = pod.Name
	} else {
		pod.GenerateName = c.Name + "-"
	}
	if !gated(pod) {
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: lifecycle.Gate})
	}
	for _, claim := range in.claims {
		pod.Spec.Volumes = overwrite(pod.Spec.Volumes, volumeName, corev1.Volume{Name: claim.Labels[templateLabel], VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	in.next().stamp(pod)
	c.identifyAs(in, pod)
	return pod, nil
}

// identifyAs gives a pod its instance's labels. The annotation lets the ID be put back when
// its label is changed, which would otherwise give the ID's claims a second pod.
func (c *collaSet) identifyAs(in *instance, pod *corev1.Pod) {
	pod.Labels[v1alpha1.CollaSetKey], pod.Labels[v1alpha1.InstanceIDKey], pod.Annotations[v1alpha1.InstanceIDKey] = c.Name, in.key, in.key
	if !in.leaving() {
		put(pod.Labels, surgeLabel, when(in.Role != v1alpha1.InstanceReplica, "true"))
		put(pod.Labels, replacesLabel, when(in.Replaces != nil, strconv.Itoa(int(ptr.Deref(in.Replaces, 0)))))
	}
}
