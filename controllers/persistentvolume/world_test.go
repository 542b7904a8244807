package persistentvolume_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

const builtIn = "persistentvolume-binder-controller"

var (
	theirCluster = harness.Shared(formationtest.Options{})
	ourCluster   = harness.Shared(formationtest.Options{DisableControllers: []string{builtIn}})
	worlds       atomic.Int32
)

func TestMain(m *testing.M) { harness.Main(m) }

// A world's volumes and classes have its ID before their names, and all its objects have it as a label.
type world struct {
	*harness.World
	id         string
	helperSite *harness.Site // of our helper pods
}

func newWorld(t *testing.T, ours *formationtest.Cluster, theirs ...*formationtest.Cluster) *world {
	w := &world{harness.NewWorld(t, ours, theirs...), fmt.Sprint("w", worlds.Add(1)), harness.NewSite(t, ours)}
	own := labels.Set{"world": w.id}
	w.Options = formation.Options{Selector: labels.SelectorFromSet(own)}
	for _, s := range w.Sites {
		s.Adapt = func(obj client.Object) {
			obj.SetLabels(labels.Merge(own, obj.GetLabels()))
			if volume, ok := obj.(*pv); ok && volume.Spec.ClaimRef != nil {
				volume.Spec.ClaimRef.Namespace = s.Namespace
			}
		}
	}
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

// startBinder leaves the tap of the claims' controller first, and that of the volumes' second.
func (w *world) startBinder() {
	binder := persistentvolume.Binder{Helpers: persistentvolume.Helpers{Namespace: w.helperSite.Namespace}}
	w.Start(binder.Claims(), binder.Volumes())
}

// requests is Requests without the world's ID in the names.
func (w *world) requests(keep func(formationtest.Request) bool) (lines []string) {
	for _, line := range w.Requests(keep) {
		lines = append(lines, strings.ReplaceAll(line, w.id+"-", ""))
	}
	return lines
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

// state is a site's volumes and claims.
type state struct {
	Volumes []pv
	Claims  []pvc
}

func (w *world) state(s *harness.Site) state {
	return state{slices.DeleteFunc(harness.List(s, &corev1.PersistentVolumeList{}).Items, func(v pv) bool {
		return v.Labels["world"] != w.id && (v.Spec.ClaimRef == nil || v.Spec.ClaimRef.Namespace != s.Namespace)
	}), harness.List(s, &corev1.PersistentVolumeClaimList{}).Items}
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
	take := func(s *harness.Site) state { return w.state(s).normalize(w.id) } // the description is of a normalized state
	harness.Await(w.World, take, func(s state) error { return harness.Differ("volumes | claims", s.String(), want) }, nil, cmpopts.EquateEmpty())
}

func (w *world) helperPods() []corev1.Pod {
	w.Helper()
	return harness.List(w.helperSite, &corev1.PodList{}, client.HasLabels{"formation/managed-by"}).Items
}

// helpers waits until there are n helper pods, and returns them.
func (w *world) helpers(n int, keep func(corev1.Pod) bool) (pods []corev1.Pod) {
	w.Helper()
	w.Eventually(func() error {
		if pods = slices.DeleteFunc(w.helperPods(), func(pod corev1.Pod) bool { return keep != nil && !keep(pod) }); len(pods) != n {
			return fmt.Errorf("got %d such helper pods, want %d", len(pods), n)
		}
		return nil
	})
	return pods
}

// script has the kubelet treat our helper pods in some way.
func (w *world) script(behavior formationtest.Behavior) (remove func()) {
	return w.helperSite.Script(behavior, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Name == "helper" })
}
