package rollout_test

import (
	"fmt"
	"strconv"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/status"
)

// wantingV2 returns slots with a healthy member at each given revision, or with none for "".
func wantingV2(revisions ...string) (slots []formation.Slot) {
	for i, revision := range revisions {
		slot := formation.Slot{Key: strconv.Itoa(i), Revision: "v2"}
		if revision != "" {
			slot.Instances = []formation.Instance{{
				Key: slot.Key, Name: "web-" + slot.Key, Revision: revision,
				Health: formation.Health{State: status.Ready}, Available: true,
			}}
		}
		slots = append(slots, slot)
	}
	return slots
}

func printDecision(d formation.Decision) {
	var deleted []string
	for _, instance := range d.Delete {
		deleted = append(deleted, instance.Name)
	}
	fmt.Println("create", d.Create, "delete", deleted)
}

func ExampleOrdered() {
	printDecision(rollout.Ordered{}.Decide(wantingV2("v1", "", "")))
	printDecision(rollout.Ordered{}.Decide(wantingV2("v1", "v1", "v2")))
	// Output:
	// create [1] delete []
	// create [] delete [web-1]
}

// The empty slot spends half of the budget.
func ExampleBudgeted() {
	printDecision(rollout.Budgeted{MaxUnavailable: 2}.Decide(wantingV2("v1", "v1", "v1", "")))
	// Output: create [3] delete [web-2]
}

func ExampleRecreate() {
	printDecision(rollout.Recreate{}.Decide(wantingV2("v1", "")))
	printDecision(rollout.Recreate{}.Decide(wantingV2("", "")))
	// Output:
	// create [] delete [web-0]
	// create [0 1] delete []
}
