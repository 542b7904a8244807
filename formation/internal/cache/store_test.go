package cache

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/seeded"
)

// A change is one version of the one object in the model.
type change struct {
	obj     client.Object
	deleted bool
}

// TestStoreNeverGoesBackInTime mixes our own requests, whose replies may come late,
// with others' writes, a lagging watch and relists.
func TestStoreNeverGoesBackInTime(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		k := NewKind(Cluster{}, nil, Spec{
			Whole: labels.Everything(), Changed: func(_, _ client.Object) {}, StateChanged: func() {},
			Indexes: map[string]IndexFunc{"uid": func(obj client.Object) []string { return []string{string(obj.GetUID())} }},
		})
		s, key := k.whole, client.ObjectKey{Name: "a"}
		var (
			history   = []change{{deleted: true}, {deleted: true}} // by version
			delivered = 1
			known     = 1 // the latest version that the store has been told of
			replies   []int
		)
		write := func(deleted bool) int {
			version, last := len(history), history[len(history)-1]
			uid := types.UID(strconv.Itoa(version))
			if !last.deleted {
				uid = last.obj.GetUID()
			}
			history = append(history, change{&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uid, ResourceVersion: strconv.Itoa(version)}}, deleted && !last.deleted})
			return version
		}
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		deliver := func() {
			delivered++
			if known = max(known, delivered); history[delivered].deleted {
				must(s.Delete(history[delivered].obj))
			} else {
				must(s.Update(history[delivered].obj))
			}
		}
		must(s.Replace(nil, "1"))
		t.Repeat(map[string]func(*rapid.T){
			"others write": func(t *rapid.T) { write(rapid.Bool().Draw(t, "delete")) },
			"we write":     func(*rapid.T) { replies = append(replies, write(false)) },
			"a reply arrives": func(t *rapid.T) {
				if len(replies) == 0 {
					t.Skip()
				}
				k.Put(history[replies[0]].obj)
				known, replies = max(known, replies[0]), replies[1:]
			},
			"the watch delivers": func(t *rapid.T) {
				if delivered == len(history)-1 {
					t.Skip()
				}
				deliver()
			},
			"the watch relists": func(t *rapid.T) {
				delivered = rapid.IntRange(delivered, len(history)-1).Draw(t, "version")
				var items []any
				if !history[delivered].deleted {
					items = append(items, history[delivered].obj)
				}
				known = max(known, delivered)
				must(s.Replace(items, strconv.Itoa(delivered)))
			},
			"": func(t *rapid.T) {
				want, indexed := history[known].obj, 0
				if history[known].deleted {
					want = nil
				} else {
					indexed = len(k.Keys("uid", string(want.GetUID())))
				}
				if got := k.Peek(key); got != want || len(s.index) != indexed || (want != nil) != (indexed == 1) {
					t.Fatalf("got %v with index %v, want version %d: %v", got, s.index, known, want)
				}
			},
		})
	})
}

func TestObjectFoundGoneStaysGoneUntilItsSuccessorShows(t *testing.T) {
	k := NewKind(Cluster{}, nil, Spec{Whole: labels.Everything(), Changed: func(_, _ client.Object) {}})
	key := client.ObjectKey{Name: "a"}
	var seen []string
	for i, uid := range []types.UID{"old", "old", "new"} {
		if err := k.whole.Update(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uid, ResourceVersion: strconv.Itoa(i + 1)}}); err != nil {
			t.Fatal(err)
		}
		seen = append(seen, strconv.FormatBool(k.Peek(key) != nil))
		k.whole.markGone(key, "old")
	}
	if got := fmt.Sprint(seen, k.Peek(key) != nil); got != "[true false true] true" {
		t.Errorf("visible after each event, and at the end: %s", got)
	}
}

func TestRelistAnnouncesWhatOnlyAReplyHadShown(t *testing.T) {
	announced := 0
	k := NewKind(Cluster{}, nil, Spec{Whole: labels.Everything(), Changed: func(_, _ client.Object) { announced++ }, StateChanged: func() {}})
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "2"}}
	err := k.whole.Replace(nil, "1")
	k.Put(pod)
	if err := errors.Join(err, k.whole.Replace([]any{pod}, "2"), k.whole.Replace([]any{pod}, "3")); err != nil || announced != 1 {
		t.Errorf("announced %d times, want once; error: %v", announced, err)
	}
}
