package ownerstatus

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

type entries = []*status.ResourceStatus

func many(n int, like status.ResourceStatus) (list entries) {
	for i := range n {
		e := like
		e.Name, e.Hash = fmt.Sprint(like.Kind, i), strings.Repeat("h", 67)
		list = append(list, &e)
	}
	return list
}

func roomy() int { return maxOwner }

func TestEntriesThatMatterSurviveTheBound(t *testing.T) {
	ready := many(6000, status.ResourceStatus{Kind: "ConfigMap", State: status.Ready})
	failed := many(6000, status.ResourceStatus{Kind: "ConfigMap", State: status.Failed, Message: strings.Repeat("<", 2000)})
	for name, c := range map[string]struct {
		crowd entries
		last  status.ResourceStatus
	}{
		"a failure":            {ready, status.ResourceStatus{State: status.Failed}},
		"a finished Job":       {failed, status.ResourceStatus{State: status.Ready, Finished: true}},
		"a StatefulSet's gap":  {failed, status.ResourceStatus{State: status.Waiting, Kept: "{}"}},
		"a Set":                {ready, status.ResourceStatus{State: status.Ready, Members: &status.MemberCounts{}}},
		"a Secret's existence": {ready, status.ResourceStatus{State: status.Ready, Kind: "Secret"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := bounded(append(slices.Clip(c.crowd), &c.last), nil, roomy)
			data, err := json.Marshal(got)
			expect.NoError(t, err)
			expect.Equal(t, "it is listed", slices.Contains(got, &c.last), true)
			expect.Equal(t, "it fits", len(data) < maxList+smallList, true)
			expect.Equal(t, "the last entry", got[len(got)-1].Reason, status.ReasonNotListed)
		})
	}
}

func TestRecordOfAFinishedJobIsNeverDisplaced(t *testing.T) {
	jobs := many(6000, status.ResourceStatus{Kind: "Job", State: status.Ready, Finished: true})
	before := jobs[5000:]
	for _, room := range []int{maxOwner, 0} {
		got := bounded(jobs, before, func() int { return room })
		expect.Equal(t, "the earlier records", got[len(got)-1001:len(got)-1], before)
		expect.Equal(t, "it says what waits", strings.Contains(got[len(got)-1].Message, "get their TTL only once"), true)
		expect.Equal(t, "the next pass", bounded(jobs, got, func() int { return room }), got)
	}
}

func TestListThatFitsIsWhole(t *testing.T) {
	list := many(500, status.ResourceStatus{Kind: "ConfigMap", State: status.Ready})
	expect.Equal(t, "entries", bounded(list, nil, roomy), list)
}

func TestOnlyAFieldThatChangesBehaviourMakesACRDOutdated(t *testing.T) {
	sent := &status.FormationStatus{ObservedGeneration: 1, Resources: entries{{Name: "a", Hash: "h", Message: "m"}}}
	for want, stored := range map[string]status.FormationStatus{
		"":                                     {ObservedGeneration: 1, Resources: entries{{Name: "a", Hash: "h"}}},
		"resources[].hash resources[].message": {ObservedGeneration: 1, Resources: entries{{Name: "a"}}},
		"observedGeneration resources":         {},
	} {
		got := droppedFields(sent, &stored).UnsortedList()
		slices.Sort(got)
		expect.Equal(t, "dropped", strings.Join(got, " "), want)
	}
}
