package twin

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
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

// Get returns the site's object of obj's kind and name.
func Get[T client.Object](s *Site, obj T) T {
	s.Helper()
	live := At(s, obj)
	Must(s.T, s.Get(s.Context(), client.ObjectKeyFromObject(live), live))
	return live
}

// List fills a list from the site's namespace, or for a cluster-scoped kind from the whole cluster.
func List[L client.ObjectList](s *Site, into L, opts ...client.ListOption) L {
	s.Helper()
	Must(s.T, s.List(s.Context(), into, append([]client.ListOption{client.InNamespace(s.Namespace)}, opts...)...))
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
