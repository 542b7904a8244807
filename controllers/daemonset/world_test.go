package daemonset_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

const builtIn = "daemonset-controller"

var (
	theirCluster = harness.Shared(options())
	ourCluster   = harness.Shared(options(builtIn))
)

func options(disabled ...string) formationtest.Options {
	return formationtest.Options{AddToScheme: v1alpha1.AddToScheme, CRDs: []fs.FS{v1alpha1.CRDs}, Nodes: 1, DisableControllers: disabled}
}

func TestMain(m *testing.M) { harness.Main(m) }

// A world is about the set "agent", of either kind. Tests share their clusters, so each has a
// pool of nodes of its own, which it knows by short names.
type world struct {
	*harness.World
	pool     string
	journals map[*harness.Site]*journal
}

func newWorld(t *testing.T, nodes string, ours *formationtest.Cluster, theirs ...*formationtest.Cluster) *world {
	w := &world{World: harness.NewWorld(t, ours, theirs...), journals: map[*harness.Site]*journal{}}
	w.PodNames = func(pod *corev1.Pod) []string { return []string{nodeOf(pod), imageOf(pod), nameOf(pod)} }
	w.pool = "pool" + w.Ours.Namespace[strings.LastIndex(w.Ours.Namespace, "-")+1:]
	for _, s := range w.Sites {
		w.journals[s] = &journal{Journal: harness.Record(s, &corev1.PodList{})}
		t.Cleanup(func() {
			expect.NoError(t, s.DeleteAllOf(context.Background(), &corev1.Node{}, client.MatchingLabels{"pool": w.pool}))
		})
	}
	w.addNodes(nodes)
	return w
}

func (w *world) node(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: harness.Named(w.pool + "-" + name)}
}

// short undoes the pool's part in the name of a node.
func short(node string) string { return node[strings.IndexByte(node, '-')+1:] }

func (w *world) eachNode(names string, do func(kubelet *formationtest.Kubelet, name string) error) {
	w.Helper()
	for _, s := range w.Sites {
		for name := range strings.FieldsSeq(names) {
			expect.NoError(w, do(s.Cluster.Kubelet(), w.node(name).Name))
		}
	}
}

func (w *world) addNodes(names string) {
	w.Helper()
	w.eachNode(names, func(k *formationtest.Kubelet, name string) error {
		return k.AddNode(w.Context(), name, map[string]string{"pool": w.pool})
	})
}

func (w *world) kill(names string) {
	w.Helper()
	w.eachNode(names, func(k *formationtest.Kubelet, name string) error { return k.KillNode(w.Context(), name) })
}

func (w *world) revive(names string) {
	w.Helper()
	w.eachNode(names, func(k *formationtest.Kubelet, name string) error { return k.ReviveNode(w.Context(), name) })
}

// label sets a label on nodes, or with an empty value removes it.
func (w *world) label(names, key, value string) {
	w.Helper()
	for name := range strings.FieldsSeq(names) {
		w.Patch(w.node(name), `{"metadata":{"labels":{%q:%s}}}`, key, orNull(value))
	}
}

func orNull(value string) string {
	if value == "" {
		return "null"
	}
	return fmt.Sprintf("%q", value)
}

// taint leaves nodes with the one taint "special", or with none if the effect is empty.
func (w *world) taint(names string, effect corev1.TaintEffect) {
	w.Helper()
	taints := fmt.Sprintf(`[{"key":"special","effect":%q}]`, effect)
	if effect == "" {
		taints = "null"
	}
	for name := range strings.FieldsSeq(names) {
		w.Patch(w.node(name), `{"spec":{"taints":%s}}`, taints)
	}
}

func (w *world) template() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "agent"}, Annotations: map[string]string{"escaped": "<a> & é"}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			NodeSelector:                 map[string]string{"pool": w.pool},
			Containers:                   []corev1.Container{{Name: "app", Image: "v1"}},
		},
	}
}

// withPod does something at each site to its pod, such as "a:v1", whose real names differ.
func (w *world) withPod(name string, do func(*harness.World, *corev1.Pod)) {
	w.Helper()
	for _, s := range w.Sites {
		pods := harness.List(s, &corev1.PodList{}).Items
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return nameOf(&pod) == name })
		if i < 0 {
			w.Fatalf("%s: there is no pod %s", w.Whose(s), name)
		}
		do(w.Only(s), &pods[i])
	}
}

func (w *world) deletePod(name string) {
	w.Helper()
	w.withPod(name, func(w *harness.World, pod *corev1.Pod) { w.Delete(pod) })
}

func (w *world) endPod(name string, phase corev1.PodPhase) {
	w.Helper()
	w.withPod(name, func(w *harness.World, pod *corev1.Pod) { w.PatchStatus(pod, `{"phase":%q}`, phase) })
}

// await waits until the check passes at every site, and the sites are in the same state.
func (w *world) await(check func(state) error) {
	w.Helper()
	harness.Await(w.World, stateAt, check, (*state).normalize)
}

// pods waits for the pods, such as "a:v1 b:v2?", and until the DaemonSet's controller has seen its spec.
// A question mark means unready, and an exclamation mark terminating.
func (w *world) pods(want string) {
	w.Helper()
	w.await(func(s state) error {
		err := harness.Differ("pods", describe(s.Pods), want)
		for i := range s.Sets {
			err = errors.Join(err, harness.Differ("observedGeneration", fmt.Sprint(s.Sets[i].Status.ObservedGeneration), fmt.Sprint(s.Sets[i].Generation)))
		}
		return err
	})
}

// history waits for the revisions' images by number, such as "2:v2 3:v1".
func (w *world) history(want string) {
	w.Helper()
	w.await(func(s state) error {
		var got []string
		for i := range s.Revisions {
			got = append(got, fmt.Sprint(s.Revisions[i].Revision, ":", imageIn(&s.Revisions[i])))
		}
		slices.Sort(got)
		return harness.Differ("revisions", strings.Join(got, " "), want)
	})
}

func imageIn(r *appsv1.ControllerRevision) string {
	_, image, _ := strings.Cut(string(r.Data.Raw), `"image":"`)
	image, _, _ = strings.Cut(image, `"`)
	return image
}

// did checks what has been created (+) and deleted (-) since the last call, in any order.
func (w *world) did(want string) {
	w.Helper()
	for _, s := range w.Sites {
		expect.Equal(w, w.Whose(s), slices.Sorted(slices.Values(w.journals[s].take().moves)), slices.Sorted(strings.FieldsSeq(want)))
	}
}

// kept checks the fewest nodes that have had a ready pod, and the most pods there have been, since the last call.
func (w *world) kept(fewestServed, mostPods int) {
	w.Helper()
	for _, s := range w.Sites {
		got := w.journals[s].take()
		expect.Equal(w, w.Whose(s)+": the fewest nodes served, and the most pods", [2]int{got.fewestServed, got.mostPods}, [2]int{fewestServed, mostPods})
	}
}

// forget drops what the journals have so far.
func (w *world) forget() {
	for _, s := range w.Sites {
		w.journals[s].take()
	}
}
