package formation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
)

// Edit returns a change to an object that is not a child: a stranger's, the owner, or a
// member of a [Set]. Its kind is declared in [Definition.Edits]. Seen is the object as Build read it,
// and change is given a copy.
//
// The write is locked to the version that was seen, or to the one that this pass's
// earlier edits made of that. If the object has changed since, nothing is written, and
// Build runs again. An edit is ready once it is made, or if it would change nothing.
// It is never undone, and a closed gate holds it back.
func Edit[T client.Object](seen T, change func(T)) Resource {
	return newEdit(seen, change, useEdit)
}

// EditStatus is [Edit] for the status subresource.
func EditStatus[T client.Object](seen T, change func(T)) Resource {
	return newEdit(seen, change, useEditStatus)
}

// Discard is an [Edit] that deletes the object.
func Discard(seen client.Object) Resource {
	return newEdit(seen, func(client.Object) {}, useDiscard)
}

func newEdit[T client.Object](seen T, change func(T), does use) *edit {
	e := &edit{does: does}
	if !isNil(seen) && change != nil {
		e.seen = seen
		e.change = func(obj client.Object) {
			copied, _ := obj.(T) // it is a copy of seen
			change(copied)
		}
	}
	return e
}

type edit struct {
	ConvergedGroup
	seen   client.Object
	change func(client.Object)
	does   use
}

var errEmptyEdit = errors.New("an edit needs an object and a change")

func (e *edit) Type() string { return "edit" }

func (e *edit) Name() string {
	if e.seen == nil {
		return ""
	}
	return e.seen.GetName()
}

func (e *edit) Runtime() client.Object { return e.seen }

func (e *edit) Create() (client.Object, error) {
	if e.seen == nil {
		return nil, errEmptyEdit
	}
	next := cache.Copy(e.seen)
	e.change(next)
	return next, nil
}

// asEdit finds an edit inside its wrappers.
func (e *edit) asEdit() *edit { return e }

// editPass is one pass's work on one edit.
type editPass struct {
	*pass
	*edit
	id    identity
	cache *cache.Kind
	child *childMemory
	chain *editChain
}

// editChain is the edits of one object in one pass. They are in different groups, so
// they run one after another.
type editChain struct {
	order   int           // of the last that was compiled
	from    string        // the version that Build saw
	current client.Object // what the edits so far have made of it
	arrived time.Time     // when the cache had that version
	begun   bool          // one has been sent, so the rest are not slowed
}

func (p *pass) compileEdit(c *child, e *edit) error {
	if e.seen == nil {
		return errEmptyEdit
	}
	gvk, err := p.kindOf(e.seen)
	if err != nil {
		return err
	}
	c.id, c.displayType = identity{gvk.GroupKind(), client.ObjectKeyFromObject(e.seen)}, strings.ToLower(gvk.Kind)
	_, err = p.cacheOf(gvk, e.does, map[use]string{useEdit: "Edits", useEditStatus: "Edits, with Status", useDiscard: "Edits, with Delete"}[e.does])
	if err != nil {
		return err
	}
	p.secrets.note(c.id.kind, e.seen)
	chain := p.edits[c.id]
	switch {
	case p.rehearsal == nil && (e.seen.GetUID() == "" || version(e.seen) == ""):
		return errors.New("an edit needs the object as it was read from the cluster")
	case c.hooked():
		return errors.New("an edit has no use for the hooks of the resource that wraps it")
	case chain == nil:
		chain = &editChain{from: version(e.seen), current: e.seen, arrived: p.cacheFor(c.id).Arrival(e.seen)}
	case chain.order == c.order:
		return fmt.Errorf("it is edited twice in group %q: a group's members have no order, so use two groups", c.group)
	case chain.from != version(e.seen):
		return errors.New("its edits were made from different versions: read it once")
	}
	chain.order, p.edits[c.id] = c.order, chain
	c.task = &editPass{pass: p, edit: e, id: c.id, cache: p.cacheFor(c.id), child: p.memory.child(c.id, p.number), chain: chain}
	return nil
}

func (e *editPass) converge(ctx context.Context, gate string, step *Step) {
	step.passing = true
	base, next := e.chain.current, e.seen
	var patch client.Patch
	err := guard(func() (err error) {
		if reflect.TypeOf(base) != reflect.TypeOf(e.seen) { // change takes the Go type that Build read it in
			base = cache.Copy(e.seen)
			err = copyInto(base, e.chain.current)
		}
		if next = cache.Copy(base); err == nil && e.does != useDiscard {
			e.change(next)
			e.secrets.note(e.id.kind, next)
			patch, err = e.patchFor(base, next)
		}
		return err
	})
	step.Action = ActionEdit
	if e.does == useDiscard {
		step.Action = ActionDelete
	}
	switch {
	case err != nil:
		step.Health = e.blame(reasonHookFailed, "its edit: ", err)
		return
	case e.does == useDiscard && base.GetDeletionTimestamp() != nil, e.does != useDiscard && patch == nil:
		step.Action, step.Health = ActionNone, ready()
		return
	case gate != "":
		step.Health = waiting(reasonGated, "waiting for %s", gate)
	case e.readOnly:
		step.Health = paused(step.Action)
	case e.rehearsal != nil:
		step.Health, step.Done = ready(), true
	default:
		step.Health = e.write(ctx, step, base, patch)
	}
	if e.rehearsal != nil {
		e.pretendEdit(step, base, next)
	}
}

