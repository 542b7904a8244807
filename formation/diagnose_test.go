package formation_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/status"
)

// workloadRig is a rig whose clock moves only when the test says so.
type workloadRig struct {
	*rig
	clock *clocktesting.FakeClock
}

func newWorkloadRig(t *testing.T) workloadRig {
	r := newRig(t, &appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{}, &corev1.Secret{})
	clock := clocktesting.NewFakeClock(time.Now())
	r.options.Clock = clock
	return workloadRig{r, clock}
}

// awaitCause lets time pass until the owner is Reconciling for the reason. It wakes the owner in no other way.
func (r workloadRig) awaitCause(reason string, parts ...string) {
	r.Helper()
	r.eventually(func() error {
		w := r.owner()
		c := meta.FindStatusCondition(w.Status.Conditions, status.ConditionReconciling)
		if c != nil && c.ObservedGeneration == w.Generation && c.Reason == reason && harness.ContainsAll(c.Message, parts...) {
			return nil
		}
		r.clock.Step(5 * time.Second)
		return fmt.Errorf("want the reason %s and %q, got %+v", reason, parts, c)
	})
}

func (r workloadRig) looks() []string {
	return r.requests(func(q formationtest.Request) bool {
		listsEvents := q.Verb == "list" && q.Resource == "events"
		return listsEvents || q.Resource == "pods"
	})
}

func everyWorkload(image string) map[string]formation.Resource {
	c := builders.Container("main", image)
	return map[string]formation.Resource{
		"Deployment": builders.Deployment("a").WithContainer(c), "StatefulSet": builders.StatefulSet("a").WithContainer(c),
		"DaemonSet": builders.DaemonSet("a").WithContainer(c), "Job": builders.Job("a").WithContainer(c),
	}
}

func TestOwnerNamesThePodsProblem(t *testing.T) {
	t.Parallel()
	for kind, workload := range everyWorkload("missing") {
		t.Run(kind, func(t *testing.T) {
			r := newWorkloadRig(t)
			r.script("missing", formationtest.Behavior{Fault: formationtest.ImagePull})
			r.want(workload)
			r.awaitCause("ImagePullBackOff", kind+" "+r.ns+"/a: waiting for", "; pod a-", `: container "main" cannot pull missing`)
		})
	}
}

func TestOwnerNamesTheQuotaThatRefusesItsPods(t *testing.T) {
	t.Parallel()
	for kind, workload := range everyWorkload("app") {
		t.Run(kind, func(t *testing.T) {
			r := newWorkloadRig(t)
			none := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
			quota := here(r.rig, &corev1.ResourceQuota{ObjectMeta: named("small"), Spec: corev1.ResourceQuotaSpec{Hard: none}})
			r.create(quota)
			quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
			r.must(r.Status().Patch(r.Context(), quota, client.Merge))
			r.eventually(func() error { // admission reads quotas from a cache
				pod := here(r.rig, &corev1.Pod{ObjectMeta: named("trial"), Spec: podTemplate("trial", "app").Spec})
				if err := r.Create(r.Context(), pod, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "exceeded quota") {
					return errors.Join(errors.New("the quota is not in force"), err)
				}
				return nil
			})
			r.want(workload)
			r.awaitCause("FailedCreate", "exceeded quota: small")
		})
	}
}

func TestCauseFollowsThePodsOfTheNewRevision(t *testing.T) {
	r := newWorkloadRig(t)
	r.script("crashes", formationtest.Behavior{Fault: formationtest.CrashLoop})
	web := edit(deployment("web", "crashes"), func(d *appsv1.Deployment) {
		mainOf(d).ReadinessProbe = new(builders.ExecProbe("true"))
	})
	r.want(res(web))
	r.awaitCause("CrashLoopBackOff", `container "main" keeps exiting with 1`)

	r.want(res(edit(web, func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeSelector = map[string]string{"disk": "none"} })))
	r.awaitCause("Unschedulable", "didn't match Pod's node affinity/selector")
}

func TestCauseIsRefreshedByATimerAndOutlivesARestart(t *testing.T) {
	r := newWorkloadRig(t)
	r.script("app", formationtest.Behavior{Fault: formationtest.NeverReady})
	pulled := r.script("app", formationtest.Behavior{Fault: formationtest.ImagePull})
	r.want(res(deployment("web", "app")))
	r.awaitCause("ImagePullBackOff")
	r.assertQuiet() // passes between two looks, and a new operator's first

	pulled() // which changes nothing in the Deployment
	r.awaitCause("RollingOut")
}

