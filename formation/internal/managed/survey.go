package managed

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/manifest"
)

// A Subject is a live object, and what is wanted of it.
type Subject struct {
	Manager    string
	Entries    []metav1.ManagedFieldsEntry
	Live, Want manifest.Object
	// Yielded are the paths at which the live values stay.
	Yielded []manifest.Path
	// Applied is what we last applied. If that is not known and we hold no field, the object is
	// being adopted, and its author's fields count as ours.
	Applied LastApplied
	// Marked is set if the object has an engine's mark and hash. Whoever holds its fields is then not its author.
	Marked bool
	// Dropped is what we applied before that. It goes again if it comes back with an edit that
	// displaces something of ours, as after kubectl rollout undo.
	Dropped LastApplied
	// Allocated names the fields whose values the API server picks once, and would not pick again.
	Allocated []string
	// Previous is the object as it was when it last had no drift, or nil.
	Previous manifest.Object
}

// A Survey compares an object with what is wanted by their values. Who holds a field tells it
// only whether a field that is not wanted may stay.
type Survey struct {
	// Merged is the live object with what is wanted, and without what has to go.
	Merged manifest.Object
	// Differences are the wanted values that the object lacks, and the fields that we no longer want.
	Differences []Difference
	// Reordered are the lists in which our items are in another order.
	Reordered []manifest.Path
	// Leftovers have to go, and an apply would not remove them.
	Leftovers []Change
	// Doubtful are the fields inside a dropped one that go with it if they are defaults. A restore
	// gives defaults and others' additions the same manager.
	Doubtful []Change
	// Extras are the fields that stay, are not ours, and may be defaults. Nobody holds those in Unheld.
	Extras, Unheld []manifest.Path
	// Rivals are the fields and list items that stay beside a change, and so may exclude it.
	Rivals []manifest.Path
	// Filled are our empty placeholders that a controller has filled in.
	Filled []manifest.Path
	// Inexact is set if someone else has written a value that differs from ours only as a default would.
	Inexact bool
	// Untracked is set if someone has written in a way that managedFields do not show.
	Untracked bool
	// Author is the position of the entry that is being taken over, or -1.
	Author int

	subject Subject
}

// Again surveys the same subject with a fuller copy of the live object, or other entries.
func (s Survey) Again(live manifest.Object, entries []metav1.ManagedFieldsEntry) (Survey, error) {
	s.subject.Live, s.subject.Entries = live, entries
	return s.subject.Survey()
}

// A Difference is a Change that a write is to make.
type Difference struct {
	Change
	// New is false if we have applied the same value before.
	New bool
	// Admitted is set if we hold the field, and it does not have the value that we last applied.
	Admitted bool
	// displaced is set if someone else has changed or removed the field.
	displaced bool
}

type surveyor struct {
	Survey
	undone LastApplied // what is taken to have come back with an undo
	wanted LastApplied // once wantedRecord has been called
	byHand managers    // kubectl's
	// displacers have changed a value of ours, and suspects are others' items in a list that has lost one of ours.
	displacers managers
	suspects   []suspect
}

type suspect struct {
	at   at
	item any
}

// Survey is pure.
func (subject Subject) Survey() (Survey, error) {
	survey, err := subject.survey(nil)
	displaced := slices.ContainsFunc(survey.Differences, func(d Difference) bool { return d.To != nil && d.displaced })
	if err != nil || !displaced || len(subject.Dropped) == 0 {
		return survey, err
	}
	return subject.survey(subject.Dropped)
}

func (subject Subject) survey(undone LastApplied) (Survey, error) {
	s := surveyor{undone: undone, Survey: Survey{Author: -1, subject: subject}}
	top, err := s.readEntries()
	if err != nil {
		return Survey{}, err
	}
	skipped := append(slices.Clip(subject.Yielded), manifest.Fields("apiVersion"), manifest.Fields("kind"), manifest.Fields("status"))
	for name := range subject.Live.Map("metadata") {
		if name != "labels" && name != "annotations" && name != "finalizers" {
			skipped = append(skipped, manifest.Fields("metadata", name))
		}
	}
	s.Merged, _ = s.fields(top, subject.Want.Without(skipped).Plain(), subject.Live.Without(skipped).Plain())
	for _, other := range s.suspects {
		if other.at.holders()&s.displacers != 0 {
			s.Merged.Set(other.at.path, nil)
			s.Leftovers = append(s.Leftovers, Change{Path: other.at.path, From: other.item})
		}
	}
	kept := subject.Live.Clone()
	for _, path := range skipped {
		s.Merged.Set(path, kept.Get(path))
	}
	return s.Survey, nil
}

