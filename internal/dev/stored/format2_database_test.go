package stored

import (
	"context"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/resources"
)

// format2Database is a user's program that stores what is new in format 2. It is never edited,
// except to follow an upgrade step. The owner's revision says how far the scene has taken it.
var format2Database = formation.Definition[*testapi.Widget]{
	Name:      "database",
	Owns:      []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &appsv1.StatefulSet{}, &appsv1.Deployment{}, &batchv1.Job{}},
	Edits:     []formation.EditKind{{Kind: &corev1.Pod{}, Delete: true}},
	Externals: []formation.ExternalKind{format2Buckets},
	Validate:  func(_, _ *testapi.Widget) ([]string, field.ErrorList) { return nil, nil }, // so that the accepted spec is kept
	Build:     buildFormat2Database,
}

// The revisions after the first.
const (
	withAShorterCA = iota + 1
	withOneMemberLess
)

// format2Buckets finds a bucket only once its token is stored, so it needs no memory of its own.
var format2Buckets = formation.External[int]{
	Name: "Bucket",
	Observe: func(ctx context.Context, t formation.TaskContext, id string, _ int) (formation.ExternalState, error) {
		if err := t.Get(ctx, client.ObjectKey{Namespace: namespace, Name: id}, &corev1.Secret{}); err != nil {
			return formation.ExternalMissing, client.IgnoreNotFound(err)
		}
		return formation.ExternalCurrent, nil
	},
	Apply: func(context.Context, formation.TaskContext, string, int) (map[string]string, error) {
		return map[string]string{"token": "opens-nothing"}, nil
	},
	Delete: func(context.Context, formation.TaskContext, string) error { return nil },
}

func buildFormat2Database(_ context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
	if w.Name == "adopter" {
		return format2Adoption(), nil
	}
	replicas, ca := int32(2), builders.CA(w.Name+"-ca")
	switch w.Spec.Revision {
	case withAShorterCA:
		ca.WithLifetime(365 * 24 * time.Hour)
	case withOneMemberLess:
		replicas--
	}
	tls := ca.Certificate(w.Name+"-tls", w.Name)
	login := builders.Secret(w.Name).WithGenerated("password", 16).
		WithDerived("uri", func(v map[string]string) string { return "db://" + v["password"] })
	db := builders.StatefulSet(w.Name).WithReplicas(&replicas).
		WithContainer(builders.Container("db", "db:1").WithMount("/etc/tls", tls).WithEnvFromKey("URI", login, "uri")).
		BeforeScaleDown(func(ctx context.Context, _ formation.TaskContext, _ formation.Member) (formation.Health, error) {
			<-ctx.Done() // any progress would be a status write after each start
			return formation.Health{}, ctx.Err()
		})
	migrate := formation.Task("migrate", "db:1", func(_ context.Context, t formation.TaskContext) (formation.Health, error) {
		t.SetResult("schema 7")
		return formation.Ready(), nil
	})
	job := func(name string) *builders.JobBuilder {
		return builders.Job(w.Name + "-" + name).Once().WithContainer(builders.Container("job", "db:1"))
	}
	f := formation.New().
		Group("secrets", ca, tls, login).
		Group("database", db).
		Group("set-up", migrate, job("seed"), format2Buckets.New(w.Name+"-bucket", 10).WithOutputs(w.Name+"-bucket"))
	if w.Name == "steady" {
		for _, run := range view.Runs(formation.Schedule{Name: "backup", Cron: "* * * * *", Keep: 5}) {
			f.Group("backups", job(strconv.FormatInt(run.Unix(), 10)).WithPolicy(formation.Policy{OnRemoval: formation.OutliveOwner}))
		}
	}
	return f, nil
}

// format2Adoption wants the two objects named "legacy" as scene.yaml has them.
func format2Adoption() *formation.Formation {
	named, labels := metav1.ObjectMeta{Name: "legacy"}, map[string]string{"app": "legacy"}
	settings := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: named.Name}}}
	web := &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "web", Image: "web:1", EnvFrom: []corev1.EnvFromSource{settings}}},
		}},
	}}
	return formation.New(
		resources.New(&corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"MODE": "old"}}).WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned}),
		resources.New(web).WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned, RollOn: formation.Inputs{ConfigMaps: []string{named.Name}}}))
}
