package builders_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/pods"
	"github.com/formation-sdk/formation/builders/internal/testapp"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

var cluster = harness.Shared(formationtest.Options{AddToScheme: testapp.AddToScheme, CRDs: []fs.FS{testapp.CRDs}})

func TestMain(m *testing.M) {
	if os.Getenv(renderOnly) != "" {
		fmt.Print(renderFromMaps())
		return
	}
	utilruntime.Must(flag.Set("rapid.seed", "1")) // the command line still wins
	utilruntime.Must(flag.Set("rapid.checks", "500"))
	utilruntime.Must(flag.Set("rapid.nofailfile", "true"))
	harness.Main(m)
}

func webContainer() *builders.ContainerBuilder {
	return builders.Container("web", "shop:1").WithPort("http", 8080)
}

func newWeb() *builders.DeploymentBuilder { return webWith(webContainer()) }

func webWith(c *builders.ContainerBuilder) *builders.DeploymentBuilder {
	return builders.Deployment("shop-web").WithContainer(c)
}

func newDB() *builders.StatefulSetBuilder {
	return builders.StatefulSet("shop-db").
		WithContainer(builders.Container("postgres", "postgres:17").WithMount("/data", builders.ClaimTemplate("data", "1Gi")))
}

// everyKind returns a workload of each kind, all with one name and one container.
func everyKind(c *builders.ContainerBuilder) []builders.Workload {
	return []builders.Workload{
		builders.Deployment("shop").WithContainer(c),
		builders.StatefulSet("shop").WithContainer(c),
		builders.DaemonSet("shop").WithContainer(c),
		builders.Pod("shop").WithContainer(c),
		builders.Job("shop").WithContainer(c),
		builders.CronJob("shop", "@daily").WithContainer(c),
	}
}

func build[T client.Object](t *testing.T, r formation.Resource) T {
	t.Helper()
	obj, err := r.Create()
	if err != nil {
		t.Fatalf("%s %s: %v", r.Type(), r.Name(), err)
	}
	return obj.(T)
}

func partsOf(t *testing.T, r formation.Resource) pods.Parts {
	t.Helper()
	return pods.Of(build[client.Object](t, r))
}

func containerOf(t *testing.T, r formation.Resource) corev1.Container {
	t.Helper()
	return partsOf(t, r).Spec.Containers[0]
}

// mountsOf lists mounts as "container path volume".
func mountsOf(t *testing.T, r formation.Resource) (mounts []string) {
	t.Helper()
	for c := range partsOf(t, r).Containers() {
		for _, m := range c.VolumeMounts {
			mounts = append(mounts, c.Name+" "+m.MountPath+" "+m.Name)
		}
	}
	return mounts
}

// failsWith checks that the resource has exactly these mistakes, each known by a part of its message.
func failsWith(t *testing.T, r formation.Resource, want ...string) {
	t.Helper()
	obj, err := r.Create()
	if err == nil || obj != nil {
		t.Fatalf("Create returned an object, want the errors %q", want)
	}
	if got := strings.Count(err.Error(), "\n") + 1; got != len(want) {
		t.Errorf("got %d errors, want %d:\n%v", got, len(want), err)
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no error says %q:\n%v", part, err)
		}
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	expect.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func settings(t *testing.T, path, text string, workloads ...builders.Workload) builders.Layer {
	t.Helper()
	return builders.Settings(path, decode[config.ResourceConfig](t, text), workloads...)
}

func links(t *testing.T, text string, workloads ...builders.Workload) builders.Layer {
	t.Helper()
	return builders.Links("spec.volumes", decode[[]config.LinkVolumeData](t, text), workloads...)
}
