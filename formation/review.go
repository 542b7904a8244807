package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// maxWarnings keeps a change to many children within what the API server passes on.
const maxWarnings = 10

// A verdict is what the plan of a change tells the one who asks for it.
type verdict struct {
	refusal  string
	warnings []string
}

// review plans a change. It refuses only a stall that the change itself brings, and that nothing
// which may still arrive can end. Any other stall is a warning.
//
// Nothing proves that a request is the API server's. So it learns about the cluster only if it has
// the UID of a stored owner, and the content of an input only if that owner's status could show it.
func (a *admitter) review(ctx context.Context, change specChange) (v verdict, err error) {
	isNew := change.stored == nil
	if !isNew { // kubectl replace drops these, and the engine puts them back
		annotations := labels.Merge(change.owner.GetAnnotations(), nil)
		for _, key := range [...]string{ownership.JournalKey(a.def.catalog.Controller), ownership.FinishedKey} {
			if value := change.stored.GetAnnotations()[key]; value != "" {
				annotations[key] = value
			}
		}
		change.owner.SetAnnotations(annotations)
	}
	next, err := a.outlookOf(ctx, change.owner, isNew)
	if err == nil && len(next.stalls)+len(next.effects) == 0 {
		return v, nil
	}
	var before outlook
	if !isNew {
		needsComparing := len(next.stalls) > 0 || next.readsSecret
		stored, err := a.readOwner(ctx, change.owner, needsComparing)
		if err != nil || stored.GetUID() != change.owner.GetUID() {
			return v, client.IgnoreNotFound(err)
		}
		if needsComparing {
			before, _ = a.outlookOf(ctx, stored, false) // without it, every input and every stall counts as new
		}
	}
	newInputs := next.inputs.Difference(before.inputs)
	// Whatever was said, or left unsaid, would show whether a Secret of the caller's choice exists.
	namesSecret := next.listsSecrets || slices.ContainsFunc(newInputs.UnsortedList(), func(id object.ID) bool { return id.Kind == kinds.Secret })
	if namesSecret || isNew && newInputs.Len() > 0 {
		return v, nil
	}
	if err != nil {
		return v, err
	}
	// A pause is how a person makes room for a change that needs their own work, such as deleting a child.
	mayRefuse := newInputs.Len() == 0 && !ownership.IsPaused(change.owner)
	var refusals []string
	for _, s := range next.stalls {
		switch {
		case next.readsSecret && s.mayQuoteInputs:
		case newInputs.Len() > 0 && s.mayQuoteInputs:
			v.warnings = append(v.warnings, "as things are now, this stalls: see the status once it is applied")
		case mayRefuse && s.isCertain && !slices.Contains(before.stalls, s):
			refusals = append(refusals, s.message)
		default:
			v.warnings = append(v.warnings, "as things are now, this stalls: "+s.message)
		}
	}
	if len(refusals) > 0 {
		return verdict{refusal: strings.Join(abridge(refusals, member.MaxNamed), "; ")}, nil
	}
	v.warnings = abridge(append(slices.Compact(v.warnings), next.effects...), maxWarnings)
	return v, nil
}

// readOwner returns the stored owner, or unless whole is set only its metadata.
func (a *admitter) readOwner(ctx context.Context, like client.Object, whole bool) (client.Object, error) {
	kind := a.def.catalog.Owner
	var stored client.Object = &metav1.PartialObjectMetadata{}
	if whole {
		stored = cache.Copy(kind.Empty)
	}
	stored.GetObjectKind().SetGroupVersionKind(kind.GVK)
	return stored, a.client.Get(ctx, client.ObjectKeyFromObject(like), stored)
}

func abridge(lines []string, limit int) []string {
	if more := len(lines) - limit; more > 0 {
		return append(lines[:limit:limit], fmt.Sprintf("and %d more", more))
	}
	return lines
}

// An outlook is what would come of a spec, once every group has had its turn.
type outlook struct {
	stalls []stall
	// effects are the restarts, replacements and deletions.
	effects []string
	// inputs are the Secrets that Build has read, and whatever else is not the owner's own. One with no name is a list.
	inputs                    sets.Set[object.ID]
	readsSecret, listsSecrets bool
}

// A stall is a failure in a plan, with the message that status would have.
type stall struct {
	message string
	// isCertain is set if only another spec ends it, as long as the inputs are as they were.
	isCertain bool
	// mayQuoteInputs is set if the message is not in the engine's own words.
	mayQuoteInputs bool
}

