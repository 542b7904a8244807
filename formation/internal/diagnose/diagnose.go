// Package diagnose finds out why a workload is not ready, which only its pods and its events show.
//
// No cache holds those, since a cluster has far more of them than an operator has children. So
// they are listed from the API server, for a workload that has been waiting for a while, and again
// on a timer. What is found changes a child's reason and message, and never its state. A pod
// that would hold up a StatefulSet for good is deleted.
package diagnose

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

const (
	// firstDelay spares a quick rollout any list. The delay doubles with each look, up to lastDelay.
	firstDelay = 10 * time.Second
	lastDelay  = time.Minute

	separator = "; "
)

// Memory is what is kept about a workload while it is not ready. The zero value is ready to use.
type Memory struct {
	uid        types.UID
	generation int64
	cause      health.Health

	last    time.Time     // of the last look, or of the start of the wait
	delay   time.Duration // until the next look
	version string        // of the workload at the last look
	turn    time.Time     // that the Source has given for the next look
	final   bool          // the last look was at a Job that has failed for good
	stuck   *corev1.Pod   // is for Unstick, in the pass that has looked
}

// A Workload is a child in one pass.
type Workload struct {
	ID   object.ID
	Live client.Object
	// Explain is the resource's ExplainPod.
	Explain func(*corev1.Pod) health.Health
	Memory  *Memory
}

// Explain adds the cause to the verdict of a workload's readiness check.
func (s *Source) Explain(ctx context.Context, env *member.Env, w Workload, verdict health.Health) health.Health {
	m := w.Memory
	if !kinds.RollsOut(w.ID.Kind) || !dependsOnPods(verdict) {
		*m = Memory{}
		return verdict
	}
	if m.uid != w.Live.GetUID() || m.generation != w.Live.GetGeneration() {
		isFirstSight := m.uid == ""
		*m = Memory{uid: w.Live.GetUID(), generation: w.Live.GetGeneration(), last: env.Wake.Now(), delay: firstDelay}
		if isFirstSight {
			m.cause = storedCause(env.Owner.Object, w, verdict)
			m.final = m.cause.IsSet() && verdict.Reason == status.ReasonJobFailed
		}
	}
	s.refresh(ctx, env, w, verdict.Reason == status.ReasonJobFailed)
	if !m.cause.IsSet() {
		return verdict
	}
	if !verdict.IsFailed() { // a failure keeps its reason, on which alerts are set
		verdict.Reason = m.cause.Reason
	}
	verdict.Message += separator + m.cause.Message
	return verdict
}

// dependsOnPods reports whether a verdict says that pods are not ready, and not why.
func dependsOnPods(verdict health.Health) bool {
	switch verdict.Reason {
	case status.ReasonRollingOut, status.ReasonJobRunning, status.ReasonJobFailed, status.ReasonProgressDeadlineExceeded:
		return !verdict.IsReady()
	}
	return false
}

// storedCause reads the cause back from the owner's status, so that a restart of the operator does not take it away.
func storedCause(owner client.Object, w Workload, verdict health.Health) health.Health {
	holder, ok := owner.(status.FormationStatusInterface)
	if !ok || holder.GetStatus().ObservedGeneration != owner.GetGeneration() {
		return health.Health{}
	}
	for _, entry := range holder.GetStatus().Resources {
		if entry == nil || entry.UID != w.Live.GetUID() {
			continue
		}
		message, sameVerdict := strings.CutPrefix(entry.Message, verdict.Message+separator)
		isCause := strings.HasPrefix(message, podPrefix) || strings.HasPrefix(message, refusalPrefix)
		if sameVerdict && isCause {
			return health.Waiting(entry.Reason, "%s", message)
		}
	}
	return health.Health{}
}

// due returns the time of the next look.
func (m *Memory) due(live client.Object) time.Time {
	if m.cause.IsSet() && m.version != live.GetResourceVersion() { // the workload has moved, so the cause may be gone
		return m.last.Add(firstDelay)
	}
	return m.last.Add(m.delay)
}

// refresh looks if it is time to, and has the owner woken for the next look.
func (s *Source) refresh(ctx context.Context, env *member.Env, child Workload, hasFailed bool) {
	m, now := child.Memory, env.Wake.Now()
	w, err := workloadOf(child.ID.Kind, child.Live)
	switch {
	case err != nil || m.final: // the readiness check reports an object that cannot be read
		return
	case w.isAtWork && !hasFailed: // the Job's status changes when a pod stops being ready
		*m = Memory{}
		return
	}
	// A failed Job gets one look, at once: its pods will not change, and may soon be gone.
	if !hasFailed && !env.Wake.Reached(m.due(w)) {
		return
	}
	if m.turn.IsZero() {
		m.turn = s.bookTurn(now)
	}
	if !env.Wake.Reached(m.turn) {
		return
	}
	cause, err := s.look(ctx, env, child, w)
	m.last, m.delay, m.version, m.turn = now, min(2*m.delay, lastDelay), w.GetResourceVersion(), time.Time{}
	if err != nil {
		env.Log.V(1).Info("Could not find out why a workload is not ready", "workload", child.ID.String(), "error", env.Explain.Text(err.Error()))
		cause = m.cause
	}
	if hasFailed { // its controller deletes the pods that were still trying, so the last cause may be all there is
		m.cause, m.final = cmp.Or(cause, m.cause), true
		return
	}
	m.cause = cause
	env.Wake.Reached(m.due(w))
}

// look returns the likeliest cause, free of Secrets' values, or the zero Health.
func (s *Source) look(ctx context.Context, env *member.Env, child Workload, w workload) (health.Health, error) {
	pods, err := s.listPods(ctx, w)
	if err != nil || pods == nil {
		return health.Health{}, err
	}
	found, err := deadline.Call(ctx, env.Calls, deadline.Site{ID: child.ID, Name: "ExplainPod"}, func(context.Context) (survey, error) {
		return surveyPods(w, pods.Items, child.Explain), nil
	})
	if err != nil {
		return env.Explain.Hook("its ExplainPod hook: ", err), nil
	}
	cause := found.current
	if !cause.IsSet() && !found.starting {
		if kinds.ReportsRefusalsInEvents(w.kind) {
			events, err := s.listRefusals(ctx, w)
			if err != nil {
				return health.Health{}, err
			}
			cause = latestRefusal(events, found.lastCreated)
		}
		cause, child.Memory.stuck = cmp.Or(cause, found.earlier), stuckPod(w, found)
	}
	if !cause.IsSet() {
		return cause, nil
	}
	return env.Explain.Tidy(cause), nil
}
