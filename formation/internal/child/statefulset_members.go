package child

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A StatefulSet with member hooks changes one member at a time. Its update strategy is OnDelete, so
// only the engine restarts a pod, and its replicas are those that the journal has. This file has what
// the object looks like, and statefulset_steps.go the steps.

// Member has the fields of formation.Member.
type Member struct {
	Name    string
	Ordinal int
}

// A MemberHook is called for one member until it reports Ready.
type MemberHook func(context.Context, *call.Context, Member) (health.Health, error)

// MemberHooks are those of a formation.MemberHooks.
type MemberHooks struct {
	// ByName has the hooks that are set, by names such as "BeforeScaleUp".
	ByName       map[string]MemberHook
	RestartOrder func(context.Context, *call.Context, []Member) ([]Member, error)
	Version      string
}

func (h *MemberHooks) hasAny(change journal.Change) bool {
	return h.ByName[string(journal.Before)+string(change)] != nil || h.ByName[string(journal.After)+string(change)] != nil
}

func replicasPath() manifest.Path { return manifest.Fields("spec", "replicas") }

func compileMemberHooks(c *child) error {
	strategy := manifest.Fields("spec", "updateStrategy")
	given, _ := c.manifest().Get(strategy).(map[string]any)
	onDelete := string(appsv1.OnDeleteStatefulSetStrategyType)
	hasOtherStrategy := len(given) > 0 && given["type"] != onDelete
	c.manifest().Set(strategy, map[string]any{"type": onDelete})
	c.dependsOnLive = true

	_, undeclared := c.env.Caches.For(kinds.Pod.WithVersion("v1"), catalog.Discard, "Edits, with Delete")
	// Kubernetes would also delete the claims after a scale by hand, which no hook has made safe.
	if c.dropsClaims = c.manifest().Get(whenScaledPath()) == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType); c.dropsClaims {
		c.manifest().Set(whenScaledPath(), string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType))
		_, err := c.env.Caches.For(kinds.Claim.WithVersion("v1"), catalog.Discard, "Edits, with Delete")
		undeclared = errors.Join(undeclared, err)
	}
	leavesReplicas := c.manifest().Get(replicasPath()) == nil || slices.ContainsFunc(c.ignored, replicasPath().HasPrefix)
	return fault.Within("its member hooks", errors.Join(undeclared,
		fault.If(hasOtherStrategy, "they decide when a pod restarts, so leave spec.updateStrategy out"),
		fault.If(leavesReplicas, "they decide when it scales, so spec.replicas must be set, and not be left to an autoscaler or ignored"),
		fault.If(number(c.manifest(), "spec", "ordinals", "start") != 0, "spec.ordinals.start must be 0"),
		fault.If(c.hooks.Update != nil || c.policy.OnChange == createOnly, "they go with neither an Update hook nor CreateOnly"),
		fault.If(c.policy.OnChange == replace, "the policy Replace would delete every member at once"),
	))
}

// recordOf returns the journal's record of a StatefulSet, which may be nil. If that has been granted more members than
// the journal knows of, as after the restore of an older owner, they count, so that none goes without its hooks.
func recordOf(c *child, live client.Object) (r journal.StatefulSet, isStored bool) {
	r, isStored = c.env.Journal.Read().StatefulSets[c.ID.Key.String()]
	r.Revisions = slices.Clone(r.Revisions)
	if !isStored || live == nil {
		return r, isStored
	}
	granted, _ := strconv.Atoi(live.GetAnnotations()[ownership.MembersKey])
	isShrinking := r.Step.Change == journal.ScaleDown && granted == r.Step.Ordinal+1
	if granted > r.Replicas && !isShrinking {
		r.Replicas, r.Step = granted, journal.Step{}
	}
	return r, true
}

