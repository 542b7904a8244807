package tree_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/tree"
	"github.com/formation-sdk/formation/status"
)

var now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// conditions returns the engine's three conditions for generation 2, with the named one true.
func conditions(holds, message string) []metav1.Condition {
	var all []metav1.Condition
	for _, name := range []string{status.ConditionReady, status.ConditionReconciling, status.ConditionStalled} {
		c := metav1.Condition{Type: name, Status: metav1.ConditionFalse, Message: message, ObservedGeneration: 2, LastTransitionTime: ago(time.Hour)}
		if name == holds {
			c.Status, c.LastTransitionTime = metav1.ConditionTrue, ago(90*time.Second)
		}
		all = append(all, c)
	}
	return all
}

func shop() *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Namespace: "prod", Name: "shop", Generation: 2}
}

func TestTextShowsGroupsStatesAgesAndWaits(t *testing.T) {
	got := tree.New("WebApp", shop(), status.FormationStatus{
		Conditions: conditions(status.ConditionReconciling, "waiting for deployment/web"),
		Resources: []*status.ResourceStatus{
			{ConvergeGroup: "config", Type: "secret", Name: "db", Namespace: "prod", State: status.Ready, Reason: "Exists", LastUpdate: ago(72 * time.Hour)},
			nil,
			{ConvergeGroup: "config", Type: "role", Name: "peer", Namespace: "other", State: status.Creating, Reason: "Gated"},
			{ConvergeGroup: "serve", Type: "deployment", Name: "web", State: status.Waiting, Message: "1 of 2 pods", LastUpdate: ago(-time.Minute)},
			{Type: "job", Name: "old", State: status.Deleting, LastUpdate: ago(5 * time.Second)},
		},
	}).Text(now, false)
	want := `WebApp prod/shop          Reconciling  90s  waiting for deployment/web
├─ config
│  ├─ secret/db           Ready         3d
│  └─ role/peer in other  Creating          Gated
├─ serve
│  └─ deployment/web      Waiting       0s  1 of 2 pods
└─ (being removed)
   └─ job/old             Deleting      5s
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStateSumsUpTheOwner(t *testing.T) {
	changed, deleted := shop(), shop()
	changed.Generation++
	deleted.DeletionTimestamp, deleted.Finalizers = new(ago(time.Second)), []string{"example.com/hold"}
	for name, c := range map[string]struct {
		owner      *metav1.ObjectMeta
		conditions []metav1.Condition
		state      tree.State
		message    string
	}{
		"ready":                {shop(), conditions(status.ConditionReady, "fine"), tree.Ready, "fine"},
		"stalled":              {shop(), conditions(status.ConditionStalled, "job failed"), tree.Stalled, "job failed"},
		"paused":               {shop(), conditions("", "held"), tree.Paused, "held"},
		"no status":            {shop(), nil, tree.Unknown, "is its operator running?"},
		"another's conditions": {shop(), conditions("", "")[:1], tree.Unknown, "not those of a formation"},
		"ready before an edit": {changed, conditions(status.ConditionReady, "fine"), tree.Unknown, "has not seen the latest change"},
		"held by another":      {deleted, conditions(status.ConditionReady, "fine"), tree.Deleting, "example.com/hold"},
		"tearing down":         {deleted, conditions(status.ConditionReconciling, "backing up"), tree.Deleting, "backing up"},
		"teardown failed":      {deleted, conditions(status.ConditionStalled, "no backup"), tree.Stalled, "no backup"},
	} {
		got := tree.New("WebApp", c.owner, status.FormationStatus{Conditions: c.conditions})
		if got.State != c.state || !strings.Contains(got.Message, c.message) {
			t.Errorf("%s: got %s %q, want %s %q", name, got.State, got.Message, c.state, c.message)
		}
	}
}

func TestColorMarksOnlyTheStates(t *testing.T) {
	got := tree.New("Site", &metav1.ObjectMeta{Name: "a"}, status.FormationStatus{
		Conditions: conditions(status.ConditionStalled, "why"),
		Resources: []*status.ResourceStatus{
			{ConvergeGroup: "g", Type: "x", Name: "y", State: status.Ready},
			{ConvergeGroup: "g", Type: "x", Name: "z", State: status.Waiting, Message: "soon"},
		},
	}).Text(now, true)
	for _, want := range []string{"Site a     \x1b[31mStalled\x1b[0m  90s  why\n", "└─ g\n", "\x1b[32mReady  \x1b[0m", "\x1b[33mWaiting\x1b[0m"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %q", want, got)
		}
	}
}

func TestStatusCannotControlTheTerminal(t *testing.T) {
	const text = "a\x1b[2J\x1b]0;title\a\u009b31m\x7f\r\n\u202e\U000e0001é"
	hostile := tree.New(text, &metav1.ObjectMeta{Name: text, Namespace: text}, status.FormationStatus{
		Conditions: conditions(status.ConditionStalled, text),
		Resources:  []*status.ResourceStatus{{ConvergeGroup: text, Type: text, Name: text, Namespace: text + "2", State: text, Message: text}},
	})
	document, err := hostile.JSON()
	if err != nil {
		t.Fatal(err)
	}
	drawn := hostile.Text(now, false)
	for _, out := range []string{drawn, document} {
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("a control character got through: %q", out)
		}
	}
	if lines := strings.Count(drawn, "\n"); lines != 3 || !strings.Contains(drawn, `a\x1b[2J`) {
		t.Errorf("want three lines with the escapes spelled out, got:\n%s", drawn)
	}
	var decoded tree.Tree
	if err := json.Unmarshal([]byte(document), &decoded); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(hostile, decoded); diff != "" {
		t.Errorf("JSON lost something (-want +got):\n%s", diff)
	}
}
