package persistentvolume_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

const builtIn = "persistentvolume-binder-controller"

var (
	theirCluster = formationtest.Shared(formationtest.Options{})
	ourCluster   = formationtest.Shared(formationtest.Options{DisableControllers: []string{builtIn}})
	worlds       atomic.Int32
)

func TestMain(m *testing.M) {
	// The tests mostly wait for the control planes, so more run at once than there are cores.
	utilruntime.Must(flag.Set("test.parallel", "6"))
	klog.SetLogger(klog.Logger{})
	m.Run()
}

// A site is one namespace of one cluster.
type site struct {
	client.Client
	cluster *formationtest.Cluster
	ns      string
	helpers string // the namespace of our helper pods
}

// A world does everything at each of its sites, and requires them to agree. Its volumes and
// classes have its ID before their names, and all its objects have it as a label.
type world struct {
	*testing.T
	id    string
	ours  *site
	sites []*site

	options formation.Options
	taps    []*formationtest.Tap // of our controllers
	stops   []func()
}

func newWorld(t *testing.T, clusters ...*formationtest.Cluster) *world {
	w := &world{T: t, id: fmt.Sprint("w", worlds.Add(1))}
	for _, cluster := range clusters {
		w.sites = append(w.sites, &site{cluster.Client(), cluster, cluster.Namespace(t), cluster.Namespace(t)})
	}
	w.ours, w.options.Selector = w.sites[0], labels.SelectorFromSet(labels.Set{"world": w.id})
	return w
}

// alone returns a world with only our binder.
func alone(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, ourCluster(t))
	w.startBinder()
	return w
}

// beside returns a world with our binder in one cluster and the built-in one in another.
func beside(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, ourCluster(t), theirCluster(t))
	w.startBinder()
	return w
}

// start starts controllers, each with only the permissions that it asks for.
func (w *world) start(controllers ...formation.Controller) {
	for _, c := range controllers {
		tap := formationtest.NewTap(w.ours.cluster.ConfigFor(w.T, c))
		w.taps, w.stops = append(w.taps, tap), append(w.stops, w.ours.cluster.Run(w.T, tap.Config(), c, w.options))
	}
}

// startBinder leaves the tap of the claims' controller first, and that of the volumes' second.
func (w *world) startBinder() {
	binder := persistentvolume.Binder{Helpers: persistentvolume.Helpers{Namespace: w.ours.helpers}}
	w.start(binder.Claims(), binder.Volumes())
}

func (w *world) stop() {
	for _, stop := range w.stops {
		stop()
	}
	w.taps, w.stops = nil, nil
}

// requests returns those of our controllers that keep selects, less events and watches.
func (w *world) requests(keep func(formationtest.Request) bool) (lines []string) {
	for _, tap := range w.taps {
		for _, r := range tap.Requests() {
			if r.Resource != "events" && r.Resource != "" && r.Verb != "watch" && keep(r) {
				lines = append(lines, strings.NewReplacer(w.ours.ns+"/", "", w.id+"-", "").Replace(r.String()))
			}
		}
	}
	return lines
}

func (w *world) resetTaps() {
	for _, tap := range w.taps {
		tap.Reset()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

type (
	pv  = corev1.PersistentVolume
	pvc = corev1.PersistentVolumeClaim
)

func with[T any](obj *T, options []func(*T)) *T {
	for _, option := range options {
		option(obj)
	}
	return obj
}

var readWriteOnce = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}

func size(text string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(text)}
}

// volume and claim are of the world's class, which need not exist.
func (w *world) volume(name, capacity string, options ...func(*pv)) *pv {
	return with(&pv{ObjectMeta: metav1.ObjectMeta{Name: w.id + "-" + name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: w.id, AccessModes: readWriteOnce, Capacity: size(capacity),
		PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "127.0.0.1", Path: "/" + name}},
	}}, options)
}