func (s *surveyor) readEntries() (top at, err error) {
	entries, manager := s.subject.Entries, s.subject.Manager
	applies := slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return isApply(e, manager) })
	if !applies && s.subject.Applied == nil && !s.subject.Marked {
		if s.Author, err = Author(entries, s.subject.Want); err != nil {
			return top, err
		}
	}
	top.place = root
	for i, entry := range entries {
		set, err := parse(entry)
		switch {
		case err != nil:
			return top, err
		case isApply(entry, manager), i == s.Author:
			top.ours = node{set: set}
			continue
		case strings.HasPrefix(entry.Manager, "kubectl"):
			s.byHand |= 1 << min(len(top.others), 63)
		}
		top.others = append(top.others, node{set: set})
		s.Untracked = s.Untracked || holdsAbsentField(node{set: set}, s.subject.Live)
	}
	return top, nil
}

// value returns the merged value of a wanted field, and whether the field itself changes.
func (s *surveyor) value(a at, want, live any) (merged any, changed bool) {
	wantFields, wantMap := want.(map[string]any)
	liveFields, liveMap := live.(map[string]any)
	wantItems, _ := want.([]any)
	liveItems, liveList := live.([]any)
	// An empty map is held whole too, and leaves the defaults in it. A selector has none.
	hasContent := len(wantFields) > 0 || strings.HasSuffix(strings.ToLower(a.path[len(a.path)-1].Name), "selector")
	atomicMap := a.heldWhole() && hasContent
	switch {
	case wantMap && liveMap && !atomicMap:
		merged, _ = s.fields(a, wantFields, liveFields)
		return merged, false
	case liveList && a.isSet():
		return s.keptEmpty(a, s.set(a, wantItems, liveItems), liveItems), false
	case liveList && a.keys(slices.Concat(wantItems, liveItems)) != nil:
		return s.keptEmpty(a, s.items(a, wantItems, liveItems), liveItems), false
	case same(want, live):
		s.Inexact = s.Inexact || !a.ours.exists() && !reflect.DeepEqual(want, live)
		return live, false
	case s.isFilled(a, want):
		s.Filled = append(s.Filled, a.path)
		return live, false
	}
	record := s.subject.Applied
	s.Differences = append(s.Differences, Difference{
		Change: Change{Path: a.path, From: live, To: want}, New: !record.hasValue(a.place, want),
		Admitted:  record.has(a.place) && a.ours.exists() && !record.hasValue(a.place, live),
		displaced: record.has(a.place) && !a.ours.exists(),
	})
	s.displacers |= a.holders()
	return want, true
}

// isFilled reports whether we want an empty text or list, and a controller has put a value there.
func (s *surveyor) isFilled(a at, want any) bool {
	items, isList := want.([]any)
	emptyList := isList && len(items) == 0
	wasFull := s.subject.Applied.has(a.place) && !s.subject.Applied.hasValue(a.place, want)
	if wasFull || a.ours.exists() || a.holders()&^s.byHand == 0 {
		return false
	}
	return want == "" || emptyList
}

// fields merges a map. Want is nil if the map itself is no longer wanted.
func (s *surveyor) fields(a at, want, live map[string]any) (merged map[string]any, changed bool) {
	merged = map[string]any{}
	var rivals []manifest.Path
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(live))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		field := a.field(name)
		value, changes := live[name], false
		switch {
		case want[name] != nil:
			value, changes = s.value(field, want[name], live[name])
		case value == nil:
		case s.wasOurs(field, value):
			// An apply that removes the last field of a wanted map leaves null in place of the map.
			value, changes = s.dropped(field, value, want != nil && len(want) == 0), true
		case field.inMetadata():
		case !isBlank(value):
			rivals = append(rivals, field.path)
			s.noteExtra(field, value)
		case field.holders() != 0: // such as emptyDir: {}, which says something although it is empty
			rivals = append(rivals, field.path)
		}
		if value != nil {
			merged[name] = value
		}
		changed = changed || changes
	}
	if changed {
		s.Rivals = append(s.Rivals, rivals...)
	}
	return merged, changed
}

// noteExtra leaves out a list of objects, such as a sidecar's volumes. No default is derived as one, and other fields may refer to it.
func (s *surveyor) noteExtra(a at, live any) {
	if IsListOfObjects(live) || s.isAllocated(a) {
		return
	}
	s.Extras = append(s.Extras, a.path)
	if a.holders() == 0 {
		s.Unheld = append(s.Unheld, a.path)
	}
}

