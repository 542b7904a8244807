package statefulset_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

const builtIn = "statefulset-controller"

var (
	gates = []string{"MaxUnavailableStatefulSet=true"} // off by default before 1.37

	theirCluster = harness.Shared(formationtest.Options{FeatureGates: gates})
	ourCluster   = harness.Shared(formationtest.Options{FeatureGates: gates, DisableControllers: []string{builtIn}})
)

func TestMain(m *testing.M) { harness.Main(m) }

// A world is about the set "web".
type world struct {
	*harness.World
	journals map[*harness.Site]*journal
	// overlook removes an intended difference from a site's state.
	overlook func(*state)
}

func newWorld(t *testing.T, ours *formationtest.Cluster, theirs ...*formationtest.Cluster) *world {
	w := &world{World: harness.NewWorld(t, ours, theirs...), journals: map[*harness.Site]*journal{}}
	w.Controllers = []formation.Controller{statefulset.Definition()}
	w.PodNames = func(pod *corev1.Pod) []string { return []string{pod.Name, pod.Spec.Containers[0].Image} }
	for _, s := range w.Sites {
		w.journals[s] = &journal{Journal: harness.Record(s, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, &appsv1.StatefulSetList{})}
	}
	return w
}

// alone returns a world with only our controller.
func alone(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, ourCluster(t))
	w.Restart()
	return w
}

// beside returns a world with our controller in one cluster and the built-in one in another.
func beside(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, ourCluster(t), theirCluster(t))
	w.Restart()
	return w
}

func pod(name string) *corev1.Pod { return &corev1.Pod{ObjectMeta: harness.Named(name)} }

func claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: harness.Named(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

func web(replicas int32, options ...func(*appsv1.StatefulSet)) *appsv1.StatefulSet {
	labels := map[string]string{"app": "web"}
	set := &appsv1.StatefulSet{ObjectMeta: harness.Named("web"), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, ServiceName: "peers", Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{"escaped": "<a> & é"}},
			Spec: corev1.PodSpec{
				AutomountServiceAccountToken: new(false),
				Containers:                   []corev1.Container{{Name: "app", Image: "v1"}},
			},
		},
	}}
	for _, option := range options {
		option(set)
	}
	return set
}

func parallel(set *appsv1.StatefulSet) { set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }

func withClaim(set *appsv1.StatefulSet) {
	set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, *claim("data"))
}

func retention(whenDeleted, whenScaled appsv1.PersistentVolumeClaimRetentionPolicyType) func(*appsv1.StatefulSet) {
	return func(set *appsv1.StatefulSet) {
		withClaim(set)
		set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: whenDeleted, WhenScaled: whenScaled}
	}
}

// set returns ours.
func (w *world) set() *appsv1.StatefulSet {
	w.Helper()
	return harness.Get(w.Ours, &appsv1.StatefulSet{ObjectMeta: harness.Named("web")})
}

// spec changes the set's spec.
func (w *world) spec(format string, args ...any) {
	w.Helper()
	w.Patch(web(0), `{"spec":{`+format+`}}`, args...)
}

func (w *world) image(image string) {
	w.Helper()
	w.spec(`"template":{"spec":{"containers":[{"name":"app","image":%q}]}}`, image)
}

// await waits until the check passes at every site, and the sites are in the same state.
func (w *world) await(check func(state) error) {
	w.Helper()
	harness.Await(w.World, stateAt, check, func(s *state) {
		if s.normalize(); w.overlook != nil {
			w.overlook(s)
		}
	})
}

// pods waits for the pods, such as "0:v1 1:v2?", and for a status that counts them. A
// question mark means unready, and an exclamation mark terminating.
func (w *world) pods(want string) {
	w.Helper()
	w.await(func(s state) error {
		return errors.Join(harness.Differ("pods", s.describePods(), want), s.checkCounts())
	})
}

// claims waits for the claims with their owners, such as "data-web-0:web data-web-1:".
func (w *world) claims(want string) {
	w.Helper()
	w.await(func(s state) error { return harness.Differ("claims", s.describeClaims(), want) })
}

// did checks what has been created (+), become ready (=) and been deleted (-) since the last call, in order.
// One group may stand in braces: it is sent at once, and lands in any order.
func (w *world) did(want string) {
	w.Helper()
	before, rest, _ := strings.Cut(want, "{")
	group, after, _ := strings.Cut(rest, "}")
	from, to := len(strings.Fields(before)), len(strings.Fields(before+group))
	w.checkJournals(before+group+after, func(moves []string) {
		if to <= len(moves) {
			slices.Sort(moves[from:to])
		}
	})
}

// didInAnyOrder is did for what happens in parallel.
func (w *world) didInAnyOrder(want string) {
	w.Helper()
	w.checkJournals(want, slices.Sort)
}

func (w *world) checkJournals(want string, arrange func([]string)) {
	w.Helper()
	wanted := strings.Fields(want)
	arrange(wanted)
	for _, s := range w.Sites {
		got := w.journals[s].take()
		if arrange(got); !slices.Equal(got, wanted) {
			w.Fatalf("%s:\n got %s\nwant %s", w.Whose(s), got, wanted)
		}
	}
}

// forget drops what the journals have so far.
func (w *world) forget() {
	for _, s := range w.Sites {
		w.journals[s].take()
	}
}

// stuck waits for our condition.
func (w *world) stuck(reason string, parts ...string) {
	w.Helper()
	w.Eventually(func() error {
		conditions := w.set().Status.Conditions
		if len(conditions) != 1 || conditions[0].Type != "Stuck" || conditions[0].Status != corev1.ConditionTrue || conditions[0].Reason != reason ||
			!harness.ContainsAll(conditions[0].Message, parts...) {
			return fmt.Errorf("want one condition with the reason %s and %q, got %+v", reason, parts, conditions)
		}
		return nil
	})
}

// ourEvent waits for an event on our set, from the source that the built-in controller has too.
func (w *world) ourEvent(eventType, reason string, parts ...string) {
	w.Helper()
	w.EventAt(w.Ours, client.MatchingFields{"metadata.namespace": w.Ours.Namespace, "source": builtIn, "involvedObject.kind": "StatefulSet"}, eventType, reason, parts...)
}

// pass returns once our controller has had a whole pass at what is there now.
func (w *world) pass() {
	w.Helper()
	for range 2 {
		w.spec(`"revisionHistoryLimit":%d`, *w.set().Spec.RevisionHistoryLimit+1)
		w.Eventually(func() error {
			set := w.set()
			return harness.Differ("observedGeneration", fmt.Sprint(set.Status.ObservedGeneration), fmt.Sprint(set.Generation))
		})
	}
}
