package child

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// observation is all that deciding about one child needs to know. It names no kind.
type observation struct {
	// live is nil if there is no such object. A stranger's may be only metadata.
	live     client.Object
	relation ownership.Relation
	holder   string // of a foreign object
	mayAdopt bool
	// decoded is live as JSON, once tree has needed it, and decodeErr why it could not be had.
	decoded   manifest.Object
	decodeErr error

	want    manifest.Object // with the stamp
	stamp   string
	hash    string
	mark    ownership.Mark
	yielded []manifest.Path
	// hasBaseline is set if the stamp is on the workload, and not in its pod template.
	hasBaseline bool
	// record is what was last applied, and recordHash is the hash as a record would have it.
	record     member.Record
	recordHash string

	frozen    bool // by someone else's annotation
	sealed    bool // it keeps its content, by the policy CreateOnly or by the formation's own annotation
	content   contentState
	marking   markState
	drift     []string        // the fields that differ from what was applied
	immutable []string        // the immutable paths at which the wanted object has changed
	survey    *managed.Survey // once surveyed has been called
	// admitted are the wanted values that admission replaced on creation, and that cannot change now.
	admitted []managed.Change
	preview  *preview // once a plan has asked for it
	// edited is what an Update hook made of live, which it was given as unedited.
	unedited, edited manifest.Object

	// The kind's rules set the rest.

	blocked    health.Health    // if set, why its content must not be written
	ifGone     health.Health    // if set, it is not created again, and this is its verdict once it is going or gone
	ended      bool             // it is as wanted, but only a new one can run
	recomputed bool             // values that the engine computes are due, as when a certificate is renewed
	ungated    bool             // a gate must not delay its creation
	additions  []managed.Change // what the next write adds to want, as a plan shows that
	followUp   followUp
	growth     *handOver // set if the child is deleted without its pods
}

// contentState is what the hash on a live object says.
type contentState uint8

const (
	contentCurrent  contentState = iota
	contentOutdated              // something else is wanted now
	contentTampered              // it had the wanted hash, so this is drift and no change
)

// markState is how the engine's own metadata on a live object stands. Later ones are more urgent.
type markState uint8

const (
	markCurrent  markState = iota
	markOutdated           // it is due for a write that leaves its content alone
	markUnsafe             // its owner's deletion would do the wrong thing with it
)

// A followUp is work that a kind needs once the child's own action is done, or is held back by the gate.
type followUp interface {
	// run is given the object as the action has left it, and whether the action wrote anything.
	run(ctx context.Context, gate member.Gate, live client.Object, wrote bool) member.Result
	// describe adds what run has found to the child's description.
	describe(d *member.Description)
}

func (o *observation) mayWrite() bool {
	adoptable := o.relation == ownership.Unowned && o.mayAdopt
	return o.relation == ownership.Ours || o.relation == ownership.Returning || adoptable
}

func (o *observation) needsUpdate() bool { return o.content == contentOutdated && !o.sealed }

func (o *observation) needsRepair() bool {
	lostItsHash := o.content == contentTampered && !o.sealed
	return lostItsHash || len(o.drift) > 0
}

// keepsContent reports whether the action writes only what the engine itself adds to the object.
func (o *observation) keepsContent(action member.Action) bool {
	return action == member.Mark || o.sealed
}

// decision is what one child needs: a verdict or an action. If neither is set, the child needs nothing.
type decision struct {
	// verdict is where the child stands, in place of its own health.
	verdict health.Health
	action  member.Action
	// isChange is set if the action brings something new or changed, which a closed gate holds back.
	isChange bool
	// then, if set, comes after the action, or after finding that none is needed.
	then followUp
}

// decide is pure. Replaces is set under the policy Replace.
func decide(o *observation, replaces bool, owner types.UID) decision {
	d := decideAction(o, replaces, owner)
	if !d.verdict.IsSet() && !o.sealed {
		d.then = o.followUp
	}
	return d
}

func decideAction(o *observation, replaces bool, owner types.UID) decision {
	missing := o.live == nil
	switch {
	case missing && o.blocked.IsSet():
		return decision{verdict: o.blocked}
	case o.ifGone.IsSet() && missing, o.ifGone.IsSet() && object.IsDeleting(o.live):
		return decision{verdict: o.ifGone}
	case missing:
		return decision{action: member.Create, isChange: o.record.Hash != o.recordHash && !o.ungated}
	case object.IsDeleting(o.live):
		return decision{verdict: health.Terminating(o.live)}
	case o.relation == ownership.Leftover:
		return decision{verdict: health.Waiting(status.ReasonTerminating, "waiting for the one that an earlier owner of this name had to be collected")}
	case o.relation == ownership.Foreign, o.relation == ownership.RetainedByOther:
		return decision{verdict: health.Failed(status.ReasonNotOwned, "it exists and belongs to %s, so it is left alone", o.holder)}
	case !o.mayWrite():
		return decision{verdict: health.Failed(status.ReasonNotOwned,
			"it exists and was not made for this owner, so it is left alone: remove it, or hand it over with the annotation %s=%s", ownership.AdoptKey, owner)}
	case o.marking == markUnsafe: // before anything that could be held back or refused
		return decision{action: member.Mark}
	case o.frozen && o.needsUpdate():
		return decision{verdict: heldByFreeze()}
	case o.frozen:
		return decision{}
	case o.blocked.IsSet():
		return decision{verdict: o.blocked}
	case replaces && len(o.immutable) > 0:
		return decision{action: member.Replace, isChange: o.content == contentOutdated || o.relation == ownership.Unowned}
	case o.ended && o.relation == ownership.Ours && o.content == contentCurrent:
		return decision{action: member.Replace}
	case o.relation != ownership.Ours:
		return decision{action: member.Adopt, isChange: o.relation == ownership.Unowned || o.content != contentCurrent}
	case o.needsUpdate():
		return decision{action: member.Update, isChange: true}
	case o.needsRepair():
		return decision{action: member.Repair}
	case o.recomputed: // a certificate must not expire behind a closed gate
		return decision{action: member.Update}
	case o.marking == markOutdated:
		return decision{action: member.Mark}
	}
	return decision{}
}

func heldByFreeze() health.Health {
	return health.Waiting(status.ReasonFrozen, "a change is held back by its annotation %s", ownership.UpdateKey)
}
