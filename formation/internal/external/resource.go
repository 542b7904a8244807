package external

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// Memory is what is kept about a resource between passes.
type Memory struct {
	nextCheck time.Time
	// action is what Observe has found to be needed for the spec of that hash. Apply is tried until it succeeds.
	action member.Action
	hash   string
	// applied is set from then until the journal has the hash. Meanwhile the outputs are on their way to the Secret.
	applied bool
	outputs map[string]string
}

// A Resource is the member that keeps one external resource as it is wanted.
type Resource struct {
	*member.Info
	env      *member.Env
	claims   *call.Claims
	memory   *Memory
	slot     *call.Slot
	spec     Spec
	key      string
	order    int
	interval time.Duration

	specDigest string
	inputs     []object.ID
}

// Inputs returns the ConfigMaps and Secrets whose content is part of what is wanted.
func (r *Resource) Inputs() []object.ID { return r.inputs }

// EffectivePolicy is for a plan.
func (r *Resource) EffectivePolicy() child.Policy { return r.spec.Policy }

// Outputs returns the values that the Secret has yet to get, and the keys that it must keep.
func (r *Resource) Outputs() (fresh map[string]string, kept []string) {
	if r.memory.outputs != nil {
		return r.memory.outputs, nil
	}
	return nil, r.env.Journal.Read().Externals[r.key].Outputs
}

// inStatus is the record of a resource that was as wanted at the last check.
const inStatus = "checked"

// Converge implements member.Member.
func (r *Resource) Converge(ctx context.Context, gate member.Gate) member.Result {
	result := member.Result{Info: r.Info}
	if err := r.converge(ctx, gate, &result); err != nil {
		result.Health = r.env.Explain.Error(err)
	}
	if result.Health.IsReady() {
		result.Record.Hash = inStatus
	}
	return result
}

func (r *Resource) converge(ctx context.Context, gate member.Gate, result *member.Result) error {
	m := r.memory
	hash, err := r.hash(ctx)
	if err != nil {
		return waitingFor(gate, err)
	}
	if m.hash != hash {
		m.action, m.applied = member.None, false
	}
	record, owned := r.env.Journal.Read().Externals[r.key]
	sealed := r.spec.Policy.IsCreateOnly() && record.Hash != ""
	isChange := record.Hash != hash && record.Hash != journal.AnyHash && !sealed
	if !isChange {
		gate = gate.ForRepairs()
	}
	// Whatever the resource waits for, its removal must follow the policy of today.
	if owned && !gate.Paused {
		if err := r.record(ctx, func(*journal.External) {}); err != nil {
			return err
		}
	}
	if m.action == member.None {
		lostOutputs, err := r.hasLostOutputs(ctx)
		if err != nil {
			return err
		}
		if r.check(ctx, gate, need{hash, owned, record.Hash != "", isChange, lostOutputs}, result); m.action == member.None {
			return nil
		}
	}
	result.Action = m.action
	return r.apply(ctx, gate, result)
}

// waitingFor prefers a closed gate to a missing input, which an earlier group may be about to provide.
func waitingFor(gate member.Gate, err error) error {
	if hold := gate.Hold(member.Create); hold.Reason == status.ReasonGated {
		return hold.Err()
	}
	return err
}

func (r *Resource) hash(ctx context.Context) (string, error) {
	parts := []any{r.specDigest}
	for _, id := range r.inputs {
		digest, err := child.DigestOfInput(ctx, r.env, id)
		if err != nil {
			return "", err
		}
		parts = append(parts, digest)
	}
	return manifest.Digest(parts)[:32], nil
}

// need is what the journal and the cluster say of a resource, before the outside is asked.
type need struct {
	hash                  string
	owned, everApplied    bool
	isChange, lostOutputs bool
}

