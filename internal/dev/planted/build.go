package planted

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

const (
	postgresImage = "postgres:17-alpine"
	postgresUser  = 70

	migration = `psql -v ON_ERROR_STOP=1 -v release="$RELEASE" <<'SQL'
CREATE TABLE IF NOT EXISTS releases (image text PRIMARY KEY, at timestamptz DEFAULT now());
INSERT INTO releases (image) VALUES (:'release') ON CONFLICT DO NOTHING;
SQL`
)

// build is the webapp example's, but for the branches on v. The comment in each gives its author's reasoning.
func (v variant) build(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
	spec := app.Spec.DeepCopy()
	for i, variable := range spec.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			return nil, fmt.Errorf("spec.env[%d]: the operator does not let users refer to Secrets: remove %s", i, variable.Name)
		}
	}
	// read leaves the object empty if it does not exist.
	read := func(name string, object client.Object) error {
		return client.IgnoreNotFound(view.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: name}, object))
	}

	var suffix string
	switch v {
	case sizeAssumed:
		// Say so early if a disk could hold nothing.
		for i, storage := range spec.Database.Storage {
			if storage.Size.Sign() <= 0 {
				return nil, fmt.Errorf("spec.database.storage[%d]: the size must be positive", i)
			}
		}
	case tolerationsDropped:
		// Pass on only the settings that are known to be safe for a database, which today is all of them.
		pod := spec.Database.Pod
		spec.Database.Pod = config.PodConfig{
			Labels:                        pod.Labels,
			Annotations:                   pod.Annotations,
			ServiceAccountName:            pod.ServiceAccountName,
			ImagePullSecrets:              pod.ImagePullSecrets,
			NodeSelector:                  pod.NodeSelector,
			Affinity:                      pod.Affinity,
			TopologySpreadConstraints:     pod.TopologySpreadConstraints,
			PriorityClassName:             pod.PriorityClassName,
			TerminationGracePeriodSeconds: pod.TerminationGracePeriodSeconds,
		}
	case zeroAsUnset:
		// With no count, leave it to an autoscaler.
		if spec.Replicas != nil && *spec.Replicas == 0 {
			spec.Replicas = nil
		}
	case configMerged:
		// Keep the files that others have added.
		var live corev1.ConfigMap
		if err := read(app.Name+"-config", &live); err != nil {
			return nil, err
		}
		merged := map[string]string{}
		maps.Copy(merged, live.Data)
		maps.Copy(merged, spec.Config)
		spec.Config = merged
	case passwordRenamed:
		// Each revision of the configuration gets objects of its own, so that old pods keep theirs in a rollout.
		suffix = "-" + checksum(spec.Config, slices.Sorted(maps.Keys(spec.Config)))
	case claimRenamed:
		// Not every storage class can resize a claim, so never change the size of one.
		for i, storage := range spec.Web.Storage {
			if storage.Size != nil && storage.ClaimName == "" && (storage.Type == "" || storage.Type == "create") {
				spec.Web.Storage[i].Type = "create"
				spec.Web.Storage[i].ClaimName = fmt.Sprintf("%s-web-%s-%d", app.Name, storage.Name, storage.Size.Value())
			}
		}
	}

	password := builders.Secret(app.Name+"-db"+suffix).WithGenerated("password", 32)
	files := builders.ConfigMap(app.Name + "-config" + suffix).WithData(spec.Config)

	db := builders.StatefulSet(app.Name + "-db").WithUser(postgresUser).WithGrowingClaims().
		WithReplicas(new(int32(1))).
		WithForbidden(config.FieldReplicas).
		WithContainer(builders.Container("postgres", postgresImage).
			WithPort("sql", 5432).
			WithEnv("PGDATA", "/var/lib/postgresql/data/pgdata").
			WithEnvFromKey("POSTGRES_PASSWORD", password, "password").
			WithMount("/var/lib/postgresql/data", builders.ClaimTemplate("data", "1Gi")).
			WithReadinessProbe(builders.ExecProbe("pg_isready", "--host=127.0.0.1")))
	dbService := db.HeadlessService()

	dbClient := func(name, image string) *builders.ContainerBuilder {
		return builders.Container(name, image).
			WithEnv("PGHOST", dbService.Name()).
			WithEnv("PGUSER", "postgres").
			WithEnvFromKey("PGPASSWORD", password, "password")
	}
	role := func(name string) *builders.ContainerBuilder {
		return dbClient(name, spec.Image).
			WithEnv("ROLE", name).
			WithEnvVars(spec.Env...).
			WithMount("/etc/webapp", files)
	}

	migrate := builders.Job(app.Name + "-migrate").WithUser(postgresUser).
		WithPolicy(formation.Policy{RollOn: formation.Inputs{Secrets: []string{password.Name()}}}).
		WithContainer(dbClient("migrate", postgresImage).
			WithEnv("RELEASE", spec.Image).
			WithCommand("sh", "-c", migration))
	web := builders.Deployment(app.Name + "-web").WithReplicas(spec.Replicas).
		WithContainer(role("web").
			WithPort("http", 8080).
			WithReadinessProbe(builders.TCPProbe("http")).
			WithPreStopSleep(5 * time.Second))
	worker := builders.Deployment(app.Name + "-worker").WithContainer(role("worker"))

	f := formation.New()
	var served formation.Resource = web
	switch v {
	case unsortedChecksum:
		// Roll the pods when a file changes.
		web.WithPodAnnotations(map[string]string{"checksum/config": checksum(spec.Config, slices.Collect(maps.Keys(spec.Config)))})
	case tagAsLabel:
		// Show which release a migration was for.
		if _, tag, ok := strings.Cut(spec.Image, ":"); ok {
			migrate.WithLabels(map[string]string{"app.kubernetes.io/version": tag})
		}
	case labelsInSelector:
		// One set of labels serves the pods and their selector.
		labels := web.Selector()
		maps.Copy(labels, spec.Web.Pod.Labels)
		web.WithSelector(labels)
		spec.Web.Pod.Labels = nil
	case workerRetained:
		// Do not cut a worker off in the middle of its work.
		worker.WithPolicy(formation.Policy{OnRemoval: formation.Retain})
	case wrongCountAwaited:
		// The app is ready only with as many pods as were asked for.
		var live appsv1.Deployment
		if err := read(web.Name(), &live); err != nil {
			return nil, err
		}
		if live.Name != "" && spec.Replicas != nil && live.Status.ReadyReplicas != *spec.Replicas {
			f.Await(formation.Waiting("Scaling", "%d of %d web pods are ready", live.Status.ReadyReplicas, *spec.Replicas))
		}
	case rolloutHeld:
		// Let one rollout end before the next begins.
		var live appsv1.Deployment
		if err := read(web.Name(), &live); err != nil {
			return nil, err
		}
		if live.Status.UnavailableReplicas > 0 || live.Status.AvailableReplicas < live.Status.Replicas {
			served = formation.Keep(web)
		}
	}

	claims := builders.Configure(app.Name,
		builders.Settings("spec.database", spec.Database, db),
		builders.Settings("spec.web", spec.Web, web))

	f.Group("config", password, files).
		Group("config", claims...).
		Group("database", db, dbService).
		Group("migrate", migrate).
		Group("serve", served, web.Service())
	if spec.Worker {
		f.Group("serve", worker)
	}
	return f, nil
}

// checksum digests the named files, in the order given.
func checksum(files map[string]string, names []string) string {
	var text []byte
	for _, name := range names {
		text = fmt.Appendf(text, "%q=%q\n", name, files[name])
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:5])
}
