package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
)

// Differ returns a difference as an error, for a check that is tried again.
func Differ(what, got, want string) error {
	if got != want {
		return fmt.Errorf("%s: got %q, want %q", what, got, want)
	}
	return nil
}

// ContainsAll reports whether the text has each of the parts.
func ContainsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// AwaitValue waits until what pick reads from the site's object equals want. Nil and empty are the same.
func AwaitValue[T client.Object, V any](s *Site, obj T, want V, pick func(T) V) {
	s.Helper()
	formationtest.Eventually(s, func() error {
		live, err := Read(s, obj)
		if err != nil {
			return err
		}
		if diff := cmp.Diff(want, pick(live), cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("%s (-want +got):\n%s", obj.GetName(), diff)
		}
		return nil
	})
}

// AwaitGone waits until the site has none of the objects.
func (s *Site) AwaitGone(objs ...client.Object) {
	s.Helper()
	for _, obj := range objs {
		formationtest.Eventually(s, func() error {
			if _, err := Read(s, obj); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%T %s still exists", obj, obj.GetName()), err)
			}
			return nil
		})
	}
}

// Eventually is [formationtest.Eventually] for the world's test.
func (w *World) Eventually(check func() error) {
	w.Helper()
	formationtest.Eventually(w, check)
}

// Await waits until the state that take finds at each site passes the check, and the states
// are the same once normalize, which may be nil, has dropped what may differ.
func Await[S any](w *World, take func(*Site) S, check func(S) error, normalize func(*S), opts ...cmp.Option) {
	w.Helper()
	w.Eventually(func() error {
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
	w.Eventually(func() error {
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
