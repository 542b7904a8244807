// Package tree draws an owner's status as a tree of groups and children.
package tree

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/formation-sdk/formation/status"
)

// State sums up an owner.
type State string

// The first three states are the engine's conditions, of which at most one is true.
const (
	Ready       State = status.ConditionReady
	Reconciling State = status.ConditionReconciling
	Stalled     State = status.ConditionStalled
	// Paused is the state of an owner that is not ready, and that nobody works on.
	Paused State = "Paused"
	// Deleting is the state of an owner that only finalizers keep.
	Deleting State = "Deleting"
	// Deleted is the last state that a watch reports.
	Deleted State = "Deleted"
	// Unknown is the state of an owner whose status is missing, is not the
	// engine's, or is about an earlier generation.
	Unknown State = "Unknown"
)

// Tree is one owner, and what its status says.
type Tree struct {
	Kind       string      `json:"kind"`
	Namespace  string      `json:"namespace,omitempty"`
	Name       string      `json:"name"`
	Generation int64       `json:"generation"`
	State      State       `json:"state"`
	Reason     string      `json:"reason,omitempty"`
	Message    string      `json:"message,omitempty"`
	Since      metav1.Time `json:"since,omitzero"`
	Canary     *Canary     `json:"canary,omitempty"`
	Groups     []Group     `json:"groups"`
}

// Group is one group of the formation. The children that are being removed have one with no name.
type Group struct {
	Name      string                   `json:"name"`
	Resources []*status.ResourceStatus `json:"resources"`
}

// New arranges a status by group.
func New(kind string, owner metav1.Object, s status.FormationStatus) Tree {
	t := Tree{Kind: kind, Namespace: owner.GetNamespace(), Name: owner.GetName(), Generation: owner.GetGeneration(), State: Unknown, Groups: []Group{}}
	switch ready := meta.FindStatusCondition(s.Conditions, status.ConditionReady); {
	case len(s.Conditions) == 0:
		t.Message = "it has no status yet: is its operator running?"
	case ready == nil || meta.FindStatusCondition(s.Conditions, status.ConditionReconciling) == nil:
		t.Message = "its conditions are not those of a formation"
	case ready.ObservedGeneration < t.Generation:
		t.Message = "its operator has not seen the latest change"
	default:
		t.State, t.Reason, t.Message, t.Since = Paused, ready.Reason, ready.Message, ready.LastTransitionTime
		for _, state := range [...]State{Ready, Reconciling, Stalled} {
			if c := meta.FindStatusCondition(s.Conditions, string(state)); c != nil && c.Status == metav1.ConditionTrue {
				t.State, t.Since = state, c.LastTransitionTime
			}
		}
	}
	if since := owner.GetDeletionTimestamp(); since != nil && t.State != Stalled {
		if t.State != Reconciling { // the engine is not the one that holds it
			t.Reason, t.Message = "", "waiting for finalizers: "+strings.Join(owner.GetFinalizers(), ", ")
		}
		t.State, t.Since = Deleting, *since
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

// Gone returns the tree of the same owner once it no longer exists.
func (t Tree) Gone() Tree {
	return Tree{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, Generation: t.Generation, State: Deleted, Groups: []Group{}}
}

// JSON returns the tree as an indented document, which is as safe to show as its text.
func (t Tree) JSON() (string, error) { return safeJSON(t) }

func safeJSON[T Tree | List](value T) (string, error) {
	document, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return "", err
	}
	// The encoder lets DEL and the C1 controls through, and terminals obey those too.
	var b strings.Builder
	for _, r := range string(document) {
		if r == '\n' || unicode.IsPrint(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String() + "\n", nil
}

type row struct {
	label, state, age, why string
}

// Text draws the tree, with ages as of now.
func (t Tree) Text(now time.Time, color bool) string {
	rows := []row{{t.Kind + " " + strings.TrimPrefix(t.Namespace+"/"+t.Name, "/"), string(t.State), age(now, t.Since), t.Message}}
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
			why := r.Message
			if why == "" && r.State != status.Ready {
				why = r.Reason
			}
			if m := r.Members; m != nil {
				name += fmt.Sprintf(" (%d/%d available, %d up to date)", m.Available, m.Wanted, m.UpToDate)
			}
			rows = append(rows, row{stem + twig + name, string(r.State), age(now, r.LastUpdate), why})
		}
	}
	return table(rows, color) + t.Canary.text(now)
}

func age(now time.Time, since metav1.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, now.Sub(since.Time)))
}

func table(rows []row, color bool) string {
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
		if color && r.state != "" && r.state != stateHeading {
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
