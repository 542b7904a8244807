package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

// An outcome is how a history has ended. With neither problems nor stalls, the owner is Ready and right.
type outcome struct {
	problems []problem
	// stalls are the reasons and fields of the stalls that the rule allows.
	stalls []string
}

// A problem is a breach of the rule. The tally goes by kind and where.
type problem struct{ kind, where, detail string }

func failed(kind, where, format string, args ...any) outcome {
	return outcome{problems: []problem{{kind, where, fmt.Sprintf(format, args...)}}}
}

func (o *outcome) merge(other outcome) {
	o.problems, o.stalls = append(o.problems, other.problems...), append(o.stalls, other.stalls...)
}

func (o outcome) String() string {
	var lines []string
	for _, p := range o.problems {
		lines = append(lines, "=> "+p.kind+": "+p.detail)
	}
	for _, stall := range o.stalls {
		lines = append(lines, "=> rightly Stalled: "+stall)
	}
	return cmp.Or(strings.Join(lines, "\n"), "=> Ready")
}

// judge compares the namespace, as it is now, with a first install.
func (h *history) judge(firstInstall map[string]*object) (result outcome) {
	owner := ownerAt(h.Site)
	isStalled := holds(owner, status.ConditionStalled)
	if !isStalled && !holds(owner, status.ConditionReady) {
		ready := meta.FindStatusCondition(owner.Status.Conditions, status.ConditionReady)
		if ready == nil {
			return failed("neither Ready nor Stalled", "no condition", "the owner has no condition")
		}
		return failed("neither Ready nor Stalled", ready.Reason, "%s for generation %d of %d: %s", ready.Reason, ready.ObservedGeneration, owner.Generation, ready.Message)
	}
	reports := map[string]status.ResourceStatus{}
	for _, report := range owner.Status.Resources {
		reports[report.Kind+" "+report.Name] = *report
	}
	children := byID(objectsAt(h.Site, h.scene.kinds))
	for _, wanted := range h.wanted {
		id := idOf(wanted.object)
		live, report := children[id], reports[id]
		delete(children, id)
		switch {
		case isStalled && report.State == status.Failed:
			result.merge(h.judgeStall(wanted, live, firstInstall[id], report))
		case isStalled && report.State != status.Ready: // it waits for the child that has failed
		case live == nil:
			result.merge(failed("a child is missing", wanted.GetKind(), "%s", id))
		default:
			result.merge(h.judgeChild(wanted.object, live, firstInstall[id]))
		}
	}
	if isStalled {
		if len(result.stalls)+len(result.problems) == 0 {
			stalled := meta.FindStatusCondition(owner.Status.Conditions, status.ConditionStalled)
			return failed("Stalled on no wanted child", stalled.Reason, "%s", stalled.Message)
		}
		return result // pruning waits until the rest is ready
	}
	for _, id := range slices.Sorted(maps.Keys(children)) {
		if isRetained := children[id].GroupVersionKind() == claimKind; !isRetained {
			result.merge(failed("a child is not pruned", children[id].GetKind(), "%s", id))
		}
	}
	return result
}

func byID(objects []*object) map[string]*object {
	result := map[string]*object{}
	for _, obj := range objects {
		result[idOf(obj)] = obj
	}
	return result
}

// judgeChild judges a child that the owner calls ready.
func (h *history) judgeChild(wanted, live, first *object) (result outcome) {
	l, ours := h.ledgerOf(wanted), fieldsOf(wanted)
	found := slices.DeleteFunc(differences(live, first, wanted, l), difference.isLargerClaim)
	for _, d := range slices.CompactFunc(found, func(a, b difference) bool { return a.outermost == b.outermost }) {
		displaced, wasEdited := l.edited[d.path]
		_, stillWanted := ours[displaced]
		var kind string
		switch {
		case d.got == "":
			kind = "a field is missing"
		case wasEdited && stillWanted:
			kind = "a hand edit stays"
		case wasEdited:
			kind = "a hand edit stays, and the formation has dropped what it displaced"
		case d.want == "":
			kind = "a field is left over"
		default:
			kind = "a field has another value"
		}
		result.merge(failed(kind, placeOf(live, d.outermost), "%s: %s", idOf(live), d))
	}
	for _, a := range l.required {
		if a.uid == live.GetUID() && !a.isIn(live) {
			result.merge(failed("an addition is lost", placeOf(live, a.path), "%s: %s was %v, and is %v", idOf(live), a.path, a.leaves, part(leavesOf(live), a.path)))
		}
	}
	return result
}

// placeOf is coarse, so that the tally counts one fault in one line. All pod templates are one place.
func placeOf(obj *object, path string) string {
	kind, shape := obj.GetKind(), shapeOf(path)
	if _, inPod, found := strings.Cut(shape, "template."); found {
		kind, shape = "pod template", strings.TrimPrefix(inPod, "spec.")
	}
	names := strings.Split(shape, ".")
	return kind + " " + strings.Join(names[:min(len(names), 2)], ".")
}

// judgeStall allows a stall only if the child differs, the message names a field that does, and the operator has no way to mend it.
func (h *history) judgeStall(wanted wantedChild, live, first *object, report status.ResourceStatus) outcome {
	where := report.Reason + " on " + report.Kind
	wrongly := func(kind string, found []difference) outcome {
		return failed(kind, where, "%s: %s: %.400s %v", idOf(wanted.object), report.Reason, report.Message, found)
	}
	if live == nil {
		return wrongly("Stalled on a child that could be created", nil)
	}
	l := h.ledgerOf(wanted.object)
	found := slices.DeleteFunc(differences(live, first, wanted.object, l), func(d difference) bool {
		return d.isLargerClaim() && d.got == toJSON(grownSize)
	})
	named := slices.IndexFunc(found, func(d difference) bool { return strings.Contains(report.Message, topField(d.path)) })
	switch {
	case report.Reason == status.ReasonNotOwned:
		return wrongly("Stalled on its own child as a stranger's", nil)
	case len(found) == 0:
		return wrongly("Stalled on a child that is right", nil)
	case h.updateWouldMend(wanted.object, live, first):
		return wrongly("Stalled, although an update would mend the child", found)
	case wanted.isReplaceable:
		return wrongly("Stalled, although the child may be replaced", found)
	case named < 0:
		return wrongly("Stalled, and names no field that differs", found)
	}
	return outcome{stalls: []string{where + " " + topField(found[named].path)}}
}

// topField cuts a path down to a field of the object, of its spec or of its metadata.
func topField(path string) string {
	names := strings.Split(strings.ReplaceAll(shapeOf(path), "[]", ""), ".")
	if names[0] == "spec" || names[0] == "metadata" {
		return strings.Join(names[:min(len(names), 2)], ".")
	}
	return names[0]
}

// updateWouldMend asks the server, in a dry run, to make the child what its first install is.
func (h *history) updateWouldMend(wanted, live, first *object) bool {
	mended := export(first)
	mended.SetNamespace(live.GetNamespace())
	mended.SetFinalizers(live.GetFinalizers())
	mended.SetOwnerReferences(first.GetOwnerReferences())
	if size, isClaim := fieldsOf(mended)[claimSizePath]; isClaim && leavesOf(live)[claimSizePath] == toJSON(grownSize) {
		size.set(grownSize)
	}
	mended.SetResourceVersion(live.GetResourceVersion())
	err := h.Update(h.Context(), mended, client.DryRunAll)
	expect.NoError(h, ignoreRefusal(err))
	return err == nil && len(slices.DeleteFunc(differences(mended, first, wanted, &ledger{}), difference.isLargerClaim)) == 0
}
