package collaset

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

const (
	// messageBackOff keeps an error whose text varies from causing a write of status in every pass.
	messageBackOff = 30 * time.Second
	// drainPatience is for how long someone may hold a pod out of service unremarked.
	drainPatience = 30 * time.Second
)

func fillStatus(ctx context.Context, owner *v1alpha1.CollaSet, view formation.View, report formation.Report) error {
	pods := workload.PodsIn(report)
	if pods == nil {
		return nil
	}
	c := newCollaSet(ctx, owner, view)
	if c.readSelector() == nil {
		c.Status.Selector = c.selector.String()
	}
	if c.DeletionTimestamp == nil {
		if err := c.readHistory(); err != nil {
			return err
		}
		if len(c.Spec.VolumeClaimTemplates) > 0 { // only their sizes are compared
			c.note(c.readClaims())
		}
		c.Status.UpdatedRevision, c.Status.CollisionCount = c.updated, c.history.Collisions
	}
	c.count(pods.Slots)
	c.reportFailures(report, pods)
	c.reportDrains(pods.Slots)
	return c.err
}

func (c *collaSet) count(slots []formation.Slot) {
	s := &c.Status
	*s = v1alpha1.CollaSetStatus{
		FormationStatus: s.FormationStatus, CurrentRevision: s.CurrentRevision, UpdatedRevision: s.UpdatedRevision,
		CollisionCount: s.CollisionCount, Selector: s.Selector,
	}
	var (
		done      int32 // replicas that are updated and ready
		behind    bool
		oversized []string
		revisions = map[string]int{}
	)
	for _, slot := range slots {
		behind = behind || !slot.Surplus && !strings.HasPrefix(slot.Revision+"+", s.UpdatedRevision+"+")
		for _, instance := range slot.Instances {
			pod, _ := instance.Object.(*corev1.Pod)
			behind = behind || pod.Labels[revisionLabel] != s.UpdatedRevision
			workload.Tally(&s.TerminatingReplicas, instance.Terminating)
			if instance.Terminating && c.Spec.NamingStrategy.PodNamingSuffixPolicy != v1alpha1.NamingPersistentSequence {
				continue
			}
			updated := pod.Labels[revisionLabel] == s.UpdatedRevision && restarting(pod) == "" && (slot.Surplus || instance.Revision == slot.Revision)
			if updated && c.claims != nil {
				grown, larger := c.compareSizes(pod)
				updated, oversized = grown, append(oversized, larger...)
			}
			revisions[pod.Labels[revisionLabel]]++
			isReady, available := workload.Ready(pod), has(pod, lifecycle.AvailableKey) && serves(pod)
			workload.Tally(&s.Replicas, true)
			workload.Tally(&s.ScheduledReplicas, pod.Spec.NodeName != "")
			workload.Tally(&s.OperatingReplicas, ownOperation(pod).kind != "")
			workload.Tally(&s.ReadyReplicas, isReady)
			workload.Tally(&s.AvailableReplicas, available)
			workload.Tally(&s.UpdatedReplicas, updated)
			workload.Tally(&s.UpdatedReadyReplicas, updated && isReady)
			workload.Tally(&s.UpdatedAvailableReplicas, updated && available)
			workload.Tally(&done, updated && isReady && !slot.Surplus && !has(pod, surgeLabel))
		}
	}
	if s.CurrentRevision == "" {
		s.CurrentRevision = c.mostUsed(revisions)
	}
	// A scale-in may yet be undone, and the partition must then still hold its pods back.
	if done >= c.Spec.Replicas && !behind {
		s.CurrentRevision = s.UpdatedRevision
	}
	slices.Sort(oversized)
	c.keepCondition(v1alpha1.ConditionCannotShrink, "ClaimLarger", oversized)
}

// compareSizes reports whether a pod's claims have been asked for the spec's sizes, and describes those that are larger.
func (c *collaSet) compareSizes(pod *corev1.Pod) (grown bool, larger []string) {
	grown = true
	for _, template := range c.blueprint(c.updated).Claims {
		for _, claim := range c.mounted(pod) {
			if !template.made(claim) {
				continue
			}
			have, want := sizeOf(claim.Spec), sizeOf(template.Spec)
			if grown = grown && have.Cmp(*want) >= 0; have.Cmp(*want) > 0 {
				larger = append(larger, fmt.Sprintf("PersistentVolumeClaim %s stays at %s, and its template asks for %s", claim.Name, have, want))
			}
		}
	}
	return grown, larger
}

