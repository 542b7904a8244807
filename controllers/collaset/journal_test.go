package collaset_test

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// An episode is what has happened to the pods since the one before.
type episode struct {
	// moves has, by ID, each creation (+), drain (~), change of image (^) and deletion (-).
	moves                     []string
	fewestAvailable, mostPods int
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (w *world) take() (e episode) {
	changes, pods := w.journal.All(), map[types.UID]*corev1.Pod{}
	measure := func() (serving, all int) {
		for _, pod := range pods {
			if available(pod) {
				serving++
			}
			// A pod that has ended runs nothing, so its successor does not wait for it to be removed.
			if !ended(pod) {
				all++
			}
		}
		return serving, all
	}
	for i := 0; ; i++ {
		if i == w.taken {
			e = episode{}
			e.fewestAvailable, e.mostPods = measure()
		}
		if i == len(changes) {
			w.taken = i
			return e
		}
		pod, isPod := changes[i].Object.(*corev1.Pod)
		if !isPod {
			continue
		}
		switch before, going := pods[pod.UID], changes[i].Gone || pod.DeletionTimestamp != nil; {
		case before == nil:
			e.moves = append(e.moves, "+"+idOf(pod))
		case going && before.DeletionTimestamp == nil:
			e.moves = append(e.moves, "-"+idOf(pod))
		case imageOf(pod) != imageOf(before):
			e.moves = append(e.moves, "^"+idOf(pod))
		case pod.Labels[lifecycle.DrainingKey] != "" && before.Labels[lifecycle.DrainingKey] == "":
			e.moves = append(e.moves, "~"+idOf(pod))
		}
		if pods[pod.UID] = pod; changes[i].Gone {
			delete(pods, pod.UID)
		}
		serving, all := measure()
		e.fewestAvailable, e.mostPods = min(e.fewestAvailable, serving), max(e.mostPods, all)
	}
}

// did checks the moves since the last call. Those of one ID must be in order.
func (w *world) did(want string) {
	w.Helper()
	byID := func(moves []string) []string {
		slices.SortStableFunc(moves, func(a, b string) int { return strings.Compare(a[1:], b[1:]) })
		return moves
	}
	expect.Equal(w, "moves", byID(w.take().moves), byID(strings.Fields(want)))
}

// kept checks the fewest available pods, and the most pods, since the last call.
func (w *world) kept(fewestAvailable, mostPods int) {
	w.Helper()
	e := w.take()
	expect.Equal(w, "the fewest available and the most pods, in "+strings.Join(e.moves, " "), [2]int{e.fewestAvailable, e.mostPods}, [2]int{fewestAvailable, mostPods})
}

func (w *world) forget() { w.take() }
