// Package tree draws an owner's status as a tree of groups and children.
package tree

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/formation-sdk/formation/status"
)

// Tree is one owner, and what its status says.
type Tree struct {
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	Generation int64  `json:"generation"`
	// State is Ready, Reconciling, Stalled, Paused, or Unknown if the status is
	// missing or is about an earlier generation.
	State   string      `json:"state"`
	Reason  string      `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`
	Since   metav1.Time `json:"since,omitzero"`
	Groups  []Group     `json:"groups"`
}

// Group is one group of the formation. The children that are being removed have one with no name.
type Group struct {
	Name      string                   `json:"name"`
	Resources []*status.ResourceStatus `json:"resources"`
}

// New arranges a status by group.
func New(kind string, owner metav1.Object, s status.FormationStatus) Tree {
	t := Tree{Kind: kind, Namespace: owner.GetNamespace(), Name: owner.GetName(), Generation: owner.GetGeneration(), Groups: []Group{}}
	switch ready := meta.FindStatusCondition(s.Conditions, status.ConditionReady); {
	case ready == nil:
		t.State, t.Message = "Unknown", "it has no status yet: is its operator running?"
	case ready.ObservedGeneration < t.Generation:
		t.State, t.Message = "Unknown", "its operator has not seen the latest change"
	default:
		t.State, t.Reason, t.Message, t.Since = "Paused", ready.Reason, ready.Message, ready.LastTransitionTime
		for _, state := range [...]string{status.ConditionReady, status.ConditionReconciling, status.ConditionStalled} {
			if c := meta.FindStatusCondition(s.Conditions, state); c != nil && c.Status == metav1.ConditionTrue {
				t.State, t.Since = state, c.LastTransitionTime
			}
		}
	}
	for _, r := range s.Resources {
		if r == nil {
			continue
		}
		if n := len(t.Groups); n == 0 || t.Groups[n-1].Name != r.ConvergeGroup {
			t.Groups = append(t.Groups, Group{Name: r.ConvergeGroup})
		}
		last := &t.Groups[len(t.Groups)-1]
		last.Resources = append(last.Resources, r)
	}
	return t
}

type row struct {
	label, state, age, why string
}

// Text draws the tree, with ages as of now.
func (t Tree) Text(now time.Time, color bool) string {
	age := func(since metav1.Time) string {
		if since.IsZero() {
			return ""
		}
		return duration.HumanDuration(max(0, now.Sub(since.Time)))
	}
	rows := []row{{t.Kind + " " + strings.TrimPrefix(t.Namespace+"/"+t.Name, "/"), t.State, age(t.Since), t.Message}}
	for i, group := range t.Groups {
		branch, stem := branches(i == len(t.Groups)-1)
		if group.Name == "" {
			group.Name = "(being removed)"
		}
		rows = append(rows, row{label: branch + group.Name})
		for j, r := range group.Resources {
			twig, _ := branches(j == len(group.Resources)-1)
			name := r.Type + "/" + r.Name
			if r.Namespace != "" && r.Namespace != t.Namespace {
				name += " in " + r.Namespace
			}
			rows = append(rows, row{stem + twig + name, string(r.State), age(r.LastUpdate), r.Message})
		}
	}

	var labelWidth, stateWidth, ageWidth int
	for i, r := range rows {
		r = row{Printable(r.label), Printable(r.state), r.age, Printable(r.why)}
		labelWidth = max(labelWidth, utf8.RuneCountInString(r.label))
		stateWidth, ageWidth = max(stateWidth, utf8.RuneCountInString(r.state)), max(ageWidth, len(r.age))
		rows[i] = r
	}
	var b strings.Builder
	for _, r := range rows {
		state := fmt.Sprintf("%-*s", stateWidth, r.state)
		if color && r.state != "" {
			state = "\x1b[" + colorOf(r.state) + "m" + state + "\x1b[0m"
		}
		b.WriteString(strings.TrimRight(fmt.Sprintf("%-*s  %s  %*s  %s", labelWidth, r.label, state, ageWidth, r.age, r.why), " ") + "\n")
	}
	return b.String()
}

func branches(last bool) (branch, stem string) {
	if last {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}

func colorOf(state string) string {
	switch state {
	case string(status.Ready):
		return "32"
	case string(status.Failed), status.ConditionStalled:
		return "31"
	}
	return "33"
}

// Printable returns text that a terminal shows as one line, and does not act on.
// A status holds whatever a webhook or another controller chose to say.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			b.WriteByte(' ')
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}
