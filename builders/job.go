package builders

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/internal/kinds"
)

// JobBuilder builds a Job.
type JobBuilder struct {
	batch[JobBuilder, batchv1.Job]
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

// CronJobBuilder builds a CronJob.
type CronJobBuilder struct {
	batch[CronJobBuilder, batchv1.CronJob]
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

// neverRestart keeps a failed pod, and so its logs.
func neverRestart(d *draft) { d.Spec.RestartPolicy = corev1.RestartPolicyNever }

// batch holds the methods of the workloads that run to an end.
type batch[Self, Object any] struct {
	workload[Self, Object]
}

// WithBackoffLimit sets how often a failed pod is replaced before the Job fails.
func (b *batch[Self, Object]) WithBackoffLimit(retries int32) *Self {
	return b.podStep(func(d *draft) { d.Job.BackoffLimit = new(retries) })
}

// WithDeadline fails a Job that runs for longer, in whole seconds.
func (b *batch[Self, Object]) WithDeadline(deadline time.Duration) *Self {
	if deadline < time.Second || deadline%time.Second != 0 {
		return b.fail("the deadline %s is not a positive number of whole seconds, such as 10*time.Minute", deadline)
	}
	return b.podStep(func(d *draft) { d.Job.ActiveDeadlineSeconds = new(int64(deadline / time.Second)) })
}