// patchFor returns nil if there is no change.
func (e *editPass) patchFor(base, next client.Object) (client.Patch, error) {
	changed, err := changesIn(client.MergeFrom, base, next)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	// The API server would drop the other part without a word.
	switch _, status := changed["status"]; {
	case status && e.does == useEdit:
		return nil, errors.New("it changes status: use EditStatus for that")
	case e.does == useEditStatus && (!status || len(changed) > 1):
		return nil, errors.New("it changes more than status: use Edit for that")
	case client.ObjectKeyFromObject(next) != e.id.key || version(next) != version(base) || next.GetUID() != base.GetUID():
		return nil, errors.New("it changes the object's name, namespace, UID or version")
	}
	changed.Map("metadata")["resourceVersion"] = version(base)
	data, err := json.Marshal(changed)
	return client.RawPatch(types.MergePatchType, data), err
}

// An object may well be edited again and again, so only the pace is limited, and not the
// number as with repairs. That keeps a fight, or an edit that is never done, from running hot.
const (
	freeEdits = 20
	editEvery = 500 * time.Millisecond
)

// mayEdit also paces the updates of a Set's member. The caller spends the token once it has written.
func (p *pass) mayEdit(m *childMemory) bool {
	if m.edits == nil {
		m.edits = rate.NewLimiter(rate.Every(editEvery), freeEdits)
	}
	if m.edits.TokensAt(p.now) < 1 {
		p.wakeIn(editEvery)
		return false
	}
	return true
}

func (e *editPass) write(ctx context.Context, step *Step, base client.Object, patch client.Patch) Health {
	if !e.chain.begun && !e.mayEdit(e.child) {
		return waiting(reasonContested, "it keeps needing an edit, so edits are being slowed")
	}
	// A write that is known to conflict is not sent.
	if !e.reserve(e.cache, e.id, base) {
		return waiting(reasonProgressing, "it has changed since it was read, or is about to")
	}
	hash := fmt.Sprint(e.owner.GetGeneration(), "/", e.chain.from)
	again, problem := e.attempt(ctx, e.id, e.child, base, step.Action, hash, func() error {
		if err := e.confirm(); err != nil {
			return err
		}
		return e.sendEdit(ctx, base, patch)
	})
	switch {
	case again:
		e.wakeIn(0)
		return waiting(reasonProgressing, "it has changed since it was read")
	case problem != nil:
		return e.explain(problem)
	}
	step.Done = true
	if !e.chain.begun {
		e.chain.begun = e.child.edits.AllowN(e.now, 1)
	}
	e.logger.V(1).Info(step.Action.past() + " " + e.id.String())
	e.metrics.countWrite(e.id.kind, step.Action)
	return ready()
}

func (e *editPass) confirm() error {
	switch {
	case e.id == e.self: // its own version is in the lock
		return nil
	case e.does == useDiscard || e.uses(useOwn|useMember): // the edit may answer to a child that went with the owner
		return e.confirmOnce()
	}
	return e.confirmSince(e.chain.arrived)
}

func (e *editPass) sendEdit(ctx context.Context, base client.Object, patch client.Patch) (err error) {
	if e.does == useDiscard {
		e.chain.current = cache.Doomed(base, e.now)
		return e.doom(ctx, e.cache, base, client.Preconditions{UID: new(base.GetUID()), ResourceVersion: new(version(base))})
	}
	var edited client.Object
	sent := time.Now()
	if e.does == useEdit {
		edited, err = e.send(ctx, e.cache, e.id, patch)
	} else {
		edited, err = e.sendStatus(ctx, e.cache, e.id, patch)
	}
	if err != nil {
		return err
	}
	if e.chain.current = edited; e.id == e.self {
		e.probeOwners(sent, base, edited)
	}
	return nil
}

func (e *editPass) pretendEdit(step *Step, base, next client.Object) {
	if e.does == useDiscard {
		next = cache.Doomed(base, e.now)
	} else {
		step.changes = changesBetween(e.cache, base, next)
	}
	e.chain.current = next
	if pretended := e.cache.New(); step.Done && copyInto(pretended, next) == nil {
		e.rehearsal.stills[e.id.kind].Pretend(e.id.key, pretended)
	}
}