func (w *world) claim(name, request string, options ...func(*pvc)) *pvc {
	return with(&pvc{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(w.id), AccessModes: readWriteOnce, Resources: corev1.VolumeResourceRequirements{Requests: size(request)},
	}}, options)
}

func (w *world) class(provisioner string, mode storagev1.VolumeBindingMode) *storagev1.StorageClass {
	return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: w.id}, Provisioner: provisioner, VolumeBindingMode: &mode}
}

func user(name, claim, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app", Image: "app"}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}},
	}}
	if node != "" {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	}
	return pod
}

func reservedFor(claim string) func(*pv) {
	return func(v *pv) { v.Spec.ClaimRef = &corev1.ObjectReference{Name: claim} }
}

func policy(p corev1.PersistentVolumeReclaimPolicy) func(*pv) {
	return func(v *pv) { v.Spec.PersistentVolumeReclaimPolicy = p }
}

func onNode(node string) func(*pv) {
	return func(v *pv) {
		v.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/srv/" + v.Name}}
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: []string{node}}},
		}}}}
	}
}

func (w *world) naming(volume string) func(*pvc) {
	return func(c *pvc) { c.Spec.VolumeName = w.id + "-" + volume }
}

// at returns a copy of obj for the site.
func at[T client.Object](w *world, s *site, obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	set := labels.Set{"world": w.id}
	maps.Copy(set, obj.GetLabels())
	copied.SetLabels(set)
	if namespaced, _ := s.IsObjectNamespaced(obj); namespaced && copied.GetNamespace() == "" {
		copied.SetNamespace(s.ns)
	}
	if volume, ok := any(copied).(*pv); ok && volume.Spec.ClaimRef != nil {
		volume.Spec.ClaimRef.Namespace = s.ns
	}
	return copied
}

func get[T client.Object](w *world, obj T) T {
	w.Helper()
	live := at(w, w.ours, obj)
	must(w.T, w.ours.Get(w.Context(), client.ObjectKeyFromObject(live), live))
	return live
}

func (w *world) create(objs ...client.Object) {
	w.Helper()
	for _, obj := range objs {
		for _, s := range w.sites {
			must(w.T, s.Create(w.Context(), at(w, s, obj)))
		}
	}
}

func (w *world) delete(objs ...client.Object) {
	w.Helper()
	for _, obj := range objs {
		for _, s := range w.sites {
			must(w.T, s.Delete(w.Context(), at(w, s, obj)))
		}
	}
}

