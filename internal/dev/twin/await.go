package twin

import (
	"errors"
	"fmt"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
)

// Await waits until the state that take finds at each site passes the check, and the states
// are the same once normalize, which may be nil, has dropped what may differ.
func Await[S any](w *World, take func(*Site) S, check func(S) error, normalize func(*S), opts ...cmp.Option) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		var ours S
		for i, s := range w.Sites {
			state := take(s)
			if err := check(state); err != nil {
				return fmt.Errorf("%s: %w", w.Whose(s), err)
			}
			if normalize != nil {
				normalize(&state)
			}
			if i == 0 {
				ours = state
			} else if diff := cmp.Diff(state, ours, opts...); diff != "" {
				return errors.New("-built-in +ours:\n" + diff)
			}
		}
		return nil
	})
}

// Event waits at every site for an event on the object. Only ours must have the parts in
// its message, as the built-in controller has its own words.
func (w *World) Event(obj client.Object, eventType, reason string, parts ...string) {
	w.Helper()
	for _, s := range w.Sites {
		if s != w.Ours {
			parts = nil
		}
		about := client.MatchingFields{"involvedObject.name": obj.GetName(), "involvedObject.namespace": At(s, obj).GetNamespace()}
		w.EventAt(s, about, eventType, reason, parts...)
	}
}

// EventAt waits at one site for an event with the fields, and the parts in its message. It
// looks in all namespaces, as a cluster-scoped object's events are not in the site's.
func (w *World) EventAt(s *Site, fields client.MatchingFields, eventType, reason string, parts ...string) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		var events corev1.EventList
		err := s.List(w.Context(), &events, fields)
		var seen []string
		for _, e := range events.Items {
			if e.Type == eventType && e.Reason == reason && ContainsAll(e.Message, parts...) {
				return nil
			}
			seen = append(seen, e.Type+" "+e.Reason+": "+e.Message)
		}
		return errors.Join(err, fmt.Errorf("%s: no %s %s with %q among the events of %v: %q", w.Whose(s), eventType, reason, parts, fields, seen))
	})
}
