package persistentvolume

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// attemptKey, on a claim or a volume, is "<chore>/<number>/<start in Unix time>", and on its
// helper pods the first two. It is on the owner before any pod exists, and our binder gives
// no claim a volume that has it. Removing it starts the count again.
const attemptKey = "formation/attempt"

const (
	maxAttempts = 3
	firstPause  = 10 * time.Second // after a failure, times the number of the attempt
)

// A chore is work for short-lived pods, each try with a deadline, and tried a few times.
type chore struct {
	owner client.Object
	// occasion tells this chore from every other, so that no pod's success is taken for another's.
	occasion string
	pods     []*corev1.Pod
	deadline time.Duration
}

// id is short enough for names.
func (c chore) id() string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(string(c.owner.GetUID())+"/"+c.occasion)))
}

// attempt returns the number of the current try, or 0 before the first, and when it began.
func (c chore) attempt() (n int, began time.Time) {
	var seconds int64
	if _, err := fmt.Sscanf(c.owner.GetAnnotations()[attemptKey], c.id()+"/%d/%d", &n, &seconds); err != nil {
		return 0, began
	}
	return max(n, 0), time.Unix(seconds, 0)
}

func (c chore) exhausted() bool {
	n, _ := c.attempt()
	return n > maxAttempts
}

func (c chore) begin(attempt int, now time.Time) formation.Resource {
	return setAttempt(c.owner, fmt.Sprintf("%s/%d/%d", c.id(), attempt, now.Unix()))
}

// setAttempt returns the edit that sets the annotation, or with "" removes it.
func setAttempt(owner client.Object, value string) formation.Resource {
	return formation.Edit(owner, func(obj client.Object) {
		annotations := obj.GetAnnotations()
		if delete(annotations, attemptKey); value != "" {
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[attemptKey] = value
		}
		obj.SetAnnotations(annotations)
	})
}

// progress is where a chore stands.
type progress struct {
	// resources carry the chore on. They belong in one group.
	resources []formation.Resource
	// done is true once every pod has succeeded. Only the group's readiness says that
	// they are the owner's, so what follows must still be in a later group.
	done bool
	// decisive is true if the resources begin the chore or let a pod run, or if it is done. A
	// caller that destroys data reads live then, which is after the pods have been read.
	decisive bool
	// trouble is what is wrong with the current try, if anything is known to be.
	trouble string
	// givenUp is true once the last try has failed too.
	givenUp bool
}

// advance looks at the pods. The engine trusts none that is not the owner's, and replaces
// those of an earlier try, making the next only once the last is gone.
func (c chore) advance(ctx context.Context, view formation.View) (progress, error) {
	attempt, began := c.attempt()
	if attempt == 0 {
		return progress{resources: []formation.Resource{c.begin(1, view.Now())}, decisive: true}, nil
	}
	p, label := progress{done: true}, fmt.Sprintf("%s/%d", c.id(), attempt)
	var failedAt time.Time
	for _, pod := range c.pods {
		pod.Name += "-" + c.id()
		pod.Annotations = map[string]string{attemptKey: label}
		pod.Spec.ActiveDeadlineSeconds = new(int64(c.deadline / time.Second))
		live, err := find[corev1.Pod](ctx, view, pod.Namespace, pod.Name)
		if err != nil {
			return progress{}, err
		}
		helper := gatedPod{Object: resources.New(pod)}
		health := formation.Health{Reason: status.ReasonPodRunning, Message: "it could not be created"}
		switch {
		case live == nil:
		case live.DeletionTimestamp != nil || live.Annotations[attemptKey] != label || live.Labels["formation/managed-by"] == "":
			health.Message = "another pod of its name has not gone"
		default:
			if health = resources.Health(live); len(live.Spec.SchedulingGates) > 0 {
				helper.open, p.decisive = live.UID, true
			}
		}
		p.resources, p.done = append(p.resources, helper), p.done && health.State == status.Ready
		// A pod that is never made or scheduled, or whose node is gone, is ended by no kubelet.
		switch due := began.Add(c.deadline); {
		case health.State == status.Failed:
			failedAt, p.trouble = endOf(live), "pod "+pod.Name+": "+strings.TrimSpace(health.Message+" "+lastWords(live))
		case health.State != status.Ready && view.Reached(due):
			failedAt, p.trouble = due, fmt.Sprintf("pod %s did not finish within %s: %s", pod.Name, c.deadline, health.Message)
		case health.State != status.Ready && health.Reason != status.ReasonPodRunning && p.trouble == "":
			p.trouble = "pod " + pod.Name + ": " + health.Message
		}
	}
	switch p.decisive = p.decisive || p.done; {
	case failedAt.IsZero():
	case attempt >= maxAttempts:
		return progress{givenUp: true, trouble: fmt.Sprintf("%d tries have failed, the last as %s", maxAttempts, p.trouble)}, nil
	case view.Reached(failedAt.Add(time.Duration(attempt) * firstPause)):
		p.resources = []formation.Resource{c.begin(attempt+1, view.Now())}
	}
	return p, nil
}

// gatedPod is a helper that may be created with a scheduling gate. Only the very pod that a
// Build has seen is let through, so one that a stale controller makes too late never runs.
type gatedPod struct {
	*resources.Object[*corev1.Pod]
	open types.UID
}

func (g gatedPod) Update(_ context.Context, live runtime.Object) error {
	if pod, _ := live.(*corev1.Pod); pod.UID == g.open {
		pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return gate.Name == attemptKey })
	}
	return nil
}

func endOf(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.ContainerStatuses {
		if end := c.State.Terminated; end != nil && !end.FinishedAt.IsZero() {
			return end.FinishedAt.Time
		}
	}
	return cmp.Or(pod.CreationTimestamp.Time, time.Unix(0, 0))
}

// lastWords returns the start of what a failed container wrote.
func lastWords(pod *corev1.Pod) string {
	for _, c := range pod.Status.ContainerStatuses {
		if end := c.State.Terminated; end != nil && end.Message != "" {
			return fmt.Sprintf("(%.200q)", strings.TrimSpace(end.Message))
		}
	}
	return ""
}

// mountPath is where a helper pod has the volume that it works on.
const mountPath = "/data"

// pod returns a helper. Its script is a constant: names and paths reach it only as arguments.
func (h Helpers) pod(name string, source corev1.VolumeSource, script string, args ...string) *corev1.Pod {
	h = h.withDefaults()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: strings.TrimRight(name[:min(len(name), 200)], ".-")},
		Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyNever,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, // it has to run where the data is
			Volumes:                      []corev1.Volume{{Name: "vol", VolumeSource: source}},
			Containers: []corev1.Container{{
				Name: "helper", Image: h.Image,
				Command:                  []string{"sh", "-euc", script, "helper"},
				Args:                     append([]string{mountPath}, args...),
				VolumeMounts:             []corev1.VolumeMount{{Name: "vol", MountPath: mountPath}},
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					RunAsUser: new(int64(0)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"DAC_OVERRIDE", "FOWNER"}},
				},
			}},
		},
	}
}

// checkPath refuses a path that is not plainly one directory below the root of a file system.
func checkPath(text string) error {
	if !path.IsAbs(text) || path.Clean(text) == "/" || slices.Contains(strings.Split(text, "/"), "..") {
		return fmt.Errorf("the path %q is empty, relative or the root, or has a \"..\" in it", text)
	}
	return nil
}
