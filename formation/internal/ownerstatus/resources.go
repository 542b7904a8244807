package ownerstatus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// The bounds of status.resources, in bytes of JSON.
const (
	maxEntryMessage = 2 << 10
	// maxList is some 700 entries. The records of finished Jobs may take up to maxRecords.
	maxList    = 256 << 10
	maxRecords = 768 << 10
	// maxOwner leaves room for the conditions below etcd's default limit of 1.5 MiB.
	maxOwner = 1280 << 10
	// smallList fits beside any owner that could be stored.
	smallList = 32 << 10
)

// firstProblems is how many of the children that are not ready come before any that are.
const firstProblems = 50

// resources returns an entry for each member, given the entries from before.
func resources(before []*status.ResourceStatus, s *member.Summary, now metav1.Time) (after []*status.ResourceStatus) {
	previous := make(map[object.ID]*status.ResourceStatus, len(before))
	for _, entry := range before {
		if entry != nil {
			previous[member.IDOf(entry)] = entry
		}
	}
	for _, r := range s.Results {
		over := r.Transient && r.Health.IsReady()
		if over || r.Health.Reason == status.ReasonGone {
			continue
		}
		entry := &status.ResourceStatus{
			Name: r.ID.Key.Name, Namespace: r.ID.Key.Namespace, Type: r.Type, Group: r.ID.Kind.Group, Kind: r.ID.Kind.Kind,
			ConvergeGroup: r.Group, State: r.Health.State, Reason: r.Health.Reason, Message: health.Shorten(r.Health.Message, maxEntryMessage),
			Hash: r.Record.Hash, UID: r.Record.UID, Finished: r.Record.Finished, Kept: r.Record.Kept,
			Members: r.Counts, LastUpdate: now,
		}
		old := previous[r.ID]
		if old != nil && s.Incomplete && r.Group == "" { // it was left out, and may come back
			entry.Hash, entry.UID, entry.Finished, entry.Kept = old.Hash, old.UID, old.Finished, old.Kept
		}
		if old != nil && old.State == entry.State && old.Hash == entry.Hash {
			entry.LastUpdate = old.LastUpdate
		}
		delete(previous, r.ID)
		after = append(after, entry)
	}
	if !s.Incomplete {
		return after
	}
	// What was left out and is not up for removal keeps its record too, or a Job that has expired would run again.
	for _, entry := range before {
		if entry != nil && entry.Hash != "" && previous[member.IDOf(entry)] == entry {
			after = append(after, leftOut(entry, now))
		}
	}
	return after
}

func leftOut(old *status.ResourceStatus, now metav1.Time) *status.ResourceStatus {
	entry := old.DeepCopy()
	if entry.State != status.Waiting {
		entry.LastUpdate = now
	}
	entry.ConvergeGroup, entry.State, entry.Reason = "", status.Waiting, status.ReasonGated
	entry.Message = "it is left out while the formation awaits something"
	return entry
}

// sizeOf is about the length of an entry's JSON. It is more, unless most of the text needs escaping.
func sizeOf(e *status.ResourceStatus) int {
	const keys, counts = 200, 100
	size := keys + len(e.Name) + len(e.Namespace) + len(e.Type) + len(e.Group) + len(e.Kind) + len(e.ConvergeGroup) +
		len(e.Reason) + len(e.Hash) + len(e.UID)
	for _, text := range [...]string{e.Message, e.Kept} {
		if text != "" {
			quoted, _ := json.Marshal(text) // a string always can be
			size += len(quoted)
		}
	}
	if e.Members != nil {
		size += counts
	}
	return size
}

// roomIn returns how many bytes an owner has left for the entries. The owner has none at the time.
func roomIn(owner client.Object) int {
	data, _ := json.Marshal(owner) // it was decoded from JSON
	return maxOwner - len(data)
}

// A rank says how much is lost with an entry. The lower ones are listed first.
type rank uint8

const (
	// indispensable is the only trace of an object that is gone, or about to go.
	indispensable rank = iota
	firstProblem
	// newlyFinished is a Job that gets no TTL until it is listed, so it cannot run again.
	newlyFinished
	// consulted is a Set, whose hash lets it go on behind a gate, or a Secret, whose hash shows that it once had its values.
	consulted
	problem
	// ordinary is a child whose own annotations say what its entry would.
	ordinary
)

func ranksOf(entries, before []*status.ResourceStatus) []rank {
	finished := map[object.ID]bool{}
	for _, e := range before {
		if e != nil && e.Finished {
			finished[member.IDOf(e)] = true
		}
	}
	ranks, problems := make([]rank, len(entries)), 0
	for i, e := range entries {
		id := member.IDOf(e)
		isProblem, stillFinished := e.State != status.Ready && e.Reason != status.ReasonGated, e.Finished && finished[id]
		switch {
		case e.Kept != "", stillFinished:
			ranks[i] = indispensable
		case isProblem && problems < firstProblems:
			ranks[i] = firstProblem
			problems++
		case e.Finished:
			ranks[i] = newlyFinished
		case e.Members != nil, id.Kind == kinds.Secret:
			ranks[i] = consulted
		case isProblem:
			ranks[i] = problem
		default:
			ranks[i] = ordinary
		}
	}
	return ranks
}

// bounded returns the entries that fit, in their order, and then one that counts the others.
// It depends on nothing but its arguments, so a restart lists the same ones.
func bounded(entries, before []*status.ResourceStatus, room func() int) []*status.ResourceStatus {
	sizes, order, total := make([]int, len(entries)), make([]int, len(entries)), 0
	for i, e := range entries {
		sizes[i], order[i] = sizeOf(e), i
		total += sizes[i]
	}
	if total <= smallList {
		return entries
	}
	ranks, left := ranksOf(entries, before), room()
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	// Records and the rest are counted apart, so that a Job's turning indispensable displaces nothing.
	listed, records, others := make([]bool, len(entries)), 0, 0
	for _, i := range order {
		used, limit := &others, maxList
		if ranks[i] == indispensable || ranks[i] == newlyFinished {
			used, limit = &records, maxRecords
		}
		fits := *used+sizes[i] <= limit && records+others+sizes[i] <= left
		if fits || ranks[i] == indispensable {
			listed[i] = true
			*used += sizes[i]
		}
	}
	var kept, omitted []*status.ResourceStatus
	for i, e := range entries {
		if listed[i] {
			kept = append(kept, e)
		} else {
			omitted = append(omitted, e)
		}
	}
	if len(omitted) == 0 {
		return kept
	}
	return append(kept, countOf(omitted))
}

// countOf returns the entry that stands for those that are not listed.
func countOf(omitted []*status.ResourceStatus) *status.ResourceStatus {
	entry := &status.ResourceStatus{Name: "*", Type: "more", State: status.Ready, Reason: status.ReasonNotListed}
	ready, finished := 0, 0
	for _, e := range omitted {
		switch {
		case e.State == status.Ready:
			ready++
		case e.State == status.Failed:
			entry.State = status.Failed
		case entry.State == status.Ready:
			entry.State = status.Waiting
		}
		if e.Finished {
			finished++
		}
	}
	entry.Message = fmt.Sprintf("there is no room to list %d more, of which %d are ready", len(omitted), ready)
	if finished > 0 {
		entry.Message += fmt.Sprintf("; %d are finished Jobs, which get their TTL only once there is room to record that", finished)
	}
	return entry
}
