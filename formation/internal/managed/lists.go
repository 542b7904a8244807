package managed

import (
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
		undone := s.cameBack(here) && s.undone.hasItem(a.place, keys, item)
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
	s.suspect(keys, lost, theirs)
	return merged
}

// suspect looks for the items that have taken the place of lost ones. Removing an item leaves no
// trace of who did it. So an item counts as a substitute if it equals a lost one but for its key,
// if it came at the same time as the loss, or if its manager has displaced something else of ours.
func (s *surveyor) suspect(keys []string, lost []any, theirs []suspect) {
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
			if manifest.Contains(other.item, fields) {
				resembling |= other.at.holders()
			}
		}
	}
	if resembling == 0 {
		resembling = recent
	}
	s.displacers |= resembling
}

// itemWasOurs is for an item that is not wanted. If the record fits it no better than what is wanted
// now does, the record speaks of a wanted item that shares a key with it, as 53/TCP does with 53/UDP.
func (s *surveyor) itemWasOurs(list at, keys []string, item any) bool {
	fit := s.subject.Applied.matchingKeys(list.place, keys, item)
	return fit > 0 && fit > s.wantedRecord().matchingKeys(list.place, keys, item)
}

// set merges a list whose values are held one by one, such as finalizers.
func (s *surveyor) set(a at, want, live []any) []any {
	wasApplied := func(item any) bool { return s.subject.Applied.hasValue(a.place.item(item), item) }
	missing := slices.DeleteFunc(slices.Clone(want), func(item any) bool { return slices.Contains(live, item) })
	lost := slices.ContainsFunc(missing, wasApplied)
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
	merged = append(merged, missing...)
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
