package soak

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
)

// budgets holds each steady owner to taking down one slot at a time. A controller may replace
// at no cost a pod that it has not yet seen ready, so only veterans count: the pods that served
// when all was last settled, and that the test has left alone.
type budgets struct {
	veterans map[types.UID]string        // with their versions at that time
	down     map[string]sets.Set[string] // by owner, the slots that have not served since their veteran did
}

func (r *referee) enlist(pods []corev1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.budgets = budgets{veterans: map[types.UID]string{}, down: map[string]sets.Set[string]{}}
	for _, pod := range pods {
		if owner := pod.Labels["app"]; strings.HasPrefix(owner, steady) {
			r.budgets.veterans[pod.UID], r.budgets.down[owner] = pod.ResourceVersion, sets.New[string]()
		}
	}
}

// excuse comes before the test takes a pod down itself.
func (r *referee) excuse(pod types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.budgets.veterans, pod)
}

func (b budgets) check(pod *corev1.Pod, c change) error {
	down := b.down[pod.Labels["app"]]
	if c.afterGap {
		clear(down) // they may have served meanwhile
	}
	if !c.gone && serves(pod) {
		delete(down, slotOf(pod))
		return nil
	}
	since, veteran := b.veterans[pod.UID]
	if order, _ := resourceversion.CompareResourceVersion(since, pod.ResourceVersion); !veteran || order > 0 {
		return nil
	}
	if delete(b.veterans, pod.UID); !c.afterGap && down.Insert(slotOf(pod)).Len() > 1 {
		return fmt.Errorf("%s are down at once, on a budget of 1", sets.List(down))
	}
	return nil
}
