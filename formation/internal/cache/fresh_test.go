package cache

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func podAt(version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: version}}
}

func podCache(namespaces ...string) *Kind {
	return NewKind(Cluster{}, nil, Spec{
		Empty: &corev1.Pod{}, Namespaces: namespaces, Whole: labels.Everything(), Slim: true,
		Changed: func(_, _ client.Object) {}, StateChanged: func() {},
	})
}

func TestCacheIsCurrentAsOfTheLatestWriteThatItsWatchHasShown(t *testing.T) {
	k := podCache()
	k.Probe("", time.Unix(1, 0), "10")
	k.Probe("", time.Unix(3, 0), "20")
	k.Probe("", time.Unix(2, 0), "30") // it was sent earlier, and took longer
	k.Probe("", time.Unix(4, 0), "opaque")
	k.Put(podAt("30")) // a reply says nothing about the watch
	for _, step := range []struct {
		seen string
		want time.Time
	}{{"9", time.Time{}}, {"10", time.Unix(1, 0)}, {"25", time.Unix(3, 0)}, {"99", time.Unix(3, 0)}} {
		if err := k.whole.Update(podAt(step.seen)); err != nil || !k.CurrentAsOf("").Equal(step.want) {
			t.Errorf("at version %s: got %v, want %v; error: %v", step.seen, k.CurrentAsOf(""), step.want, err)
		}
	}
}

func TestArrivalIsOfTheVersionAndNotOfItsEcho(t *testing.T) {
	k := podCache()
	err := k.whole.Replace(nil, "1")
	k.Put(podAt("2"))
	first := k.Arrival(podAt("2"))
	if err := errors.Join(err, k.whole.Update(podAt("2"))); err != nil || !k.Arrival(podAt("2")).Equal(first) {
		t.Errorf("the echo moved it from %v to %v; error: %v", first, k.Arrival(podAt("2")), err)
	}
	if now := time.Now(); k.Arrival(podAt("3")).Before(now) {
		t.Error("a version that the cache lacks is said to have arrived")
	}
}

func TestEachNamespacesWatchSpeaksOnlyForThatNamespace(t *testing.T) {
	k := podCache("a", "b")
	pod := func(namespace, version string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a", ResourceVersion: version}}
	}
	a, b := k.whole.in("a"), k.whole.in("b")
	expect.NoError(t, b.Replace(nil, "1"))
	expect.Equal(t, "it is complete with one list", k.Err() == nil, false)
	k.Probe("b", time.Unix(1, 0), "5")
	expect.NoError(t, a.Replace([]any{pod("a", "9")}, "9"))
	k.Put(pod("b", "5")) // the watch of a is past it, and that of b is not
	a.beginList()
	expect.NoError(t, errors.Join(a.Replace(nil, "10"), k.Err()))
	expect.Equal(t, "the objects", k.Keys("", ""), []client.ObjectKey{{Namespace: "b", Name: "a"}})
	expect.Equal(t, "b is current", !k.CurrentAsOf("b").IsZero(), false)
}
