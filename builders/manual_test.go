package builders_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/testapp"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

// The manual quotes WebAppSpec and the two functions after it.

type WebApp struct {
	Name string     `json:"-"`
	Spec WebAppSpec `json:"spec"`
}

type WebAppSpec struct {
	Image    string            `json:"image"`
	Replicas *int32            `json:"replicas,omitempty"`
	Config   map[string]string `json:"config,omitempty"`

	All      config.ResourceConfig `json:"all,omitzero"`
	Web      config.ResourceConfig `json:"web,omitzero"`
	Database config.ResourceConfig `json:"database,omitzero"`
}

func describeWebApp(app WebApp) *formation.Formation {
	password := builders.Secret(app.Name+"-db").WithGenerated("password", 32)
	settings := builders.ConfigMap(app.Name + "-config").WithData(app.Spec.Config)
	web := builders.Deployment(app.Name + "-web").WithReplicas(app.Spec.Replicas).
		WithContainer(builders.Container("web", app.Spec.Image).
			WithPort("http", 8080).
			WithReadinessProbe(builders.HTTPProbe("/ready", "http")).
			WithPreStopSleep(5*time.Second).
			WithEnvFromKey("DB_PASSWORD", password, "password").
			WithMount("/etc/app", settings))

	f := formation.New().Group("config", password, settings).Group("serve", web, web.Service())
	return f
}

func configureWebApp(app WebApp, web *builders.DeploymentBuilder, db *builders.StatefulSetBuilder) *formation.Formation {
	claims := builders.Configure(app.Name,
		builders.Settings("spec.all", app.Spec.All, web, db),
		builders.Settings("spec.web", app.Spec.Web, web.WithAllowed(config.FieldSecrets)),
		builders.Settings("spec.database", app.Spec.Database, db.WithForbidden(config.FieldReplicas)),
	)
	f := formation.New().Group("storage", claims...).Group("database", db, db.HeadlessService()).Group("serve", web)
	return f
}

// yamlBlocks returns the examples of docs/guides/settings.md.
func yamlBlocks(t *testing.T) (settings, links string) {
	t.Helper()
	page, err := os.ReadFile("../docs/guides/settings.md")
	expect.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != 2 {
		t.Fatalf("the page has %d blocks of YAML, and the tests know 2", len(blocks))
	}
	return blocks[0][1], blocks[1][1]
}

func TestManualsFormationBecomesReady(t *testing.T) {
	o := startOperator(t, func(app *testapp.App) *formation.Formation {
		return describeWebApp(WebApp{app.Name, WebAppSpec{Image: "shop:1", Replicas: new(int32(2)), Config: app.Spec.Values}})
	})
	o.reach(status.ConditionReady, "{values: {theme: dark}}")
	expect.Equal(t, "ready pods", live[appsv1.Deployment](o, "shop-web").Status.ReadyReplicas, 2)
}

func TestManualsSettingsDoWhatTheySay(t *testing.T) {
	text, _ := yamlBlocks(t)
	app, probe := decode[WebApp](t, text), builders.TCPProbe("http")
	app.Name = "shop"
	web, db := webWith(webContainer().WithReadinessProbe(probe).WithLivenessProbe(probe)), newDB()
	configureWebApp(app, web, db)

	c := containerOf(t, web)
	expect.Equal(t, "web", []any{**partsOf(t, web).Replicas, c.Env[0].Value, c.ReadinessProbe.PeriodSeconds, c.LivenessProbe == nil}, []any{int32(3), "debug", int32(5), true})
	expect.Equal(t, "mounts", mountsOf(t, web), []string{"web /uploads uploads"})
	expect.Equal(t, "the database's template", describeClaim(&(*partsOf(t, db).Templates)[0]), "data 50Gi fast ReadWriteOnce")
	for _, w := range []builders.Workload{web, db} {
		spec := partsOf(t, w).Spec
		expect.Equal(t, w.Name(), []string{spec.Tolerations[0].Key, new(spec.Containers[0].Resources.Requests[corev1.ResourceCPU]).String()}, []string{"spot", "100m"})
	}
}

func TestManualsLinkReachesWhatItNames(t *testing.T) {
	_, text := yamlBlocks(t)
	web, db := newWeb(), newDB().WithSidecar(builders.Container("backup", "backup:1"))
	builders.Configure("shop", links(t, text, web.WithAllowed(config.FieldSecrets), db.WithAllowed(config.FieldSecrets)))

	expect.Equal(t, "mounts", append(mountsOf(t, web), mountsOf(t, db)...), []string{"web /etc/ca ca", "postgres /data data", "backup /etc/ca ca"})
}
