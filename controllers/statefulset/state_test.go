package statefulset_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
)

// state is all that a controller has made at a site.
type state struct {
	Sets      []appsv1.StatefulSet
	Pods      []corev1.Pod
	Claims    []corev1.PersistentVolumeClaim
	Revisions []appsv1.ControllerRevision
}

func list[L client.ObjectList](s *site, into L) L {
	s.Helper()
	must(s.T, s.List(s.Context(), into, client.InNamespace(s.ns)))
	return into
}

func (s *site) state() state {
	return state{
		list(s, &appsv1.StatefulSetList{}).Items, list(s, &corev1.PodList{}).Items,
		list(s, &corev1.PersistentVolumeClaimList{}).Items, list(s, &appsv1.ControllerRevisionList{}).Items,
	}
}

// normalize drops what the cluster, and not the controller, decides.
func (s *state) normalize() {
	metadata := func(m *metav1.ObjectMeta) {
		*m = metav1.ObjectMeta{Name: m.Name, GenerateName: m.GenerateName, Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences, Finalizers: m.Finalizers}
		for i := range m.OwnerReferences {
			m.OwnerReferences[i].UID = ""
		}
	}
	for i := range s.Sets {
		metadata(&s.Sets[i].ObjectMeta)
		status := &s.Sets[i].Status
		status.Conditions = append([]appsv1.StatefulSetCondition{}, slices.DeleteFunc(status.Conditions, func(c appsv1.StatefulSetCondition) bool { return c.Type == "Stuck" })...)
	}
	for i := range s.Pods {
		metadata(&s.Pods[i].ObjectMeta)
		s.Pods[i].Spec.NodeName, s.Pods[i].Status = "", corev1.PodStatus{}
		slices.SortFunc(s.Pods[i].Spec.Volumes, func(a, b corev1.Volume) int { return strings.Compare(a.Name, b.Name) })
	}
	for i := range s.Claims {
		metadata(&s.Claims[i].ObjectMeta)
		s.Claims[i].Spec.VolumeName, s.Claims[i].Status.Conditions = "", nil
	}
	for i := range s.Revisions {
		metadata(&s.Revisions[i].ObjectMeta)
	}
}

func isReady(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func (s state) describePods() string {
	var words []string
	for i, pod := range s.Pods {
		word := pod.Name[strings.LastIndex(pod.Name, "-")+1:] + ":" + pod.Spec.Containers[0].Image
		if pod.DeletionTimestamp != nil {
			word += "!"
		} else if !isReady(&s.Pods[i]) {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (s state) describeClaims() string {
	var words []string
	for _, claim := range s.Claims {
		var owners []string
		for _, ref := range claim.OwnerReferences {
			owners = append(owners, ref.Name)
		}
		words = append(words, claim.Name+":"+strings.Join(owners, ","))
	}
	return strings.Join(words, " ")
}

// checkCounts reports a status that has not caught up with the pods.
func (s state) checkCounts() error {
	if len(s.Sets) == 0 {
		return nil
	}
	set := &s.Sets[0]
	var all, ready, updated int32
	for i := range s.Pods {
		if pod := &s.Pods[i]; metav1.IsControlledBy(pod, set) {
			if all++; isReady(pod) {
				ready++
			}
			if pod.DeletionTimestamp == nil && pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision {
				updated++
			}
		}
	}
	return differ("generation, replicas, ready, updated",
		fmt.Sprint(set.Status.ObservedGeneration, set.Status.Replicas, set.Status.ReadyReplicas, set.Status.UpdatedReplicas), fmt.Sprint(set.Generation, all, ready, updated))
}

// A change is one event of a watch.
type change struct {
	version int
	object  client.Object
	gone    bool
}

// A journal has every change to a site's pods, claims and sets, in the order in which etcd took them.
type journal struct {
	site *site

	mu      sync.Mutex
	changes []change
	taken   int // lines
}

func record(s *site) *journal {
	j := &journal{site: s}
	ctx, cancel := context.WithCancel(context.Background())
	s.Cleanup(cancel)
	for _, kind := range []client.ObjectList{&corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, &appsv1.StatefulSetList{}} {
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list(s, kind).GetResourceVersion(), &toolscache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
				return s.Watch(ctx, kind, &client.ListOptions{Namespace: s.ns, Raw: &raw})
			},
		})
		must(s.T, err)
		go func() {
			for event := range watcher.ResultChan() {
				if obj, ok := event.Object.(client.Object); ok {
					version, _ := strconv.Atoi(obj.GetResourceVersion())
					j.mu.Lock()
					j.changes = append(j.changes, change{version, obj, event.Type == watch.Deleted})
					j.mu.Unlock()
				}
			}
		}()
	}
	return j
}

// all returns the changes so far, once the watches show what a list does.
func (j *journal) all() (changes []change) {
	j.site.Helper()
	formationtest.Eventually(j.site.T, func() error {
		listed := j.site.state()
		j.mu.Lock()
		changes = slices.SortedFunc(slices.Values(j.changes), func(a, b change) int { return cmp.Compare(a.version, b.version) })
		j.mu.Unlock()
		var want, got []string
		for _, pod := range listed.Pods {
			want = append(want, pod.ResourceVersion)
		}
		for _, claim := range listed.Claims {
			want = append(want, claim.ResourceVersion)
		}
		for _, set := range listed.Sets {
			want = append(want, set.ResourceVersion)
		}
		latest := map[types.UID]change{}
		for _, c := range changes {
			latest[c.object.GetUID()] = c
		}
		for _, c := range latest {
			if !c.gone {
				got = append(got, c.object.GetResourceVersion())
			}
		}
		slices.Sort(want)
		slices.Sort(got)
		return differ("the versions that the journal has", fmt.Sprint(got), fmt.Sprint(want))
	})
	return changes
}

// take returns the creations, first readiness and deletions of pods, and the creations of claims, since the last call.
func (j *journal) take() (lines []string) {
	j.site.Helper()
	said := map[string]bool{}
	for _, c := range j.all() {
		say := func(sign string, applies bool) {
			if key := sign + string(c.object.GetUID()); applies && !said[key] {
				said[key], lines = true, append(lines, sign+strings.TrimPrefix(c.object.GetName(), "web-"))
			}
		}
		switch obj := c.object.(type) {
		case *corev1.PersistentVolumeClaim:
			say("+", true)
		case *corev1.Pod:
			say("+", true)
			say("=", isReady(obj))
			say("-", c.gone || obj.DeletionTimestamp != nil)
		}
	}
	lines, j.taken = lines[j.taken:], len(lines)
	return lines
}