// action returns what is needed, given what Observe has found, or "" for a guess.
func (n need) action(found string, createOnly bool) member.Action {
	switch {
	case !n.owned && found != Missing && found != "":
		return member.Adopt
	case !n.everApplied:
		return member.Create
	case n.isChange:
		return member.Update
	case found == Missing, n.lostOutputs, found == Differs && !createOnly:
		return member.Repair
	}
	return member.None
}

// check calls Observe if that is due, and leaves the action that is needed in the memory.
func (r *Resource) check(ctx context.Context, gate member.Gate, n need, result *member.Result) {
	env, m, createOnly := r.env, r.memory, r.spec.Policy.IsCreateOnly()
	result.Action = n.action("", createOnly)
	routine := result.Action == member.None
	if routine && (gate.Paused || !env.Wake.Reached(m.nextCheck)) {
		result.Health = health.Ready()
		return
	}
	if !n.everApplied && !gate.Hold(member.Create).IsSet() && !r.claims.Claim(r.key, r.slot) {
		r.slot.Reset() // what it has found is out of date by the time that it gets its turn
		env.Wake.RetryIn(time.Second)
		result.Health = health.Waiting(status.ReasonQueued, "another owner is creating one with this ID")
		return
	}
	mayTake := n.owned || r.spec.Policy.Adopts()
	o := env.Call(ctx, r.slot, gate, result.Action, call.Request{
		Name: nameOf("Observe", r.ID), Token: fmt.Sprint(n.hash, mayTake),
		Run: func(ctx context.Context, c *call.Context) (health.Health, error) {
			state, err := r.spec.Observe(ctx, c)
			return health.Health{State: status.Ready, Reason: state}, err
		},
		Judge: func(o call.Outcome) health.Health { return judge(o.Found, mayTake) },
	})
	result.Done, result.Health = o.Started && o.Untried && !routine, o.Health
	wasReady := !m.nextCheck.IsZero() || !env.KeepsRecords || env.Stored[r.ID].Hash == inStatus
	switch {
	case o.Untried && routine && wasReady: // a check is no news until it has ended
		result.Health = health.Ready()
	case o.IsReady():
		r.slot.Reset()
		if m.action, m.hash = n.action(o.Found, createOnly), n.hash; m.action == member.None {
			r.checkLater()
		}
	case !o.Running && !n.owned:
		r.slot.Release()
	}
}

func judge(found string, mayTake bool) health.Health {
	switch {
	case !slices.Contains([]string{Missing, Differs, Current}, found):
		return health.Failed(status.ReasonHookFailed, "its Observe returned the state %q, which is none of %s, %s and %s", found, Missing, Differs, Current)
	case found != Missing && !mayTake:
		return health.Failed(status.ReasonNotOwned, "it exists and this owner has not created it, so it is left alone: remove it, or give it the policy AdoptIfUnowned")
	}
	return health.Ready()
}

func (r *Resource) checkLater() {
	r.memory.nextCheck = r.env.Wake.Now().Add(r.interval)
	r.env.Wake.RetryIn(r.interval)
}

