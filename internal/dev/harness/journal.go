package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// A Change is one event of a watch.
type Change struct {
	Object  client.Object
	Gone    bool
	version int
}

// A Journal has every change to some kinds at a site.
type Journal struct {
	site  *Site
	kinds []client.ObjectList

	mu      sync.Mutex
	changes []Change
}

// Record keeps a journal of the kinds until the test ends. It begins with what is there already.
func Record(s *Site, kinds ...client.ObjectList) *Journal {
	s.Helper()
	j := &Journal{site: s, kinds: kinds}
	for _, kind := range kinds {
		objects, version := j.list(kind)
		for _, obj := range objects {
			j.add(obj, false)
		}
		watcher, err := watchtools.NewRetryWatcherWithContext(s.Context(), version, &toolscache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
				return s.Watch(ctx, kind, &client.ListOptions{Namespace: s.Namespace, Raw: &raw})
			},
		})
		expect.NoError(s, err)
		go func() {
			for event := range watcher.ResultChan() {
				if obj, ok := event.Object.(client.Object); ok {
					j.add(obj, event.Type == watch.Deleted)
				}
			}
		}()
	}
	return j
}

func (j *Journal) list(kind client.ObjectList) (objects []client.Object, version string) {
	j.site.Helper()
	list, _ := kind.DeepCopyObject().(client.ObjectList) // the watch reads kind meanwhile
	expect.NoError(j.site, meta.EachListItem(List(j.site, list), func(item runtime.Object) error {
		obj, _ := item.(client.Object)
		objects = append(objects, obj)
		return nil
	}))
	return objects, list.GetResourceVersion()
}

func (j *Journal) add(obj client.Object, gone bool) {
	version, _ := strconv.Atoi(obj.GetResourceVersion())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changes = append(j.changes, Change{obj, gone, version})
}

// All returns the changes so far, in the order in which etcd took them, once the watches
// show what a list does.
func (j *Journal) All() (changes []Change) {
	j.site.Helper()
	formationtest.Eventually(j.site.T, func() error {
		var want, got []string
		for _, kind := range j.kinds {
			objects, _ := j.list(kind)
			for _, obj := range objects {
				want = append(want, obj.GetResourceVersion())
			}
		}
		j.mu.Lock()
		changes = slices.SortedFunc(slices.Values(j.changes), func(a, b Change) int { return cmp.Compare(a.version, b.version) })
		j.mu.Unlock()
		latest := map[types.UID]Change{}
		for _, c := range changes {
			latest[c.Object.GetUID()] = c
		}
		for _, c := range latest {
			if !c.Gone {
				got = append(got, c.Object.GetResourceVersion())
			}
		}
		slices.Sort(want)
		slices.Sort(got)
		return Differ("the versions that the journal has", fmt.Sprint(got), fmt.Sprint(want))
	})
	return changes
}
