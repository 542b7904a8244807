package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// A World does everything at each of its sites, on copies from [At], and ends the test on an error.
type World struct {
	*testing.T
	Ours  *Site
	Sites []*Site // ours first

	// PodNames returns the names by which [World.ScriptPods] knows a pod, such as its image.
	PodNames func(*corev1.Pod) []string

	// Controllers are those that [World.Restart] starts.
	Controllers []formation.Controller
	// Options are for the controllers that start from now on. At first they limit them to our namespace.
	Options formation.Options
	// Taps are those of our running controllers, in the order in which they started.
	Taps  []*formationtest.Tap
	stops []func()
}

// NewWorld returns a world with a site in our cluster, and one in the built-in controller's if that is given.
func NewWorld(t *testing.T, ours *formationtest.Cluster, theirs ...*formationtest.Cluster) *World {
	t.Helper()
	site := NewSite(t, ours)
	w := &World{T: t, Ours: site, Sites: []*Site{site}, Options: formation.Options{Namespace: site.Namespace}}
	for _, cluster := range theirs {
		w.Sites = append(w.Sites, NewSite(t, cluster))
	}
	return w
}

// Only returns a world of just one of the sites, for a step that differs between them.
func (w *World) Only(s *Site) *World { return &World{T: w.T, Ours: w.Ours, Sites: []*Site{s}} }

// Whose names a site in a failure's message.
func (w *World) Whose(s *Site) string {
	if s == w.Ours {
		return "ours"
	}
	return "built-in"
}

func (w *World) each(obj client.Object, write func(*Site, client.Object) error) {
	w.Helper()
	for _, s := range w.Sites {
		if err := write(s, At(s, obj)); err != nil {
			w.Fatalf("%s: %v", w.Whose(s), err)
		}
	}
}

// Create creates the objects in order.
func (w *World) Create(objs ...client.Object) {
	w.Helper()
	for _, obj := range objs {
		w.each(obj, func(s *Site, obj client.Object) error { return s.Create(w.Context(), obj) })
	}
}

// Delete deletes the objects in order.
func (w *World) Delete(objs ...client.Object) {
	w.Helper()
	for _, obj := range objs {
		w.DeleteWith(obj)
	}
}

// DeleteWith deletes one object, with options.
func (w *World) DeleteWith(obj client.Object, opts ...client.DeleteOption) {
	w.Helper()
	w.each(obj, func(s *Site, obj client.Object) error { return s.Delete(w.Context(), obj, opts...) })
}

// Patch sends a merge patch.
func (w *World) Patch(obj client.Object, format string, args ...any) {
	w.Helper()
	patch := MergePatch(format, args...)
	w.each(obj, func(s *Site, obj client.Object) error { return s.Patch(w.Context(), obj, patch) })
}

// PatchStatus merges fields, such as {"phase":"Failed"}, into the status. A built-in kind's
// conditions merge by type. A custom resource takes no strategic patch, so its lists are replaced.
func (w *World) PatchStatus(obj client.Object, format string, args ...any) {
	w.Helper()
	kind, err := w.Ours.GroupVersionKindFor(obj)
	expect.NoError(w, err)
	patchType := types.MergePatchType
	if scheme.Scheme.Recognizes(kind) {
		patchType = types.StrategicMergePatchType
	}
	patch := client.RawPatch(patchType, []byte(`{"status":`+fmt.Sprintf(format, args...)+`}`))
	w.each(obj, func(s *Site, obj client.Object) error { return s.Status().Patch(w.Context(), obj, patch) })
}

// Script is [Site.Script] at every site.
func (w *World) Script(behavior formationtest.Behavior, match func(*corev1.Pod) bool) (remove func()) {
	var removes []func()
	for _, s := range w.Sites {
		removes = append(removes, s.Script(behavior, match))
	}
	return func() {
		for _, remove := range removes {
			remove()
		}
	}
}

// ScriptPods is [World.Script] for the pods that have one of the names in [World.PodNames].
func (w *World) ScriptPods(behavior formationtest.Behavior, names ...string) (remove func()) {
	return w.Script(behavior, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(w.PodNames(pod), func(name string) bool { return slices.Contains(names, name) })
	})
}

// Unready is [World.ScriptPods] for pods that run and never become ready.
func (w *World) Unready(names ...string) (remove func()) {
	return w.ScriptPods(formationtest.Behavior{Fault: formationtest.NeverReady}, names...)
}

// Kubectl runs a command in our namespace only. It must succeed and print the wanted
// words in a row, however they are spaced.
func (w *World) Kubectl(command string, wanted ...string) {
	w.Helper()
	out, err := w.Ours.Cluster.Kubectl(w.Context(), append(strings.Fields(command), "--namespace", w.Ours.Namespace)...).CombinedOutput()
	if text := strings.Join(strings.Fields(string(out)), " "); err != nil || !strings.Contains(text, strings.Join(wanted, " ")) {
		w.Fatalf("kubectl %s: %v, want %q in:\n%s", command, err, wanted, out)
	}
}
