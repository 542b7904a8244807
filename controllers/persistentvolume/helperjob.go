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

// attemptKey is an annotation that counts a helper job's attempts. On a claim or a volume it is
// "JOB/ATTEMPT/START", with the start in Unix seconds, and on a helper pod it is "JOB/ATTEMPT".
// The owner has it before any pod exists, and the binder binds no volume that has it. Removing
// it restarts the count. It is also the name of the scrub pods' scheduling gate.
const attemptKey = "formation/attempt"

const (
	maxAttempts = 3
	retryDelay  = 10 * time.Second // after a failed attempt, multiplied by its number
)

// A helperJob is work that short-lived pods do for a claim or a volume. It gets maxAttempts
// attempts, each with a deadline, and keeps its state in the owner's annotation attemptKey.
type helperJob struct {
	owner client.Object
	// purpose tells this job from the owner's others, so that a pod's success counts for no other job.
	purpose  string
	pods     []*corev1.Pod
	deadline time.Duration
}

// id identifies the job, and is short enough to be part of a pod's name.
func (j helperJob) id() string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(string(j.owner.GetUID())+"/"+j.purpose)))
}

// attempt returns the number of the current attempt, or 0 before the first, and when it began.
func (j helperJob) attempt() (n int, began time.Time) {
	var seconds int64
	if _, err := fmt.Sscanf(j.owner.GetAnnotations()[attemptKey], j.id()+"/%d/%d", &n, &seconds); err != nil {
		return 0, began
	}
	return max(n, 0), time.Unix(seconds, 0)
}

// exhausted reports whether the job has been given up, which is recorded as an attempt beyond the last.
func (j helperJob) exhausted() bool {
	n, _ := j.attempt()
	return n > maxAttempts
}

// begin returns the edit that records the start of an attempt.
func (j helperJob) begin(attempt int, now time.Time) formation.Resource {
	return setAttempt(j.owner, fmt.Sprintf("%s/%d/%d", j.id(), attempt, now.Unix()))
}

// setAttempt returns the edit that sets the annotation, or with "" removes it.
func setAttempt(owner client.Object, value string) formation.Resource {
	return formation.Edit(owner, func(obj client.Object) {
		annotations := obj.GetAnnotations()
		delete(annotations, attemptKey)
		if value != "" {
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[attemptKey] = value
		}
		obj.SetAnnotations(annotations)
	})
}

type jobState uint8

const (
	jobRunning jobState = iota
	// jobSucceeded means that every pod has succeeded. Only the readiness of their group shows
	// that the pods are the owner's, so what depends on them must still be in a later group.
	jobSucceeded
	// jobFailed means that the last attempt has failed too.
	jobFailed
)

// jobProgress is the state of a helper job, and what it needs next.
type jobProgress struct {
	state jobState
	// resources move the job on. They belong in one group.
	resources []formation.Resource
	// needsLiveCheck is true if the resources begin the job or let a pod run, or if the job has
	// succeeded. A caller that destroys data must then confirm its reasons with live reads, which
	// come after the pods have been read.
	needsLiveCheck bool
	// problem is what is known to be wrong with the current attempt, if anything.
	problem string
}

// work returns the progress in the form that a [Provisioner]'s functions return.
func (p jobProgress) work() Work {
	return Work{Resources: p.resources, More: p.state != jobSucceeded, Trouble: p.problem}
}

// advance reads the job's pods, and returns what to do next. The engine trusts no pod that is not
// the owner's. It replaces the pods of an earlier attempt, and creates each only once the old one is gone.
func (j helperJob) advance(ctx context.Context, view formation.View) (jobProgress, error) {
	attempt, began := j.attempt()
	if attempt == 0 {
		return jobProgress{resources: []formation.Resource{j.begin(1, view.Now())}, needsLiveCheck: true}, nil
	}
	var (
		p         = jobProgress{state: jobRunning}
		succeeded int
		failedAt  time.Time
		label     = fmt.Sprintf("%s/%d", j.id(), attempt)
	)
	for _, pod := range j.pods {
		pod.Name += "-" + j.id()
		pod.Annotations = map[string]string{attemptKey: label}
		pod.Spec.ActiveDeadlineSeconds = new(int64(j.deadline / time.Second))
		live, err := getOrNil[corev1.Pod](ctx, view, pod.Namespace, pod.Name)
		if err != nil {
			return jobProgress{}, err
		}
		helper := gatedPod{Object: resources.New(pod)}
		health := formation.Health{Reason: status.ReasonPodRunning, Message: "it could not be created"}
		switch {
		case live == nil:
		case live.DeletionTimestamp != nil || live.Annotations[attemptKey] != label || live.Labels["formation/managed-by"] == "":
			health.Message = "another pod of its name has not gone"
		default:
			health = resources.Health(live)
			if len(live.Spec.SchedulingGates) > 0 {
				helper.open, p.needsLiveCheck = live.UID, true
			}
		}
		p.resources = append(p.resources, helper)
		switch due := began.Add(j.deadline); {
		case health.State == status.Ready:
			succeeded++
		case health.State == status.Failed:
			failedAt, p.problem = finishTime(live), "pod "+pod.Name+": "+strings.TrimSpace(health.Message+" "+terminationMessage(live))
		case view.Reached(due): // no kubelet enforces the deadline of a pod that is missing or unscheduled, or whose node is gone
			failedAt, p.problem = due, fmt.Sprintf("pod %s did not finish within %s: %s", pod.Name, j.deadline, health.Message)
		case health.Reason != status.ReasonPodRunning && p.problem == "":
			p.problem = "pod " + pod.Name + ": " + health.Message
		}
	}
	switch {
	case succeeded == len(j.pods):
		p.state, p.needsLiveCheck = jobSucceeded, true
	case failedAt.IsZero():
	case attempt >= maxAttempts:
		return jobProgress{state: jobFailed, problem: fmt.Sprintf("%d tries have failed, the last as %s", maxAttempts, p.problem)}, nil
	case view.Reached(failedAt.Add(time.Duration(attempt) * retryDelay)):
		p.resources = []formation.Resource{j.begin(attempt+1, view.Now())}
	}
	return p, nil
}

// gatedPod is a helper pod that may be created with a scheduling gate. The gate is removed only from
// the pod whose UID a Build has seen, so a pod that a stale controller creates too late never runs.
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

// finishTime returns when a failed pod ended, or else when it was created. It is never the zero time.
func finishTime(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.ContainerStatuses {
		if end := c.State.Terminated; end != nil && !end.FinishedAt.IsZero() {
			return end.FinishedAt.Time
		}
	}
	return cmp.Or(pod.CreationTimestamp.Time, time.Unix(0, 0))
}

// terminationMessage returns the start of what a failed container wrote, or "".
func terminationMessage(pod *corev1.Pod) string {
	for _, c := range pod.Status.ContainerStatuses {
		if end := c.State.Terminated; end != nil && end.Message != "" {
			return fmt.Sprintf("(%.200q)", strings.TrimSpace(end.Message))
		}
	}
	return ""
}

// mountPath is where a helper pod has the volume that it works on.
const mountPath = "/data"

// pod builds a helper pod. The script must be a constant: names and paths reach it only as arguments, so the shell never parses them.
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

// checkPath refuses a path that is relative, is the root, or has a ".." in it.
func checkPath(text string) error {
	if !path.IsAbs(text) || path.Clean(text) == "/" || slices.Contains(strings.Split(text, "/"), "..") {
		return fmt.Errorf("the path %q is empty, relative or the root, or has a \"..\" in it", text)
	}
	return nil
}