// reportFailures sets the conditions Scale and Update, which are true if no write for that purpose is failing.
func (c *collaSet) reportFailures(report formation.Report, pods *formation.SetReport) {
	scale := metav1.Condition{Type: v1alpha1.ConditionScale, Status: metav1.ConditionTrue, Reason: "Scaled"}
	update := metav1.Condition{Type: v1alpha1.ConditionUpdate, Status: metav1.ConditionTrue, Reason: "Updated"}
	fail := func(condition *metav1.Condition, reason, message string) {
		if condition.Status == metav1.ConditionTrue {
			condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, reason, message
		}
	}
	if report.Reason == reasonInPlaceOnly {
		fail(&update, "UpdateFailed", report.Message)
	}
	surplus := map[string]bool{}
	for _, slot := range when(len(pods.Refused) > 0, pods.Slots) {
		surplus[slot.Key] = slot.Surplus
	}
	for _, refusal := range pods.Refused {
		switch {
		case refusal.Action == formation.ActionCreate:
			fail(&scale, "ScaleOutFailed", refusal.Message)
		case surplus[refusal.Key] || refusal.Key == "":
			fail(&scale, "ScaleInFailed", refusal.Message)
		default:
			fail(&update, "UpdateFailed", refusal.Message)
		}
	}
	for _, step := range report.Steps {
		switch message := step.Kind.Kind + " " + step.Name + ": " + step.Message; {
		case step.State != status.Failed || step.Name == workload.PodSet:
		case step.Kind.Kind == "ResourceContext", step.Kind.Kind == "Pod":
			fail(&scale, "ScaleOutFailed", message)
		case step.Kind.Kind == "PersistentVolumeClaim" && step.Action == formation.ActionDelete:
			fail(&scale, "ScaleInFailed", message)
		default:
			fail(&update, "UpdateFailed", message)
		}
	}
	c.setCondition(scale)
	c.setCondition(update)
}

// reportDrains names those who have held a pod for long.
func (c *collaSet) reportDrains(slots []formation.Slot) {
	var blocked []string
	for _, slot := range slots {
		for _, instance := range slot.Instances {
			pod, _ := instance.Object.(*corev1.Pod)
			since := drainingSince(pod)
			if !has(pod, lifecycle.DrainingKey) {
				since = instance.Since // the end of its grace period, if it is terminating
			}
			if who := when(has(pod, lifecycle.DrainingKey) || instance.Terminating, holders(pod)); who != "" && c.view.Reached(since.Add(drainPatience)) {
				blocked = append(blocked, fmt.Sprintf("Pod %s is held by %s", pod.Name, who))
			}
		}
	}
	c.keepCondition(v1alpha1.ConditionDrainBlocked, "Held", blocked)
}

// keepCondition keeps a condition only while it has causes.
func (c *collaSet) keepCondition(kind, reason string, causes []string) {
	if len(causes) == 0 {
		meta.RemoveStatusCondition(&c.Status.Conditions, kind)
		return
	}
	message := workload.Abridge(causes, 3, "; ")
	meta.SetStatusCondition(&c.Status.Conditions, c.stamped(metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}))
}

// setCondition writes a new status or reason at once, and a new message alone only after the back-off.
func (c *collaSet) setCondition(next metav1.Condition) {
	switch old := meta.FindStatusCondition(c.Status.Conditions, next.Type); {
	case old == nil:
		c.Status.Conditions = append(c.Status.Conditions, c.stamped(next))
	case old.Status != next.Status || old.Reason != next.Reason || old.Message != next.Message && c.view.Reached(old.LastTransitionTime.Add(messageBackOff)):
		*old = c.stamped(next)
	default:
		old.ObservedGeneration = c.Generation
	}
}

func (c *collaSet) stamped(condition metav1.Condition) metav1.Condition {
	condition.ObservedGeneration, condition.LastTransitionTime = c.Generation, metav1.NewTime(c.view.Now()).Rfc3339Copy()
	return condition
}