// grantedReplicas returns how many members the hooks have let the StatefulSet have.
func grantedReplicas(c *child, o *observation) int {
	if record, found := recordOf(c, o.live); found {
		return record.Replicas
	}
	if o.live != nil {
		return number(o.tree(), "spec", "replicas")
	}
	// Members whose claims an earlier owner has left have joined already, and may need each other in order to be ready.
	// Beyond the wanted ones, a claim is a member's only if a scale-down would have deleted it.
	const longestGap = 8
	wanted, existing := number(c.manifest(), "spec", "replicas"), 0
	for ordinal := 0; ordinal < wanted || c.dropsClaims && ordinal < max(wanted, existing)+longestGap; ordinal++ {
		if slices.ContainsFunc(c.claimsOf(ordinal), func(claim client.Object) bool { return !object.IsDeleting(claim) }) {
			existing = ordinal + 1
		}
	}
	if !c.hooks.Members.hasAny(journal.ScaleUp) {
		return max(wanted, existing)
	}
	return existing
}

// claimsOf returns those of a member that exist.
func (c *child) claimsOf(ordinal int) (claims []client.Object) {
	if c.env.Caches.Kinds[kinds.Claim] == nil {
		return nil
	}
	for _, template := range c.manifest().ClaimTemplates() {
		if claim := c.env.Read.Peek(c.ID.Beside(kinds.Claim, fmt.Sprintf("%s-%s-%d", template, c.ID.Key.Name, ordinal))); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// ForgetStatefulSets drops the journal's records of those that are gone, or have no member hooks any more.
func (all *Children) ForgetStatefulSets(e journal.Entries) {
	for key := range e.StatefulSets {
		namespace, name, _ := strings.Cut(key, "/")
		id := object.NewID(kinds.StatefulSet, namespace, name)
		switch c := all.wanted[id]; {
		case c != nil && (c.keep || c.hooks.Members != nil):
		case c != nil, all.Env.Caches.Kinds[id.Kind] == nil, all.Env.Read.Peek(id) == nil:
			delete(e.StatefulSets, key)
		}
	}
}

// A memberPod is what the steps need to know of one ordinal.
type memberPod struct {
	// pod is nil if there is none. It may be terminating.
	pod      *corev1.Pod
	revision string
	ready    bool
	// since is when it last became ready, or unready.
	since time.Time
}

// probation is for how long a pod that has crashed must stay ready, and for how long an outdated one must be unready to count as broken.
const probation = 30 * time.Second

func shortRevision(name string) string { return name[strings.LastIndexByte(name, '-')+1:] }

func (s *steps) readPod(ctx context.Context, ordinal int) (m memberPod, err error) {
	env := s.set.env
	id := s.set.ID.Beside(kinds.Pod, s.member(ordinal).Name)
	live, err := env.Read.Object(ctx, id)
	if err != nil || live == nil {
		return m, fault.Within(id.String(), err)
	}
	m.pod = &corev1.Pod{}
	if err := object.CopyInto(m.pod, live); err != nil {
		return m, err
	}
	m.revision, m.since = shortRevision(m.pod.Labels[appsv1.StatefulSetRevisionLabel]), m.pod.CreationTimestamp.Time
	i := slices.IndexFunc(m.pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	if i < 0 || m.pod.DeletionTimestamp != nil {
		return m, nil
	}
	m.since, m.ready = m.pod.Status.Conditions[i].LastTransitionTime.Time, m.pod.Status.Conditions[i].Status == corev1.ConditionTrue
	return m, nil
}

// available is false for a pod that the StatefulSet has yet to adopt, as after its storage has grown.
func (s *steps) available(m memberPod) bool {
	if !m.ready || !object.IsRendered(m.pod) && !metav1.IsControlledBy(m.pod, s.live) {
		return false
	}
	wait := time.Duration(s.live.Spec.MinReadySeconds) * time.Second
	crashed := slices.ContainsFunc(m.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	if crashed && !s.outdated(m) {
		wait = max(wait, probation)
	}
	return wait == 0 || s.set.env.Wake.Reached(m.since.Add(wait))
}

// isBroken reports whether a pod has been unready for so long that it serves nothing that a hook could hand over.
func (s *steps) isBroken(m memberPod) bool {
	return m.pod != nil && !m.ready && m.pod.DeletionTimestamp == nil && s.set.env.Wake.Reached(m.since.Add(probation))
}

func (s *steps) outdated(m memberPod) bool { return m.pod != nil && m.revision != s.updateRevision }

func (s *steps) member(ordinal int) Member {
	return Member{Name: fmt.Sprintf("%s-%d", s.set.ID.Key.Name, ordinal), Ordinal: ordinal}
}