func (w *world) patch(obj client.Object, format string, args ...any) {
	w.Helper()
	for _, s := range w.sites {
		must(w.T, s.Patch(w.Context(), at(w, s, obj), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
	}
}

// state is a site's volumes and claims.
type state struct {
	Volumes []pv
	Claims  []pvc
}

func (w *world) state(s *site) state {
	var (
		volumes corev1.PersistentVolumeList
		claims  corev1.PersistentVolumeClaimList
	)
	must(w.T, errors.Join(s.List(w.Context(), &volumes), s.List(w.Context(), &claims, client.InNamespace(s.ns))))
	return state{slices.DeleteFunc(volumes.Items, func(v pv) bool {
		return v.Labels["world"] != w.id && (v.Spec.ClaimRef == nil || v.Spec.ClaimRef.Namespace != s.ns)
	}), claims.Items}
}

// normalize drops what differs between any two clusters. A provisioned volume is named for its claim.
func (s state) normalize(id string) state {
	names := map[string]string{}
	for i := range s.Volumes {
		v := &s.Volumes[i]
		if names[v.Name] = strings.TrimPrefix(v.Name, id+"-"); strings.HasPrefix(v.Name, "pvc-") && v.Spec.ClaimRef != nil {
			names[v.Name] = "for-" + v.Spec.ClaimRef.Name
		}
		slices.Sort(v.Finalizers)
		v.ObjectMeta = metav1.ObjectMeta{Name: names[v.Name], Annotations: v.Annotations, Finalizers: v.Finalizers}
		v.Status = corev1.PersistentVolumeStatus{Phase: v.Status.Phase} // the message is in our own words
		if ref := v.Spec.ClaimRef; ref != nil {
			ref.Namespace, ref.ResourceVersion, ref.UID = "", "", types.UID(fmt.Sprint(ref.UID != ""))
		}
	}
	slices.SortFunc(s.Volumes, func(a, b pv) int { return strings.Compare(a.Name, b.Name) })
	for i := range s.Claims {
		c := &s.Claims[i]
		c.ObjectMeta = metav1.ObjectMeta{Name: c.Name, Annotations: c.Annotations, Finalizers: c.Finalizers}
		if name, ok := names[c.Spec.VolumeName]; ok {
			c.Spec.VolumeName = name
		}
		c.Spec.VolumeName, c.Status.Conditions = strings.TrimPrefix(c.Spec.VolumeName, id+"-"), nil
	}
	return s
}

// String gives each volume and then each claim as "name:phase>other". A question mark is a claimRef with no UID.
func (s state) String() string {
	var words []string
	for _, v := range s.Volumes {
		word := v.Name + ":" + string(v.Status.Phase)
		if ref := v.Spec.ClaimRef; ref != nil {
			if word += ">" + ref.Name; ref.UID == "false" {
				word += "?"
			}
		}
		words = append(words, word)
	}
	words = append(words, "|")
	for _, c := range s.Claims {
		words = append(words, strings.TrimSuffix(c.Name+":"+string(c.Status.Phase)+">"+c.Spec.VolumeName, ">"))
	}
	return strings.Join(words, " ")
}

// await waits until every site is as described, and the sites have the same specs, annotations, finalizers and status.
func (w *world) await(want string) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		var states []state
		for _, s := range w.sites {
			state := w.state(s).normalize(w.id)
			if state.String() != want {
				return fmt.Errorf("at the first site %t:\n got %s\nwant %s", s == w.ours, state, want)
			}
			states = append(states, state)
		}
		if diff := cmp.Diff(states[len(states)-1], states[0], cmpopts.EquateEmpty()); diff != "" {
			return errors.New("-built-in +ours:\n" + diff)
		}
		return nil
	})
}

// event waits for an event of the reason on the object at every site. Ours must have the parts in its message.
func (w *world) event(obj client.Object, eventType, reason string, parts ...string) {
	w.Helper()
	for _, s := range w.sites {
		formationtest.Eventually(w.T, func() error {
			var events corev1.EventList
			err := s.List(w.Context(), &events, client.MatchingFields{"involvedObject.name": obj.GetName(), "involvedObject.namespace": at(w, s, obj).GetNamespace()})
			var seen []string
			for _, e := range events.Items {
				seen = append(seen, e.Type+" "+e.Reason+": "+e.Message)
				if e.Type == eventType && e.Reason == reason && (s != w.ours || !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(e.Message, part) })) {
					return nil
				}
			}
			return errors.Join(err, fmt.Errorf("at the first site %t: %s has no %s %s with %q: %q", s == w.ours, obj.GetName(), eventType, reason, parts, seen))
		})
	}
}

// helpers waits until there are n helper pods, and returns them.
func (w *world) helpers(n int, keep func(corev1.Pod) bool) (pods []corev1.Pod) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		var list corev1.PodList
		must(w.T, w.ours.List(w.Context(), &list, client.InNamespace(w.ours.helpers), client.HasLabels{"formation/managed-by"}))
		if pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return keep != nil && !keep(pod) }); len(pods) != n {
			return fmt.Errorf("got %d such helper pods, want %d", len(pods), n)
		}
		return nil
	})
	return pods
}

// script has the kubelet treat our helper pods in some way.
func (w *world) script(behavior formationtest.Behavior) (remove func()) {
	remove = w.ours.cluster.Kubelet().Script(func(pod *corev1.Pod) (formationtest.Behavior, bool) {
		return behavior, pod.Namespace == w.ours.helpers && pod.Spec.Containers[0].Name == "helper"
	})
	w.Cleanup(remove)
	return remove
}
