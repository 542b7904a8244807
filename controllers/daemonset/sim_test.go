package daemonset_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
)

var offlineAPI = sync.OnceValues(func() (*offline.API, error) { return offline.NewAPI(v1alpha1.AddToScheme, nil) })

// A sim takes an ExtendedDaemonSet through its life with no cluster, by carrying out its
// plans. Time passes only when the test says so.
type sim struct {
	expect.T
	now       time.Time
	set       *v1alpha1.ExtendedDaemonSet
	nodes     []*corev1.Node
	pods      []*corev1.Pod
	revisions []*appsv1.ControllerRevision
	others    []client.Object
	made      int
}

// newSim has settled at the image v1. The strategy is JSON.
func newSim(t expect.T, nodes, strategy string) *sim {
	s := &sim{T: t, now: offline.Now(), set: &v1alpha1.ExtendedDaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent", UID: "agent", Annotations: map[string]string{}},
		Spec:       v1alpha1.ExtendedDaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "v1"}}}}},
	}}
	s.spec(`{"strategy":%s}`, strategy)
	for name := range strings.FieldsSeq(nodes) {
		s.nodes = append(s.nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}})
	}
	s.settle()
	s.wait(time.Hour)
	return s
}

// spec merges JSON into the set's spec.
func (s *sim) spec(format string, args ...any) {
	s.Helper()
	expect.NoError(s, json.Unmarshal(fmt.Appendf(nil, format, args...), &s.set.Spec))
}

func (s *sim) image(image string) { s.set.Spec.Template.Spec.Containers[0].Image = image }

// release sets an image, and lets the controller and the kubelets do all that they can.
func (s *sim) release(image string) {
	s.image(image)
	s.settle()
}

func (s *sim) wait(d time.Duration) { s.now = s.now.Add(d) }

// command annotates the set as formation canary does.
func (s *sim) command(key string) { s.set.Annotations[key] = s.set.Status.Canary.Revision }

func (s *sim) node(name string) *corev1.Node {
	if i := slices.IndexFunc(s.nodes, func(n *corev1.Node) bool { return n.Name == name }); i >= 0 {
		return s.nodes[i]
	}
	return nil
}

// pod returns one such as "a:v2".
func (s *sim) pod(name string) *corev1.Pod {
	s.Helper()
	i := slices.IndexFunc(s.pods, func(pod *corev1.Pod) bool { return nameOf(pod) == name })
	if i < 0 {
		s.Fatalf("there is no pod %s among %s", name, s.describe())
	}
	return s.pods[i]
}

func (s *sim) describe() string {
	var pods []corev1.Pod
	for _, pod := range s.pods {
		pods = append(pods, *pod)
	}
	return describe(pods)
}

func (s *sim) setReady(pod *corev1.Pod, ready bool) {
	if serves(pod) != ready {
		state := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: state, LastTransitionTime: metav1.NewTime(s.now)}}
	}
}

// restarted gives a pod a container that has just ended for the nth time, and runs again.
func (s *sim) restarted(name string, n int32, reason string) {
	s.pod(name).Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", RestartCount: n, LastTerminationState: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{Reason: reason, FinishedAt: metav1.NewTime(s.now)},
	}}}
}

func (s *sim) waits(name, reason string) {
	s.setReady(s.pod(name), false)
	s.pod(name).Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
}

func (s *sim) kill(node string) {
	s.node(node).Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(s.now)}}
	for _, pod := range s.pods {
		if nodeOf(pod) == node {
			s.setReady(pod, false)
		}
	}
}

// sicken has a node's kubelet report trouble. Its pods go on as they are.
func (s *sim) sicken(node string) {
	s.node(node).Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(s.now)}}
}

func (s *sim) alive(node string) bool {
	return s.node(node) != nil && !slices.ContainsFunc(s.node(node).Status.Conditions, func(c corev1.NodeCondition) bool { return c.Status == corev1.ConditionUnknown })
}

