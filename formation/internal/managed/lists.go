package managed

import (
	"cmp"
	"maps"
	"slices"

	"github.com/formation-sdk/formation/internal/manifest"
)

// This file is the part of a Survey that compares lists item by item.

// items merges a list with keys. Our items take the places of ours, in the wanted order.
func (s *surveyor) items(a at, want, live []any) (merged []any) {
	changed := false
	all := slices.Concat(live, want)
	keys := a.keys(all)
	places := pair(keys, want, live)
	all = all[:len(live)]
	var lost []any // wanted items that we have applied, and someone has removed
	for i, place := range places {
		if place >= 0 {
			continue
		}
		places[i], all, changed = len(all), append(all, want[i]), true
		if s.subject.Applied.hasItem(a.place, keys, want[i]) {
			lost = append(lost, want[i])
		}
	}
	if !slices.IsSorted(slices.DeleteFunc(slices.Clone(places), func(place int) bool { return place >= len(live) })) {
		s.Reordered = append(s.Reordered, a.path)
	}

	next := 0 // in want
	emitNext := func() (wasLive bool) {
		item, place := want[next], places[next]
		next++
		var was any
		if place < len(live) {
			was = live[place]
		}
		value, itemChanged := item, false
		here := a.item(stepTo(keys, all, place), item, was)
		if fields, ok := was.(map[string]any); ok && !here.heldWhole() {
			wanted, _ := item.(map[string]any)
			value, itemChanged = s.fields(here, wanted, fields)
		} else if was == nil {
			applied := s.subject.Applied.hasItem(a.place, keys, item)
			s.Differences = append(s.Differences, Difference{Change: Change{Path: here.path, To: item}, New: !applied, displaced: applied})
		} else {
			value, itemChanged = s.value(here, item, was)
		}
		merged, changed = append(merged, value), changed || itemChanged
		return was != nil
	}
	var theirs []suspect
	for place, item := range live {
		if slices.Contains(places, place) {
			for !emitNext() {
				continue
			}
			continue
		}
		here := a.item(stepTo(keys, all, place), nil, item)
		undone := s.cameBack(here, item) && s.undone.hasItem(a.place, keys, item)
		if undone || here.ours.exists() || s.itemWasOurs(a, keys, item) {
			s.remove(here, item, false)
			changed = true
			continue
		}
		merged, theirs = append(merged, item), append(theirs, suspect{here, item})
	}
	for next < len(want) {
		emitNext()
	}
	for _, other := range theirs {
		if changed {
			s.Rivals = append(s.Rivals, other.at.path)
		}
	}
	ours := len(live) - len(theirs)
	for _, path := range s.subject.Yielded { // such an item is in the record, and in neither list
		if len(path) == len(a.path)+1 && path.HasPrefix(a.path) {
			ours++
		}
	}
	if lostAndDropped := s.subject.Applied.lengthOf(a.place) - ours - len(lost); lostAndDropped > 0 {
		s.suspectByHand(theirs)
	}
	s.suspect(a, keys, lost, theirs)
	return merged
}

// suspect looks for the items that have taken the place of lost ones. Removing an item leaves no
// trace of who did it. So an item counts as a substitute if it equals a lost one but for its key,
// if it came at the same time as the loss, or if its manager has displaced something else of ours.
func (s *surveyor) suspect(list at, keys []string, lost []any, theirs []suspect) {
	if len(lost) == 0 {
		return
	}
	previous := s.subject.Previous
	var resembling, recent managers
	for _, other := range theirs {
		if previous != nil && previous.Get(other.at.path) != nil {
			continue // it was there beside ours
		}
		s.suspects = append(s.suspects, other)
		if previous != nil {
			recent |= other.at.holders()
		}
		for _, item := range lost {
			fields, _ := item.(map[string]any)
			fields = maps.Clone(fields)
			maps.DeleteFunc(fields, func(name string, _ any) bool { return slices.Contains(keys, name) })
			substitute, _ := other.item.(map[string]any)
			if manifest.Contains(substitute, fields) || s.subject.Applied.resembles(list.place.item(item), keys, substitute) {
				resembling |= other.at.holders()
			}
		}
	}
	s.displacers |= cmp.Or(resembling, recent&s.byHand, recent)
}

// suspectByHand is for a list that has lost an item which is no longer wanted either, so that
// nothing is left to compare with. What a person has added since is taken for its substitute.
func (s *surveyor) suspectByHand(theirs []suspect) {
	for _, other := range theirs {
		if byHand := other.at.holders() & s.byHand; byHand != 0 && s.subject.Previous.Get(other.at.path) == nil {
			s.suspects, s.displacers = append(s.suspects, other), s.displacers|byHand
		}
	}
}

// keptEmpty is for a wanted list. An apply that removes its last item leaves no list at all.
func (s *surveyor) keptEmpty(a at, merged, live []any) []any {
	if len(merged) > 0 {
		return merged
	}
	if len(live) > 0 {
		s.Leftovers = append(s.Leftovers, Change{Path: a.path, From: live, To: []any{}})
	}
	return []any{}
}

// itemWasOurs is for an item that is not wanted. If the record fits it no better than what is wanted
// now does, the record speaks of a wanted item that shares a key with it, as 53/TCP does with 53/UDP.
func (s *surveyor) itemWasOurs(list at, keys []string, item any) bool {
	fit := s.subject.Applied.matchingKeys(list.place, keys, item)
	if fit > 0 {
		return fit > s.wantedRecord().matchingKeys(list.place, keys, item)
	}
	name := list.place.item(item).field("name") // a dropped item keeps that when someone edits its key
	return s.subject.Applied.has(name) && !s.wantedRecord().has(name)
}

// set merges a list whose values are held one by one, such as finalizers.
func (s *surveyor) set(a at, want, live []any) []any {
	wasApplied := func(item any) bool { return s.subject.Applied.hasValue(a.place.item(item), item) }
	missing := slices.DeleteFunc(slices.Clone(want), func(item any) bool { return slices.Contains(live, item) })
	kept := slices.DeleteFunc(slices.Clone(live), func(item any) bool { return !wasApplied(item) })
	lost := slices.ContainsFunc(missing, wasApplied) || len(kept) < s.subject.Applied.lengthOf(a.place)
	previous, _ := s.subject.Previous.Get(a.path).([]any)
	needsUpdate := false
	merged := slices.DeleteFunc(slices.Clone(live), func(item any) bool {
		here := a.item(manifest.Step{}, nil, item)
		// A value that came with the loss of one of ours has taken its place. A finalizer never has.
		isSubstitute := lost && !slices.Contains(previous, item) && !a.inMetadata()
		goes := here.ours.exists() || wasApplied(item) || isSubstitute
		if !goes || slices.Contains(want, item) {
			return false
		}
		needsUpdate = needsUpdate || s.Author >= 0 || !here.ours.exists() || here.holders() != 0
		return true
	})
	if len(missing) == 0 && len(merged) == len(live) {
		return live
	}
	for _, item := range missing {
		merged = slices.Insert(merged, min(slices.Index(want, item), len(merged)), item)
	}
	change := Change{Path: a.path, From: live}
	if len(merged) > 0 {
		change.To = merged
	}
	s.Differences = append(s.Differences, Difference{Change: change, New: !lost, displaced: lost})
	if needsUpdate {
		s.Leftovers = append(s.Leftovers, change)
	}
	return merged
}
