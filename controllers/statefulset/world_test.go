package statefulset_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

const builtIn = "statefulset-controller"

var (
	gates = []string{"MaxUnavailableStatefulSet=true"} // off by default before 1.37

	theirCluster = formationtest.Shared(formationtest.Options{FeatureGates: gates})
	ourCluster   = formationtest.Shared(formationtest.Options{FeatureGates: gates, DisableControllers: []string{builtIn}})
)

func TestMain(m *testing.M) {
	// The tests mostly wait for the control planes, so more run at once than there are cores.
	utilruntime.Must(flag.Set("test.parallel", "6"))
	klog.SetLogger(klog.Logger{})
	m.Run()
}

// A site is one namespace of one cluster, for the set "web".
type site struct {
	*testing.T
	client.WithWatch
	cluster *formationtest.Cluster
	ns      string
	journal *journal

	tap  *formationtest.Tap // of our controller
	stop func()
}

func newSite(t *testing.T, cluster *formationtest.Cluster) *site {
	s := &site{T: t, WithWatch: cluster.Client(), cluster: cluster, ns: cluster.Namespace(t), stop: func() {}}
	s.journal = record(s)
	return s
}

// start starts our controller afresh, with only the permissions that it asks for.
func (s *site) start() {
	s.stop()
	s.tap = formationtest.NewTap(s.cluster.ConfigFor(s.T, statefulset.Definition()))
	s.stop = s.cluster.Run(s.T, s.tap.Config(), statefulset.Definition(), formation.Options{Namespace: s.ns})
}

// A world does everything at each of its sites. With two, it requires them to agree.
type world struct {
	*testing.T
	ours  *site
	sites []*site
	// overlook removes an intended difference from a site's state.
	overlook func(*state)
}

// alone returns a world with only our controller.
func alone(t *testing.T) *world {
	t.Parallel()
	ours := newSite(t, ourCluster(t))
	ours.start()
	return &world{T: t, ours: ours, sites: []*site{ours}}
}