// apply records the ID, calls Apply, waits for the outputs to be in their Secret, and records the hash.
func (r *Resource) apply(ctx context.Context, gate member.Gate, result *member.Result) error {
	env, m := r.env, r.memory
	if _, owned := env.Journal.Read().Externals[r.key]; !owned {
		if result.Health = gate.Hold(m.action); result.Health.IsSet() {
			m.action = member.None // someone else may have made it by the time that the gate opens
			r.slot.Release()
			return nil
		}
		if err := r.record(ctx, func(*journal.External) {}); err != nil {
			return err
		}
	}
	if !m.applied {
		if !gate.Hold(m.action).IsSet() { // an Apply that is cut short, or whose outputs are lost, must be made again
			if err := r.record(ctx, func(e *journal.External) { e.Hash = unfinished(e.Hash) }); err != nil {
				return err
			}
		}
		lost, err := r.hasLostOutputs(ctx)
		if err != nil {
			return err
		}
		o := env.Call(ctx, r.slot, gate, m.action, call.Request{
			Name: nameOf("Apply", r.ID), Token: m.hash, Run: r.run, Judge: func(o call.Outcome) health.Health { return r.judgeOutputs(o.Outputs, lost) },
		})
		if result.Done, result.Health = o.Started, o.Health; !o.IsReady() {
			return nil
		}
		r.slot.Reset()
		if m.applied, result.Done = true, true; o.Outputs != nil {
			m.outputs = o.Outputs
		}
		env.AnnounceOutside(r.ID, m.action)
	}
	env.Secrets.Note(kinds.Secret, &corev1.Secret{StringData: m.outputs})
	result.Health = health.Ready() // the Secret comes next in this group, and holds up the later ones
	stored, err := r.storedOutputs(ctx)
	if err != nil || gate.Paused {
		return err
	}
	for key, value := range m.outputs {
		if have, found := stored[key]; r.spec.Secret != "" && (!found || string(have) != value) {
			return nil
		}
	}
	err = r.record(ctx, func(e *journal.External) {
		if e.Hash = m.hash; m.outputs != nil {
			e.Outputs = slices.Sorted(maps.Keys(m.outputs))
		}
	})
	if err != nil {
		return err
	}
	*m = Memory{}
	r.slot.Release()
	r.checkLater()
	return nil
}

// unfinished returns a hash that no spec has, and that still shows whether the resource was ever applied.
func unfinished(hash string) string {
	if hash == "" || hash == journal.AnyHash {
		return hash
	}
	return "applying"
}

func (r *Resource) run(ctx context.Context, c *call.Context) (health.Health, error) {
	outputs, err := r.spec.Apply(ctx, c)
	c.SetOutputs(outputs)
	return health.Ready(), err
}

func (r *Resource) record(ctx context.Context, change func(*journal.External)) error {
	before, owned := r.env.Journal.Read().Externals[r.key]
	next := before
	next.Order, next.OnRemoval = r.order, r.spec.Policy.OnRemoval
	change(&next)
	same := next.Hash == before.Hash && next.Order == before.Order && next.OnRemoval == before.OnRemoval && slices.Equal(next.Outputs, before.Outputs)
	if owned && same {
		return nil
	}
	return fault.Within("recording it in the owner", r.env.Journal.Update(ctx, func(e journal.Entries) { e.Externals[r.key] = next }))
}

// hasLostOutputs reports whether the Secret lacks a value that it had, and that only Apply can bring.
func (r *Resource) hasLostOutputs(ctx context.Context) (bool, error) {
	if r.spec.Secret == "" || r.memory.outputs != nil {
		return false, nil
	}
	stored, err := r.storedOutputs(ctx)
	return slices.ContainsFunc(r.env.Journal.Read().Externals[r.key].Outputs, func(key string) bool { _, found := stored[key]; return !found }), err
}

func (r *Resource) judgeOutputs(outputs map[string]string, lost bool) health.Health {
	for _, key := range slices.Sorted(maps.Keys(outputs)) {
		if r.spec.Secret != "" && len(validation.IsConfigMapKey(key)) > 0 {
			return health.Failed(status.ReasonHookFailed, "the key %q of an output may hold only letters, digits, '-', '_' and '.'", key)
		}
	}
	if lost && outputs == nil {
		return health.Failed(status.ReasonSecretLost, "its outputs are lost, and Apply has not returned them again: restore Secret %s", r.spec.Secret)
	}
	return health.Ready()
}

func (r *Resource) storedOutputs(ctx context.Context) (map[string][]byte, error) {
	if r.spec.Secret == "" {
		return nil, nil
	}
	return child.SecretData(ctx, r.env, object.NewID(kinds.Secret, cmp.Or(r.spec.Namespace, r.env.Owner.GetNamespace()), r.spec.Secret))
}
