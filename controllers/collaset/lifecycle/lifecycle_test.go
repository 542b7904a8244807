package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
)

type named struct {
	compaction
	id, kind string
	multiple bool
}

func (n named) ID() string           { return n.id }
func (n named) Type() string         { return n.kind }
func (n named) AllowsMultiple() bool { return n.multiple }

func TestBeginRefusesWhatCannotRun(t *testing.T) {
	for adapter, want := range map[named]string{
		{id: "second", kind: "compact"}:                 `Pod shop/web: operation "second": "compactor" is of the type "compact" too`,
		{id: "second", kind: "compact", multiple: true}: "<nil>",
		{id: "second", kind: "other"}:                   "<nil>",
		{id: "compactor", kind: "compact"}:              "<nil>",
		{id: "", kind: "other"}:                         "must be fit for a label",
		{id: strings.Repeat("a", 54), kind: "other"}:    "must be fit for a label",
		{id: "second", kind: ""}:                        "not be empty",
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Labels: map[string]string{lifecycle.OperatingPrefix + "compactor": "compact"}}}
		if err := lifecycle.Begin(adapter, pod); !strings.Contains(fmt.Sprint(err), want) || lifecycle.During(adapter, pod) != (err == nil) {
			t.Errorf("%+v: got %v and %v, want %q", adapter, err, pod.Labels, want)
		}
	}
}

func TestNothingIsPermittedOnAPodThatMayHaveTraffic(t *testing.T) {
	for name, change := range map[string]func(*corev1.Pod){
		"":            func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/other"} },
		"not begun":   func(pod *corev1.Pod) { lifecycle.Undo(compaction{}, pod) },
		"not drained": func(pod *corev1.Pod) { delete(pod.Labels, lifecycle.OperateKey) },
		"protected":   func(pod *corev1.Pod) { pod.Finalizers = []string{lifecycle.ProtectionPrefix + "late"} },
		"gate open": func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{Type: lifecycle.Gate, Status: "True"}}
		},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{lifecycle.OperatingPrefix + "compactor": "compact", lifecycle.OperateKey: "7"}}}
		change(pod)
		if since, permitted := lifecycle.Permitted(compaction{}, pod); permitted != (name == "") || permitted && since.UnixNano() != 7 {
			t.Errorf("%q: got %v and %t", name, since, permitted)
		}
	}
}

func TestExpectKeepsOthersEntries(t *testing.T) {
	pod := &corev1.Pod{}
	for _, entry := range [][2]string{{"a", "formation/protect-a"}, {"b", "formation/protect-b"}, {"a", ""}} {
		if err := lifecycle.Expect(pod, entry[0], entry[1]); err != nil {
			t.Fatal(err)
		}
	}
	if err := lifecycle.Expect(pod, "c", "example.com/c"); !strings.Contains(fmt.Sprint(err), "must start with formation/protect-") {
		t.Errorf("got %v", err)
	}
	if got := pod.Annotations[lifecycle.ExpectedKey]; got != `{"expectedFinalizers":{"b":"formation/protect-b"}}` {
		t.Errorf("got %s", got)
	}
}