// kubelet removes a node's deleted pods and starts its new ones. An image that starts with "bad" is never ready.
func (s *sim) kubelet(node string) (changed bool) {
	if s.node(node) != nil && !s.alive(node) {
		return false
	}
	s.pods = slices.DeleteFunc(s.pods, func(pod *corev1.Pod) bool {
		leaves, starts := pod.DeletionTimestamp != nil, pod.Status.Phase == "" && s.alive(node)
		if nodeOf(pod) != node || !leaves && !starts {
			return false
		}
		pod.Spec.NodeName, pod.Status.Phase, pod.Status.StartTime = node, corev1.PodRunning, new(metav1.NewTime(s.now))
		s.setReady(pod, !strings.HasPrefix(imageOf(pod), "bad"))
		changed = true
		return leaves
	})
	return changed
}

func (s *sim) kubelets() (changed bool) {
	for _, pod := range slices.Clone(s.pods) {
		changed = s.kubelet(nodeOf(pod)) || changed
	}
	return changed
}

func (s *sim) settle() {
	s.Helper()
	for range 100 {
		if _, wrote := s.pass(); !s.kubelets() && !wrote {
			return
		}
	}
	s.Fatalf("it does not settle: %s", s.describe())
}

// pass makes a plan, and carries it out.
func (s *sim) pass() (plan formation.Plan, wrote bool) {
	s.Helper()
	api, err := offlineAPI()
	expect.NoError(s, err)
	var documents []input.Document
	for _, obj := range slices.Concat(objects(s.nodes), objects(s.pods), objects(s.revisions), s.others, []client.Object{s.set}) {
		u := &unstructured.Unstructured{Object: s.tree(obj)}
		kind, err := apiutil.GVKForObject(obj, api.Scheme)
		expect.NoError(s, err)
		u.SetGroupVersionKind(kind)
		documents = append(documents, input.Document{Object: u})
	}
	plan, err = api.Plan(context.Background(), s.now, daemonset.Extended(), s.set, documents)
	expect.NoError(s, err)
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step formation.PlannedStep) bool { return step.Kind.Kind == "PodTemplate" })
	for _, step := range plan.Steps {
		for _, step := range append(step.Members, step) {
			if !step.Done {
				continue
			}
			switch wrote = true; step.Kind.Kind {
			case "Pod":
				s.pods = carryOut(s, s.pods, step)
			case "ControllerRevision":
				s.revisions = slices.DeleteFunc(carryOut(s, s.revisions, step), func(r *appsv1.ControllerRevision) bool { return r.DeletionTimestamp != nil })
			default:
				s.set = carryOut(s, []*v1alpha1.ExtendedDaemonSet{s.set}, step)[0]
				metav1.SetMetaDataAnnotation(&s.set.ObjectMeta, "kept", "so that there is a map")
			}
		}
	}
	return plan, wrote
}

func objects[T client.Object](typed []T) (all []client.Object) {
	for _, obj := range typed {
		all = append(all, obj)
	}
	return all
}

func (s *sim) tree(obj client.Object) manifest.Object {
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	expect.NoError(s, err)
	return tree
}

func carryOut[T any, P interface {
	*T
	client.Object
}](s *sim, all []P, step formation.PlannedStep) []P {
	next, i := P(new(T)), slices.IndexFunc(all, func(obj P) bool { return obj.GetName() == step.Name })
	switch step.Action {
	case formation.ActionCreate:
		expect.NoError(s, runtime.DefaultUnstructuredConverter.FromUnstructured(step.Wanted.Object, next))
		if s.made++; next.GetGenerateName() != "" {
			next.SetName(fmt.Sprint(strings.NewReplacer("<", "", ">", "").Replace(step.Name), "-", s.made))
		}
		next.SetUID(types.UID(next.GetName()))
		next.SetCreationTimestamp(metav1.NewTime(s.now))
		next.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s.set, v1alpha1.GroupVersion.WithKind("ExtendedDaemonSet"))})
		return append(all, next)
	case formation.ActionDelete, formation.ActionReplace:
		all[i].SetDeletionTimestamp(new(metav1.NewTime(s.now.Add(30 * time.Second))))
		return all
	default:
	}
	tree := s.tree(all[i])
	for _, change := range step.Changes {
		path, err := manifest.ParsePath(change.Path)
		expect.NoError(s, err)
		var value any
		if change.To != "" {
			expect.NoError(s, json.Unmarshal([]byte(change.To), &value))
		}
		tree.Set(path, value)
	}
	expect.NoError(s, runtime.DefaultUnstructuredConverter.FromUnstructured(tree, next))
	all[i] = next
	return all
}