// beside returns a world with our controller in one cluster and the built-in one in another.
func beside(t *testing.T) *world {
	w := alone(t)
	w.sites = append(w.sites, newSite(t, theirCluster(t)))
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func pod(name string) *corev1.Pod { return &corev1.Pod{ObjectMeta: named(name)} }

func claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

func web(replicas int32, options ...func(*appsv1.StatefulSet)) *appsv1.StatefulSet {
	labels := map[string]string{"app": "web"}
	set := &appsv1.StatefulSet{ObjectMeta: named("web"), Spec: appsv1.StatefulSetSpec{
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

func at[T client.Object](s *site, obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	copied.SetNamespace(s.ns)
	return copied
}

func get[T client.Object](s *site, obj T) T {
	s.Helper()
	live := at(s, obj)
	must(s.T, s.Get(s.Context(), client.ObjectKeyFromObject(live), live))
	return live
}

func (s *site) set() *appsv1.StatefulSet {
	s.Helper()
	return get(s, &appsv1.StatefulSet{ObjectMeta: named("web")})
}

func (w *world) create(obj client.Object) {
	w.Helper()
	for _, s := range w.sites {
		must(w.T, s.Create(w.Context(), at(s, obj)))
	}
}

func (w *world) delete(obj client.Object, opts ...client.DeleteOption) {
	w.Helper()
	for _, s := range w.sites {
		must(w.T, s.Delete(w.Context(), at(s, obj), opts...))
	}
}

func (w *world) patch(obj client.Object, format string, args ...any) {
	w.Helper()
	for _, s := range w.sites {
		must(w.T, s.Patch(w.Context(), at(s, obj), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
	}
}

func (w *world) patchStatus(obj client.Object, status string) {
	w.Helper()
	for _, s := range w.sites {
		must(w.T, s.Status().Patch(w.Context(), at(s, obj), client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":`+status+`}`))))
	}
}

// spec changes the set's spec.
func (w *world) spec(format string, args ...any) {
	w.Helper()
	w.patch(web(0), `{"spec":{`+format+`}}`, args...)
}

func (w *world) image(image string) {
	w.Helper()
	w.spec(`"template":{"spec":{"containers":[{"name":"app","image":%q}]}}`, image)
}

// script has the kubelet treat in some way the pods that have one of the names, or of the images.
func (w *world) script(behavior formationtest.Behavior, names ...string) (remove func()) {
	var removes []func()
	for _, s := range w.sites {
		removes = append(removes, s.cluster.Kubelet().Script(func(pod *corev1.Pod) (formationtest.Behavior, bool) {
			return behavior, pod.Namespace == s.ns && (slices.Contains(names, pod.Name) || slices.Contains(names, pod.Spec.Containers[0].Image))
		}))
	}
	remove = func() {
		for _, remove := range removes {
			remove()
		}
	}
	w.Cleanup(remove)
	return remove
}

func (w *world) unready(names ...string) (remove func()) {
	return w.script(formationtest.Behavior{Fault: formationtest.NeverReady}, names...)
}

// await waits until the check passes at every site, and the sites are in the same state.
func (w *world) await(check func(state) error) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		var states []state
		for _, s := range w.sites {
			state := s.state()
			if err := check(state); err != nil && s == w.ours {
				return fmt.Errorf("ours: %w", err)
			} else if err != nil {
				return fmt.Errorf("built-in: %w", err)
			}
			if state.normalize(); w.overlook != nil {
				w.overlook(&state)
			}
			states = append(states, state)
		}
		if diff := cmp.Diff(states[len(states)-1], states[0]); diff != "" {
			return errors.New("-built-in +ours:\n" + diff)
		}
		return nil
	})
}

func differ(what, got, want string) error {
	if got != want {
		return fmt.Errorf("%s: got %q, want %q", what, got, want)
	}
	return nil
}

// pods waits for the pods, such as "0:v1 1:v2?", and for a status that counts them. A
// question mark means unready, and an exclamation mark terminating.
func (w *world) pods(want string) {
	w.Helper()
	w.await(func(s state) error { return errors.Join(differ("pods", s.describePods(), want), s.checkCounts()) })
}

// claims waits for the claims with their owners, such as "data-web-0:web data-web-1:".
func (w *world) claims(want string) {
	w.Helper()
	w.await(func(s state) error { return differ("claims", s.describeClaims(), want) })
}

// did checks what has been created (+), become ready (=) and been deleted (-) since the last call, in order.
func (w *world) did(want string) {
	w.Helper()
	w.checkJournals(want, func([]string) {})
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
	for _, s := range w.sites {
		got := s.journal.take()
		if arrange(got); !slices.Equal(got, wanted) {
			w.Fatalf("with our controller %t:\n got %s\nwant %s", s == w.ours, got, wanted)
		}
	}
}

// forget drops what the journals have so far.
func (w *world) forget() {
	for _, s := range w.sites {
		s.journal.take()
	}
}

// stuck waits for our condition.
func (w *world) stuck(reason string, parts ...string) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		conditions := w.ours.set().Status.Conditions
		if len(conditions) != 1 || conditions[0].Type != "Stuck" || conditions[0].Status != corev1.ConditionTrue || conditions[0].Reason != reason ||
			slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(conditions[0].Message, part) }) {
			return fmt.Errorf("want one condition with the reason %s and %q, got %+v", reason, parts, conditions)
		}
		return nil
	})
}

// requests returns those of our controller that keep selects, less events and watches.
func (s *site) requests(keep func(formationtest.Request) bool) (lines []string) {
	for _, r := range s.tap.Requests() {
		if r.Resource != "events" && r.Resource != "" && r.Verb != "watch" && keep(r) {
			lines = append(lines, strings.Replace(r.String(), s.ns+"/", "", 1))
		}
	}
	return lines
}

// pass returns once our controller has had a whole pass at what is there now.
func (w *world) pass() {
	w.Helper()
	for range 2 {
		w.spec(`"revisionHistoryLimit":%d`, *w.ours.set().Spec.RevisionHistoryLimit+1)
		formationtest.Eventually(w.T, func() error {
			set := w.ours.set()
			return differ("observedGeneration", fmt.Sprint(set.Status.ObservedGeneration), fmt.Sprint(set.Generation))
		})
	}
}
