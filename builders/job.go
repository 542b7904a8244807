package builders

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/internal/kinds"
)

// JobBuilder builds a Job.
type JobBuilder struct {
	object[JobBuilder, batchv1.Job]
	workload[JobBuilder, batchv1.Job]
}

// Job starts a Job, whose pods are not restarted but replaced when they fail.
//
// It runs again when it changes itself, as with a new image, but not when the
// content of linked [Data] changes. To have that, name it in Policy.RollOn.
func Job(name string) *JobBuilder {
	b := &JobBuilder{}
	b.init(b, kinds.Job, name)
	return b.podStep(neverRestart)
}

// WithBackoffLimit sets how often a failed pod is replaced before a run fails.
func (b *JobBuilder) WithBackoffLimit(retries int32) *JobBuilder { return b.podStep(retry(retries)) }

// WithDeadline fails a run that takes longer, in whole seconds.
func (b *JobBuilder) WithDeadline(deadline time.Duration) *JobBuilder {
	return b.podStep(endWithin(deadline))
}

// CronJobBuilder builds a CronJob.
type CronJobBuilder struct {
	object[CronJobBuilder, batchv1.CronJob]
	workload[CronJobBuilder, batchv1.CronJob]
}

// CronJob starts a CronJob with a schedule such as "30 2 * * *" or "@hourly".
// Each run reads linked [Data] as it is then.
func CronJob(name, schedule string) *CronJobBuilder {
	b := &CronJobBuilder{}
	b.init(b, kinds.CronJob, name)
	return b.set(func(c *batchv1.CronJob) { c.Spec.Schedule = schedule }).podStep(neverRestart)
}

// WithConcurrencyPolicy says what happens when a run is due while the last goes on.
func (b *CronJobBuilder) WithConcurrencyPolicy(policy batchv1.ConcurrencyPolicy) *CronJobBuilder {
	return b.set(func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = policy })
}

// WithBackoffLimit sets how often a failed pod is replaced before a run fails.
func (b *CronJobBuilder) WithBackoffLimit(retries int32) *CronJobBuilder {
	return b.podStep(retry(retries))
}

// WithDeadline fails a run that takes longer, in whole seconds.
func (b *CronJobBuilder) WithDeadline(deadline time.Duration) *CronJobBuilder {
	return b.podStep(endWithin(deadline))
}

// neverRestart keeps a failed pod, and so its logs.
func neverRestart(d *draft) { d.Spec.RestartPolicy = corev1.RestartPolicyNever }

func retry(retries int32) func(*draft) {
	return func(d *draft) { d.Job.BackoffLimit = new(retries) }
}

func endWithin(deadline time.Duration) func(*draft) {
	return func(d *draft) {
		if deadline < time.Second || deadline%time.Second != 0 {
			d.problems.Addf("the deadline %s is not a positive number of whole seconds, such as 10*time.Minute", deadline)
		}
		d.Job.ActiveDeadlineSeconds = new(int64(deadline / time.Second))
	}
}
