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
	case o.live.GetDeletionTimestamp() != nil && expired(r, o):
		return decision{verdict: finished()}
	case o.live.GetDeletionTimestamp() != nil:
		return decision{verdict: terminating(o.live)}
	case o.standing == leftover:
		return decision{verdict: waiting(reasonTerminating, "waiting for the one that an earlier owner of this name had to be collected")}
	case o.standing == foreign:
		return decision{verdict: failed(reasonNotOwned, "it exists and belongs to %s, so it is left alone", o.holder)}
	case !o.manageable():
		return decision{verdict: failed(reasonNotOwned,
			"it exists and was not made for this owner, so it is left alone: remove it, or hand it over with the annotation %s=%s", AdoptKey, owner)}
	case o.exposed: // before anything that could be held back or refused
		return decision{action: ActionMark}
	case o.frozen && o.changed && !o.tampered && !o.sealed:
		return decision{verdict: heldByFreeze()}
	case o.frozen:
		return decision{}
	case o.lostFor != "":
		return decision{verdict: secretLost(o, owner)}
	case r.onChange == Replace && len(o.immutable) > 0:
		return decision{action: ActionReplace, fresh: true}
	case o.standing != ours:
		return decision{action: ActionAdopt, fresh: o.standing == unowned || o.changed}
	case o.changed && !o.tampered && !o.sealed:
		return decision{action: ActionUpdate, fresh: true}
	case len(o.drift) > 0 || o.tampered && !o.sealed:
		return decision{action: ActionRepair}
	case o.misMarked || o.releases:
		return decision{action: ActionMark}
	}
	return decision{}
}

func decideMissing(r rules, o observation) decision {
	switch {
	case o.lostFor != "":
		return decision{verdict: secretLost(o, o.mark.UID)}
	case expired(r, o):
		return decision{verdict: finished()}
	}
	// A StatefulSet that we deleted to grow it has left pods that nothing looks after.
	return decision{action: ActionCreate, fresh: o.record.hash != o.recordHash && o.record.kept == ""}
}

// expired reports whether a Job that is going or gone has done what is wanted of it.
func expired(r rules, o observation) bool {
	return r.ttl != nil && o.record.finished && o.record.hash == o.recordHash
}

func heldByFreeze() Health {
	return waiting(reasonFrozen, "a change is held back by its annotation %s", UpdateKey)
}

func finished() Health {
	return Health{State: status.Ready, Reason: reasonFinished, Message: "it succeeded, and its TTL has run out"}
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
		"the generated %s is lost, and a new one would not open the data in claim %s: %s, or to start over delete %s and then the claim",
		strings.Join(o.generate, ", "), o.lostFor, restore, o.lostBy)
}
