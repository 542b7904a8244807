package formation

import (
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation/internal/recorder"
	"github.com/formation-sdk/formation/status"
)

// maxNote is the API server's limit on an event's note.
const maxNote = 1024

func (a Action) past() string {
	switch a {
	case ActionOpaque:
		return "Reconciled"
	case ActionCreate, ActionUpdate, ActionReplace, ActionDelete, ActionRelease:
		return string(a) + "d"
	}
	return string(a) + "ed"
}

// announce shows a write that has been made in the log, the metrics and an event.
func (p *pass) announce(id identity, action Action, drift []string) {
	if p.rehearsal != nil {
		return
	}
	note := action.past() + " " + id.String()
	if action == ActionRepair {
		note += ": " + strings.Join(drift, ", ")
	}
	p.logger.Info(note)
	p.metrics.countWrite(id.kind, action)
	if action == ActionMark {
		return
	}
	p.emitAbout(id, event{corev1.EventTypeNormal, action.past(), note}, action)
}

func (p *pass) emitAbout(id identity, e event, action Action) {
	related := corev1.ObjectReference{Namespace: id.key.Namespace, Name: id.key.Name}
	related.APIVersion, related.Kind = p.caches[id.kind].GVK.ToAPIVersionAndKind()
	p.record(e, action, related)
}

// announceMember is announce for a Set, with the reasons that the built-in workloads give.
func (s *setPass) announceMember(id identity, action Action, purpose string) {
	note := action.past() + " " + id.String() + purpose + " of " + s.self.String()
	s.logger.V(1).Info(note)
	s.metrics.countWrite(id.kind, action)
	if !s.spec.silent {
		s.memberEvent(id, event{corev1.EventTypeNormal, "Successful" + string(action), note}, action)
	}
}

// newEventLimiter allows as many events as client-go's older recorder does. Otherwise a
// large Set would spend more requests on events than on its members.
func newEventLimiter() *rate.Limiter { return rate.NewLimiter(rate.Every(5*time.Minute), 25) }

// mayEmit spends one of the owner's events of a sort. A Set's writes call it in parallel.
func (p *pass) mayEmit(sort string) bool {
	m := p.memory
	m.throttling.Lock()
	defer m.throttling.Unlock()
	if m.throttles[sort] == nil {
		if m.throttles == nil {
			m.throttles = map[string]*rate.Limiter{}
		}
		m.throttles[sort] = newEventLimiter()
	}
	return m.throttles[sort].AllowN(p.now, 1)
}

func (p *pass) memberEvent(id identity, e event, action Action) {
	if p.mayEmit("member " + e.eventType) {
		p.emitAbout(id, e, action)
	}
}

// toldByMember reports whether a stall is a member's refused write, which has had its event.
func toldByMember(report Report) bool {
	return slices.ContainsFunc(report.Steps, func(s Step) bool {
		return s.Set != nil && s.Reason == report.Reason && s.Reason != reasonFailed && strings.HasPrefix(s.Reason, reasonFailed)
	})
}

// tell emits the events of a pass as a whole: a new stall, and the author's own.
func (p *pass) tell(report Report) {
	m := p.memory
	defer func() { m.last = report.Health }()
	p.setState(m, report.State)
	if report.Health != m.last {
		p.logger.V(1).Info("Status changed", "state", report.State, "reason", report.Reason, "message", report.Message)
	}
	// A first pass that writes nothing follows a restart: all this has been said before.
	quiet := p.readOnly || m.last == (Health{}) && !p.wrote.Load() && p.keepsStatus()
	if report.State == status.Failed && report.Health != m.last {
		p.logger.Error(errors.New(report.Message), "Stalled", "reason", report.Reason)
		if !quiet && !toldByMember(report) {
			p.emit(event{corev1.EventTypeWarning, report.Reason, report.Message})
		}
	}
	if !report.reachedChildren() {
		return
	}
	for _, e := range p.events {
		if !quiet && !slices.Contains(m.events, e) && p.mayEmit(e.reason) {
			p.emit(event{e.eventType, e.reason, p.secrets.redact(e.message)})
		}
	}
	m.events = p.events
}

func (p *pass) keepsStatus() bool {
	_, ok := p.owner.(status.FormationStatusInterface)
	return ok
}

func (p *pass) emit(e event) { p.record(e, "Converge", corev1.ObjectReference{}) }

func (p *pass) record(e event, action Action, related corev1.ObjectReference) {
	regarding := corev1.ObjectReference{Namespace: p.self.key.Namespace, Name: p.self.key.Name, UID: p.owner.GetUID()}
	regarding.SetGroupVersionKind(p.catalog.owner.gvk)
	p.running.Load().record(recorder.Event{
		Regarding: regarding, Related: related, Type: e.eventType, Reason: e.reason, Action: string(action), Note: shorten(e.message, maxNote),
	})
}
