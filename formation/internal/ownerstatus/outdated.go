package ownerstatus

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/status"
)

// outdatedCRD is what is known of the fields of FormationStatus that the API server drops.
// A field is named as in "observedGeneration" or "resources[].finished".
type outdatedCRD struct {
	dropped sets.Set[string]
	// resumed is set once the stored conditions have been read. They carry dropped over a restart.
	resumed bool
	// tried is set if the fields have been sent since the schema last lacked them.
	tried bool
	polls pace.Failures
}

const entryPrefix = "resources[]."

// onlyShown reports whether a field is for people alone. Losing any other changes what the engine or kstatus does.
func onlyShown(field string) bool {
	name, _ := strings.CutPrefix(field, entryPrefix)
	return slices.Contains([]string{"type", "convergeGroup", "reason", "message", "members", "lastUpdate"}, name)
}

// eachField calls visit with each field of the status and of its entries that has a value.
func eachField(s *status.FormationStatus, visit func(field string, value reflect.Value)) {
	walk := func(prefix string, pointer any) {
		for field, value := range reflect.ValueOf(pointer).Elem().Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !value.IsZero() {
				visit(prefix+name, value)
			}
		}
	}
	for _, entry := range s.Resources {
		if entry != nil {
			walk(entryPrefix, entry)
		}
	}
	walk("", s)
}

func fieldsOf(s *status.FormationStatus) sets.Set[string] {
	fields := sets.New[string]()
	eachField(s, func(field string, _ reflect.Value) { fields.Insert(field) })
	return fields
}

// droppedFields returns the fields that were sent and not stored, or none if they are all only shown.
func droppedFields(sent, stored *status.FormationStatus) sets.Set[string] {
	dropped := fieldsOf(sent).Difference(fieldsOf(stored))
	if dropped.Has("resources") {
		dropped = dropped.Difference(fieldsOf(&status.FormationStatus{Resources: sent.Resources})).Insert("resources")
	}
	if !anyMatters(dropped) {
		return nil
	}
	return dropped
}

func anyMatters(fields sets.Set[string]) bool {
	return slices.ContainsFunc(fields.UnsortedList(), func(field string) bool { return !onlyShown(field) })
}

// noteReply takes in what the API server has made of a status, and reports whether that is news.
func (o *outdatedCRD) noteReply(sent, stored client.Object) bool {
	before := o.dropped
	o.dropped, o.tried = nil, true
	if from, to := statusOf(sent), statusOf(stored); from != nil && to != nil {
		o.dropped = droppedFields(from, to)
	}
	return !o.dropped.Equal(before)
}

// statusOf is nil for an owner that has no FormationStatus.
func statusOf(owner client.Object) *status.FormationStatus {
	if holder, ok := owner.(status.FormationStatusInterface); ok {
		return holder.GetStatus()
	}
	return nil
}

const outdatedMessage = "the CRD of %s is older than the operator, so the API server drops %s from the status: regenerate the CRD and apply it"

var namedInMessage = regexp.MustCompile(`is older than the operator, so the API server drops (.+?) from the status`)

// report stalls an owner whose status needs a dropped field. Another failure keeps its reason.
func (o *outdatedCRD) report(h health.Health, wanted *status.FormationStatus, kind string) health.Health {
	if len(o.dropped) == 0 {
		return h
	}
	missed := o.dropped.Intersection(fieldsOf(wanted).Insert("conditions"))
	if !anyMatters(missed) {
		return h
	}
	message := fmt.Sprintf(outdatedMessage, kind, strings.Join(sets.List(missed), ", "))
	if h.IsFailed() {
		h.Message += "; " + message
		return h
	}
	return health.Failed(status.ReasonOutdatedCRD, "%s", message)
}

// resume learns from the stored conditions what an earlier run found out, and reports whether it
// has. Finding it out again would take a write at each start.
func (o *outdatedCRD) resume(stored *status.FormationStatus) bool {
	if o.resumed || stored == nil {
		return false
	}
	o.resumed = true
	if stalled := meta.FindStatusCondition(stored.Conditions, status.ConditionStalled); stalled != nil {
		if match := namedInMessage.FindStringSubmatch(stalled.Message); match != nil {
			o.dropped = sets.New(strings.Split(match[1], ", ")...)
		}
	}
	return len(o.dropped) > 0
}

// mended reports whether to send the dropped fields again, given those that the CRD has now. That
// is tried only once, since a webhook may be what drops them.
func (o *outdatedCRD) mended(declared func(field string) bool) bool {
	stillLacks := slices.ContainsFunc(o.dropped.UnsortedList(), func(field string) bool { return !onlyShown(field) && !declared(field) })
	retry := !stillLacks && !o.tried
	o.tried = !stillLacks
	if retry {
		o.dropped, o.polls = nil, 0
	}
	return retry
}

// asStored returns the owner without the dropped fields, and without the times that follow from them.
func (o *outdatedCRD) asStored(owner client.Object) client.Object {
	if len(o.dropped) == 0 {
		return owner
	}
	owner = cache.Copy(owner)
	eachField(statusOf(owner), func(field string, value reflect.Value) {
		if o.dropped.Has(field) || field == entryPrefix+"lastUpdate" {
			value.SetZero()
		}
	})
	return owner
}
