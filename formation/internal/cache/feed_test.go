package cache

import (
	"errors"
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOnlyKindsThatAskForTheSameInTimeShareAWatch(t *testing.T) {
	var hub Hub
	first, second, elsewhere, late := podCache(), podCache(), podCache("other"), podCache()
	for _, k := range []*Kind{first, second, elsewhere} {
		hub.Share(k)
	}
	if !second.whole.feed.begin() || first.whole.feed.begin() {
		t.Fatal("the watch is to be run by whoever starts first, and by nobody else")
	}
	hub.Share(late)
	if err := first.whole.feed.Replace([]any{podAt("1")}, "1"); err != nil {
		t.Fatal(err)
	}
	first.Put(podAt("2"))
	var got []string
	for _, k := range []*Kind{first, second, elsewhere, late} {
		if obj := k.Peek(client.ObjectKey{Name: "a"}); obj != nil && k.Err() == nil {
			got = append(got, obj.GetResourceVersion())
		} else {
			got = append(got, fmt.Sprint(k.Err()))
		}
	}
	if want := []string{"2", "1", errNotListed.Error(), errNotListed.Error()}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}

	forbidden := errors.New("forbidden")
	if first.whole.feed.setErr(forbidden); !errors.Is(second.Err(), forbidden) {
		t.Errorf("the watch has failed, and a kind that shares it reports %v", second.Err())
	}
}
