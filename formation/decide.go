package formation

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/status"
)

// decision is what one child needs.
type decision struct {
	action Action
	// fresh is set if the action brings something new or changed, which a closed gate holds back.
	fresh bool
	// verdict, if set, is where the child stands, in place of its own health.
	verdict Health
}

// decide is the plan for one child. It is pure.
func decide(r rules, o observation, owner types.UID) decision {
	switch {
	case o.live == nil:
		return decideMissing(r, o)
	case o.live.GetDeletionTimestamp() != nil:
		return decision{verdict: terminating(o.live)}
	case o.standing == leftover:
		return decision{verdict: waiting(reasonTerminating, "waiting for the one that an earlier owner of this name had to be collected")}
	case o.standing == foreign:
		return decision{verdict: failed(reasonNotOwned, "it exists and belongs to %s, so it is left alone", o.holder)}
	case !o.manageable():
		return decision{verdict: failed(reasonNotOwned,
			"it exists and was not made for this owner, so it is left alone: remove it, or hand it over with the annotation %s=%s", AdoptKey, owner)}
	case frozen(o.live):
		return decision{}
	case o.lostFor != "":
		return decision{verdict: secretLost(o, owner)}
	case r.onChange == Replace && len(o.immutable) > 0:
		return decision{action: ActionReplace, fresh: true}
	case o.standing != ours:
		return decision{action: ActionAdopt, fresh: o.standing == unowned || o.changed}
	case o.changed && r.onChange != CreateOnly:
		return decision{action: ActionUpdate, fresh: true}
	case len(o.drift) > 0 && r.onChange != CreateOnly:
		return decision{action: ActionRepair}
	case o.misMarked || o.releases:
		return decision{action: ActionMark}
	}
	return decision{}
}

func decideMissing(r rules, o observation) decision {
	known := o.record.hash == o.recordHash
	switch {
	case o.lostFor != "":
		return decision{verdict: secretLost(o, o.mark.UID)}
	case known && o.record.finished && r.ttl != nil:
		return decision{verdict: Health{State: status.Ready, Reason: reasonFinished, Message: "it succeeded, and has been removed"}}
	}
	return decision{action: ActionCreate, fresh: !known}
}

func terminating(live client.Object) Health {
	health := waiting(reasonTerminating, "waiting for it to be gone")
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		health.Message += " (finalizers: " + strings.Join(finalizers, ", ") + ")"
	}
	health.State = status.Deleting
	return health
}

func secretLost(o observation, owner types.UID) Health {
	restore := "put the value back"
	if o.live == nil {
		restore = "restore the Secret (one made by hand needs the annotation " + AdoptKey + "=" + string(owner) + ")"
	}
	return failed(reasonSecretLost,
		"the generated %s is lost, and a new one would not open the data in claim %s: %s, or delete the claim to start over",
		strings.Join(o.generate, ", "), o.lostFor, restore)
}