// outlookOf also returns the inputs after an error. For a new owner it stops at the formation, and looks at no child.
func (a *admitter) outlookOf(ctx context.Context, owner client.Object, isNew bool) (o outlook, _ error) {
	def := *a.def
	def.validate = nil // it has been asked
	def.build = func(ctx context.Context, owner client.Object, view View) (*Formation, error) {
		defer a.plans.Count(ctx, owner.GetNamespace())()
		return a.def.build(ctx, owner, view)
	}
	owner = cache.Copy(owner)
	owner.SetManagedFields(nil)
	owner.SetUID(cmp.Or(owner.GetUID(), placeholderUID))
	annotations := owner.GetAnnotations()
	delete(annotations, ownership.PausedKey)
	owner.SetAnnotations(annotations)

	ahead := &foresight{onlyBuilds: isNew, asked: sets.New[object.ID]()}
	planned, p, err := plan(log.IntoContext(ctx, logr.Discard()), &def, owner, PlanOptions{Reader: a.client, Scheme: a.client.Scheme(), Mapper: a.client.RESTMapper()}, ahead)
	asked := ahead.reads()
	o.noteInputs(p, asked)

	// An author's own verdict may be about anything that Build has seen.
	specAlone := asked.Len() == 0
	var failure health.Error
	switch {
	case err == nil:
	case errors.Is(err, p.buildErr) && errors.As(err, &failure) && failure.Reason == status.ReasonBuildFailed:
		o.stalls = []stall{{message: failure.Message, isCertain: specAlone || p.buildReturned && o.inputs.Len() == 0, mayQuoteInputs: true}}
		return o, nil
	default:
		return o, errors.New(p.env.Explain.Text(err.Error()))
	}
	for _, awaited := range p.built.awaits {
		if h := p.env.Explain.Tidy(health.Health(awaited)); h.IsFailed() {
			ofVersion := h.Reason == status.ReasonCannotUpgrade
			o.stalls = append(o.stalls, stall{message: h.Message, isCertain: specAlone || ofVersion, mayQuoteInputs: !ofVersion})
		}
	}
	for _, step := range planned.Steps {
		isUnsure := step.Action == ActionDelete && step.Group == "" && len(p.built.awaits) > 0 // Build may want it again
		if step.Kind != kinds.Secret && !isUnsure {
			o.noteStep(step)
		}
	}
	return o, nil
}

func (o *outlook) noteInputs(p *pass, asked sets.Set[object.ID]) {
	o.inputs = sets.New[object.ID]()
	for id := range asked {
		isSecret := id.Kind == kinds.Secret
		if isSecret {
			o.readsSecret, o.listsSecrets = true, o.listsSecrets || id.Key.Name == ""
		}
		if isOwn := id == (object.ID{}) || p.children.Has(id); isSecret || !isOwn {
			o.inputs.Insert(id)
		}
	}
}

func (o *outlook) noteStep(step PlannedStep) {
	name := object.NewID(step.Kind, step.Namespace, step.Name).String()
	failure := stall{message: name + ": " + step.Message, isCertain: true}
	switch {
	case step.Set != nil:
		o.noteSet(step)
	case step.State == status.Failed && (step.Reason == status.ReasonImmutableField || step.Reason == status.ReasonCannotShrink):
		o.stalls = append(o.stalls, failure)
	case step.State == status.Failed && step.Reason == status.ReasonInvalid:
		shrinks := shrinksClaim(step)
		failure.isCertain, failure.mayQuoteInputs = shrinks || !write.MayPassLater(step.Message), !shrinks
		o.stalls = append(o.stalls, failure)
	case step.Action == ActionDelete && step.Reason != status.ReasonFrozen:
		o.effects = append(o.effects, "this deletes "+name)
	case step.Restarts > 0 && step.Action == ActionReplace:
		o.effects = append(o.effects, "this replaces "+name+", and so restarts "+count(step.Restarts, "pod"))
	case step.Restarts > 0 && len(step.Changes) > 0: // with none, an earlier change is still rolling out
		o.effects = append(o.effects, "this restarts "+count(step.Restarts, "pod")+" of "+name)
	case step.Action == ActionReplace && step.Policy.GrowClaims:
		o.effects = append(o.effects, "this replaces "+name+" for its larger claims, while its pods keep running")
	case step.Action == ActionReplace:
		o.effects = append(o.effects, "this replaces "+name)
	}
}

// noteSet counts the members, of which there may be thousands.
func (o *outlook) noteSet(set PlannedStep) {
	isRefused := func(m PlannedStep) bool { return m.Action != ActionNone && !m.Done && m.State == status.Failed }
	if set.Blocked || slices.ContainsFunc(set.Members, isRefused) { // perhaps by a quota, so it may pass
		o.stalls = append(o.stalls, stall{message: set.Message, mayQuoteInputs: true})
		return
	}
	for _, effect := range [...]struct {
		action Action
		format string
	}{{ActionUpdate, "this updates %s in place"}, {ActionReplace, "this replaces %s"}, {ActionDelete, "this deletes %s"}} {
		n := 0
		for _, m := range set.Members {
			if m.Kind == set.Kind && m.Action == effect.action {
				n++
			}
		}
		if n > 0 && (effect.action != ActionUpdate || set.Kind == kinds.Pod) {
			o.effects = append(o.effects, fmt.Sprintf(effect.format, fmt.Sprintf("%s of the %s set %s", count(n, "member"), set.Kind.Kind, set.Name)))
		}
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// shrinksClaim tells a smaller claim from a larger one that is not bound yet, which the API server refuses in the same words.
func shrinksClaim(step PlannedStep) bool {
	return step.Kind == kinds.Claim && slices.ContainsFunc(step.Changes, func(c Change) bool {
		from, fromErr := manifest.ParseQuantity(strings.Trim(c.From, `"`))
		to, toErr := manifest.ParseQuantity(strings.Trim(c.To, `"`))
		return c.Path == "spec.resources.requests.storage" && errors.Join(fromErr, toErr) == nil && to.Cmp(from) < 0
	})
}
