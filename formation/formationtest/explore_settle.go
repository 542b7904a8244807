package formationtest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

type resting uint8

const (
	isReady resting = iota
	isStalled
	// waitsForOthers is for a time, a person, or an object that the spec names.
	waitsForOthers
	keepsWaiting
)

// An ending is where an owner has come to rest.
type ending struct {
	outcome         resting
	reason, message string
}

func (e ending) String() string { return e.reason + ": " + e.message }

const (
	pollPause = 50 * time.Millisecond
	// A stall or a missing input may pass by itself, as when it is read from a cache that lags.
	lasting = 2 * time.Second
	// settlePatience is for how long an owner's status may stay the same, and maxSettle for how long it may go on changing.
	settlePatience, maxSettle = 30 * time.Second, 2 * time.Minute
)

// settle waits until the owner is Ready and quiet, or will not be. With untilBroken, a pod of the broken image is an end too.
func (r *trial) settle(t *testing.T, untilBroken bool) (end ending) {
	since, said := time.Now(), ""
	err := wait.PollUntilContextTimeout(t.Context(), pollPause, maxSettle, true, func(context.Context) (bool, error) {
		conditions, err := r.conditions(t)
		must(t, err)
		ready := cmp.Or(meta.FindStatusCondition(conditions, status.ConditionReady), &metav1.Condition{Reason: "Unknown", Message: "its status is not about this spec"})
		if says := ready.Reason + ready.Message; says != said {
			since, said = time.Now(), says
		}
		if end = (ending{keepsWaiting, ready.Reason, ready.Message}); strings.Contains(end.message, "its volume to grow") {
			r.growVolumes(t)
		}
		hasLasted := time.Since(since) > lasting
		switch rewritten := r.rewritten(); {
		case rewritten != "":
			end = ending{keepsWaiting, "Rewriting", fmt.Sprintf("the controller keeps sending %q", rewritten)}
		case ready.Status == metav1.ConditionTrue:
			if end.outcome = isReady; !r.isQuiet(t) {
				end = ending{keepsWaiting, "Rewriting", "it is Ready, and every pass sends " + strings.Join(r.sent(Request.IsWrite), ", ")}
				return hasLasted, nil
			}
		case meta.IsStatusConditionTrue(conditions, status.ConditionStalled):
			end.outcome = isStalled
			return hasLasted || untilBroken || r.isRightlyRefused(end), nil
		case untilBroken && r.hasBrokenPod(t):
		case hasLasted && r.awaitsOthers(t, end, conditions):
			end.outcome = waitsForOthers
		default:
			return time.Since(since) > settlePatience || hasLasted && end.reason == status.ReasonInputMissing && time.Since(since) > 5*lasting, nil
		}
		return true, nil
	})
	if err != nil {
		end.message += fmt.Sprintf(" (its status was still changing after %s: if the change needs that long, use Suggest for values that need less)", maxSettle)
	}
	return end
}

// growVolumes stands in for a storage driver, which the local cluster lacks.
func (r *trial) growVolumes(t *testing.T) {
	for _, obj := range r.inventory(t) {
		if obj.GroupVersionKind().GroupKind() == kinds.Claim {
			patch := fmt.Appendf(nil, `{"status": {"capacity": {"storage": %q}}}`, manifest.Object(obj.Object).Get(manifest.Fields("spec", "resources", "requests", "storage")))
			must(t, client.IgnoreNotFound(r.client().Status().Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, patch))))
		}
	}
}

// rewritten returns a write that has succeeded more often than any one change needs, or "".
func (r *trial) rewritten() string {
	writes := map[string]int{}
	for _, request := range r.tap.Requests() {
		if request.IsWrite() && request.Code < 300 && request.Resource != "events" {
			limit := 4 * maxRewrites
			if request.Name == r.owner.GetName() && request.Group == r.owner.GroupVersionKind().Group {
				limit = maxOwnerRewrites
			}
			if writes[request.String()]++; writes[request.String()] > limit {
				return request.String()
			}
		}
	}
	return ""
}

// isQuiet allows for a few writes that follow Ready, such as a Job's TTL.
func (r *trial) isQuiet(t *testing.T) bool {
	for range 3 {
		r.tap.Reset()
		r.passes(t, 1)
		if conditions, _ := r.conditions(t); len(r.sent(Request.IsWrite)) == 0 && meta.IsStatusConditionTrue(conditions, status.ConditionReady) {
			return true
		}
	}
	return false
}

func (r *trial) awaitsOthers(t *testing.T, end ending, conditions []metav1.Condition) bool {
	if missing := regexp.MustCompile(`waiting for \w+ [^/ ]+/([^ ,]+)`).FindStringSubmatch(end.message); end.reason == status.ReasonInputMissing && missing != nil {
		return strings.Contains(fmt.Sprint(r.First, r.Second), ":"+missing[1])
	}
	isPaused := len(conditions) > 0 && !meta.IsStatusConditionTrue(conditions, status.ConditionReconciling)
	if isPaused || strings.HasSuffix(end.reason, "Paused") {
		return true
	}
	plan, err := r.tryPlan(t)
	// A certificate's renewal is a timer too, so this goes by a wait that is no child's.
	return err == nil && plan.Timer > settlePatience && !slices.ContainsFunc(plan.Steps, func(s formation.PlannedStep) bool { return s.Set == nil && s.State != status.Ready })
}

func (r *trial) hasBrokenPod(t *testing.T) bool {
	var pods corev1.PodList
	must(t, r.client().List(t.Context(), &pods, client.InNamespace(cmp.Or(r.owner.GetNamespace(), metav1.NamespaceAll))))
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && strings.Contains(s.State.Waiting.Message, specs.BrokenImage)
		})
	})
}