func (s *surveyor) isAllocated(a at) bool {
	return slices.Contains(s.subject.Allocated, a.path[len(a.path)-1].Name)
}

// IsListOfObjects reports whether a decoded value is a list whose items have fields.
func IsListOfObjects(value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool { _, isMap := item.(map[string]any); return isMap })
}

// wasOurs is for a field that is not wanted. List items without distinct names share their places,
// so the record says nothing of a place that another item still has.
func (s *surveyor) wasOurs(a at, live any) bool {
	switch {
	case s.Author >= 0 && s.isAllocated(a):
		return false
	case a.ours.exists(), s.cameBack(a, live) && s.undone.hasAny(a.place, live):
		return true
	case !s.subject.Applied.has(a.place):
		return false
	}
	return !s.wantedRecord().has(a.place)
}

func (s *surveyor) wantedRecord() LastApplied {
	if s.wanted == nil {
		s.wanted = NewLastApplied(s.subject.Want)
	}
	return s.wanted
}

// cameBack reports whether the field may have come with the edit that is being undone.
func (s *surveyor) cameBack(a at, live any) bool {
	if s.undone == nil || a.holders() == 0 {
		return false
	}
	switch previous := s.subject.Previous.Get(a.path).(type) {
	case map[string]any, []any:
		return isBlank(previous)
	default:
		return previous != live // it was absent, or had its default
	}
}

// dropped returns what stays of a field that we no longer want: only what others have added to it.
func (s *surveyor) dropped(a at, live any, byUpdate bool) any {
	fields, isMap := live.(map[string]any)
	items, _ := live.([]any)
	var rest any
	switch {
	case a.heldWhole():
	case isMap && s.hasAdditions(a, fields):
		rest, _ = s.fields(a, nil, fields)
	case a.isSet():
		rest = s.set(a, nil, items)
	case a.keys(items) != nil:
		rest = s.items(a, nil, items)
	default:
		s.remove(a, live, byUpdate)
		if s.Author < 0 && s.noteDoubtful(a, fields) && !a.inMetadata() {
			s.Rivals = append(s.Rivals, a.path)
		}
		return nil
	}
	if a.heldWhole() {
		s.remove(a, live, byUpdate)
	}
	if isBlank(rest) {
		return nil
	}
	if !a.inMetadata() {
		s.Rivals = append(s.Rivals, a.path) // what is left of a struct may not be valid
	}
	return rest
}

// hasAdditions reports whether a map of ours has fields that someone else has added. A manager
// that also holds our own fields there, as after a restore, holds the defaults too.
func (s *surveyor) hasAdditions(a at, fields map[string]any) bool {
	var ofOurs, ofRest managers
	hasOurs := a.ours.exists() // if not, the rest has displaced ours
	for name, value := range fields {
		if field := a.field(name); s.wasOurs(field, value) {
			hasOurs = true
			ofOurs |= field.holders()
		} else {
			ofRest |= field.holders()
		}
	}
	isCollection := a.inMetadata() || len(a.path) == 1 // labels, annotations or data, which have no defaults
	added := hasOurs && ofRest&^ofOurs != 0
	return isCollection || added
}

// noteDoubtful looks in a dropped map for fields that someone holds and we never set, and reports whether there are any.
func (s *surveyor) noteDoubtful(a at, fields map[string]any) bool {
	before, names := len(s.Doubtful), slices.Sorted(maps.Keys(fields))
	if !slices.ContainsFunc(names, func(name string) bool { return s.wasOurs(a.field(name), fields[name]) }) {
		return false // they have displaced ours
	}
	for _, name := range names {
		switch field, value := a.field(name), fields[name]; {
		case s.wasOurs(field, value):
			inner, _ := value.(map[string]any)
			s.noteDoubtful(field, inner)
		case field.holders() != 0 && !isBlank(value):
			s.Doubtful = append(s.Doubtful, Change{Path: field.path, From: value})
		}
	}
	return len(s.Doubtful) > before
}

func (s *surveyor) remove(a at, live any, byUpdate bool) {
	change := Change{Path: a.path, From: live}
	s.Differences = append(s.Differences, Difference{Change: change, New: true})
	if byUpdate || s.Author >= 0 || !a.ours.exists() || a.holders() != 0 {
		s.Leftovers = append(s.Leftovers, change)
	}
}

// isBlank reports whether a value says nothing, like the empty structs that a Go type leaves.
func isBlank(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, field := range v {
			if !isBlank(field) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == nil
}
