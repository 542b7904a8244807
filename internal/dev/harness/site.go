package harness

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// A Site is one namespace of one cluster, with an administrator's client.
type Site struct {
	*testing.T
	client.WithWatch
	Cluster   *formationtest.Cluster
	Namespace string
	// Adapt, if set, changes each copy that [At] makes: to label it as the test's, for example.
	Adapt func(client.Object)
}

// NewSite returns a site with a new namespace.
func NewSite(t *testing.T, cluster *formationtest.Cluster) *Site {
	t.Helper()
	return &Site{T: t, WithWatch: cluster.Client(), Cluster: cluster, Namespace: cluster.Namespace(t)}
}

// At returns a copy of obj in the site's namespace, unless it is cluster-scoped or names another.
func At[T client.Object](s *Site, obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	// For an unknown kind, the request that follows has the same error.
	if namespaced, _ := s.IsObjectNamespaced(obj); namespaced && copied.GetNamespace() == "" {
		copied.SetNamespace(s.Namespace)
	}
	if s.Adapt != nil {
		s.Adapt(copied)
	}
	return copied
}

// Named returns metadata with only a name.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// MergePatch formats a JSON merge patch.
func MergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// Blank empties obj of all but its kind.
func Blank(obj client.Object) {
	kind := obj.GetObjectKind().GroupVersionKind()
	reflect.ValueOf(obj).Elem().SetZero()
	obj.GetObjectKind().SetGroupVersionKind(kind)
}

// Read returns the site's object of obj's kind and name. It leaves obj as it is.
func Read[T client.Object](s *Site, obj T) (T, error) {
	live := At(s, obj)
	key := client.ObjectKeyFromObject(live)
	Blank(live) // a read merges into what is there
	return live, s.Get(s.Context(), key, live)
}

// Get is [Read], and ends the test on an error.
func Get[T client.Object](s *Site, obj T) T {
	s.Helper()
	live, err := Read(s, obj)
	expect.NoError(s, err)
	return live
}

// List fills a list from the site's namespace, or for a cluster-scoped kind from the whole cluster.
func List[L client.ObjectList](s *Site, into L, opts ...client.ListOption) L {
	s.Helper()
	expect.NoError(s, s.List(s.Context(), into, append([]client.ListOption{client.InNamespace(s.Namespace)}, opts...)...))
	return into
}

// Script has the kubelet treat the site's pods that match in some way, until remove or the test's end.
func (s *Site) Script(behavior formationtest.Behavior, match func(*corev1.Pod) bool) (remove func()) {
	remove = s.Cluster.Kubelet().Script(func(pod *corev1.Pod) (formationtest.Behavior, bool) {
		return behavior, pod.Namespace == s.Namespace && match(pod)
	})
	s.Cleanup(remove)
	return remove
}

// Requests returns the tap's requests that keep selects, such as "create pods web-0".
// It leaves out events and watches, and the name of the site's namespace.
func (s *Site) Requests(tap *formationtest.Tap, keep func(formationtest.Request) bool) (lines []string) {
	for _, r := range tap.Requests() {
		if r.Resource != "events" && r.Verb != "watch" && keep(r) {
			lines = append(lines, strings.Replace(r.String(), s.Namespace+"/", "", 1))
		}
	}
	return lines
}