func TestQuickRolloutAndRestCostNoLook(t *testing.T) {
	r := newWorkloadRig(t)
	f := formation.New()
	for _, workload := range everyWorkload("app") {
		f.Group("all", workload)
	}
	r.wantFormation(f)
	r.awaitReady()
	r.clock.Step(time.Hour)
	r.passes(2)
	equal(r.rig, "looks", r.looks(), nil)
}

func TestJobThatIsAtWorkCostsNoLook(t *testing.T) {
	r := newWorkloadRig(t)
	r.script("long", formationtest.Behavior{KeepRunning: true})
	r.want(res(job("work", "long")))
	await(r.rig, job("work", "long"), true, func(j *batchv1.Job) bool { return j.Status.Ready != nil && *j.Status.Ready == 1 })
	r.passes(2)
	r.clock.Step(time.Hour)
	r.passes(2)
	equal(r.rig, "looks", r.looks(), nil)
}

func TestFailedJobNamesItsPodAfterOneLook(t *testing.T) {
	r := newWorkloadRig(t)
	r.script("fails", formationtest.Behavior{Fault: formationtest.Exit})
	r.want(res(job("migrate", "fails")))
	r.awaitStalled("JobFailed", "BackoffLimitExceeded", `container "main" exited with 1`)
	r.clock.Step(time.Hour)
	r.assertQuiet()
}

func TestPodsMessageIsFreeOfSecrets(t *testing.T) {
	r := newWorkloadRig(t)
	r.script("hunter2hunter2", formationtest.Behavior{Fault: formationtest.ImagePull})
	r.want(res(secret("login", "password", "hunter2hunter2")), res(deployment("web", "hunter2hunter2")))
	r.awaitCause("ImagePullBackOff", "cannot pull [redacted]")
}

func TestOperatorThatMayNotListPodsAsksSeldomAndSaysSoOnce(t *testing.T) {
	r := newWorkloadRig(t)
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Resource == "pods" {
				return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no rule allows it"))
			}
			return nil
		})
	}
	pulled := r.script("app", formationtest.Behavior{Fault: formationtest.ImagePull})
	r.want(res(deployment("web", "app")))
	r.awaitReconciling("RollingOut")
	for range 15 {
		r.clock.Step(time.Minute)
		r.passes(1)
	}
	r.awaitReconciling("RollingOut")
	equal(r.rig, "refused lists in 15 minutes", len(r.looks()), 2)
	equal(r.rig, "lines in the log", strings.Count(r.logged(), "may not list pods"), 1)
	pulled()
	r.awaitReady()
}

func TestBrokenPodOfAStatefulSetIsReplacedOnceItsTemplateIsMended(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit     func(*appsv1.StatefulSet)
		paused   bool
		replaced bool
	}{
		"by default":        {replaced: true},
		"not while paused":  {paused: true},
		"not with OnDelete": {edit: func(s *appsv1.StatefulSet) { s.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType }},
		"not below the partition": {edit: func(s *appsv1.StatefulSet) {
			s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, image := newWorkloadRig(t), "broken-"+strings.ReplaceAll(strings.ToLower(name), " ", "-")
			set := func(image string) formation.Resource {
				return builders.StatefulSet("db").WithContainer(builders.Container("main", image)).Edit(func(s *appsv1.StatefulSet) {
					if c.edit != nil {
						c.edit(s)
					}
				})
			}
			r.script(image, formationtest.Behavior{Fault: formationtest.ImagePull})
			r.want(set(image))
			r.awaitCause("ImagePullBackOff")
			r.want(set("app"))
			r.awaitReconciling("RollingOut")
			if c.paused {
				r.tamper(r.owner(), `{"metadata":{"annotations":{"formation/paused":"true"}}}`)
			}
			before := len(r.looks())
			r.eventually(func() error {
				r.clock.Step(time.Minute)
				if r.passes(1); len(r.looks()) < before+2 {
					return errors.New("it has not looked, or has done no more than that")
				}
				return nil
			})
			equal(r.rig, "whether it has deleted the pod", len(r.deletes()) == 1, c.replaced)
			if c.replaced {
				r.awaitReady()
			}
		})
	}
}
