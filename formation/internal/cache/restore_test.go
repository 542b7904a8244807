package cache

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestLiveReadShowsARestoreOnlyIfNoLagExplainsIt(t *testing.T) {
	for _, c := range []struct {
		name, cached, reached, live string
		watched, want               bool
	}{
		{"the same", "5", "9", "5", true, false},
		{"the watch lags", "5", "9", "12", true, false},
		{"not shown yet", "", "9", "12", true, false},
		{"outside the selector", "", "9", "5", false, false},
		{"versions with no order", "b", "c", "a", true, false},
		{"never listed", "", "", "5", true, false},
		{"older than the cached one", "5", "9", "4", true, true},
		{"older, and had other labels", "5", "9", "4", false, true},
		{"deleted, and back", "", "9", "5", true, true},
		{"changed behind the watch", "5", "9", "7", true, true},
	} {
		s := sighting{reached: c.reached}
		if c.cached != "" {
			s.obj = podAt(c.cached)
		}
		expect.Equal(t, c.name, s.contradicts(c.live, c.watched), c.want)
	}
}

func TestListOverrulesWhatOurRequestsShowedBeforeIt(t *testing.T) {
	key := client.ObjectKey{Name: "a"}
	for name, request := range map[string]func(*Kind){
		"a write":           func(k *Kind) { k.Put(podAt("90")) },
		"a delete":          func(k *Kind) { k.MarkDeleting(key, "", time.Now()) },
		"a read that fails": func(k *Kind) { k.whole.markGone(key, "") },
	} {
		for _, duringList := range []bool{false, true} {
			k, announced := podCache(), false
			expect.NoError(t, k.whole.Replace([]any{podAt("5")}, "80"))
			k.whole.changed = func(_, _ client.Object) { announced = true }
			if duringList {
				k.whole.beginList()
			}
			request(k)
			if !duringList {
				k.whole.beginList()
			}
			listed := podAt("5")
			expect.NoError(t, k.whole.Replace([]any{listed}, "10"))
			if overruled := k.Peek(key) == listed && announced; overruled == duringList {
				t.Errorf("%s (during the list: %t): the cache has %v, announced: %t", name, duringList, k.Peek(key), announced)
			}
		}
	}
}

func TestSignsOfARestoreThatKeepComingCauseFewLists(t *testing.T) {
	var m Monitor
	lists, now := 0, time.Now()
	for range 6000 {
		now = now.Add(100 * time.Millisecond)
		if m.mayListAgain(now) {
			lists++
		}
	}
	expect.Equal(t, "lists in ten minutes", lists, 15)
}
