package stored

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	apps "github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset"
	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/controllers/statefulset"
	examples "github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	webapp "github.com/formation-sdk/formation/examples/webapp/controller"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/inprocess"
	"github.com/formation-sdk/formation/internal/kinds"
)

func TestMain(m *testing.M) { harness.Main(m) }

func options() formationtest.Options {
	return formationtest.Options{
		AddToScheme: func(s *runtime.Scheme) error {
			return errors.Join(apps.AddToScheme(s), examples.AddToScheme(s), testapi.AddToScheme(s))
		},
		CRDs: []fs.FS{apps.CRDs, examples.CRDs, testapi.CRDs},
	}
}

func scheme(t *testing.T) *runtime.Scheme {
	s := kinds.NewScheme()
	expect.NoError(t, options().AddToScheme(s))
	return s
}

// controllers returns today's controllers, and the users' programs that go with the format in the folder.
func controllers(t *testing.T, dir string) []formation.Controller {
	programs := []formation.Controller{webapp.Definition, format2Database}
	if filepath.Base(dir) == "format-1" {
		programs = []formation.Controller{format1WebApp}
	}
	local, err := persistentvolume.LocalPath{}.Provisioner()
	expect.NoError(t, err)
	provisioners, err := local.Controllers()
	expect.NoError(t, err)
	binder := persistentvolume.Binder{}
	return slices.Concat(programs, []formation.Controller{
		statefulset.Definition(),
		daemonset.Definition(), daemonset.Extended(), daemonset.Settings(),
		collaset.Definition(), collaset.Decorations(),
		binder.Volumes(), binder.Claims(),
	}, provisioners)
}

// run runs all the controllers until stop is called or the test ends.
func run(t *testing.T, dir string, restConfig *rest.Config, opts formation.Options) (stop func()) {
	operator := inprocess.NewOperator(t, "the controllers", scheme(t))
	operator.Start(restConfig, func(mgr manager.Manager) (err error) {
		for _, c := range controllers(t, dir) {
			err = errors.Join(err, c.SetupWithManager(mgr, opts))
		}
		return err
	})
	return operator.Stop
}

// takeOver starts the controllers on a cluster that has the snapshot's objects, with the clock
// stopped at its time. It returns their writes, once each has judged all its owners and is idle.
func takeOver(t *testing.T, restConfig *rest.Config, s snapshot) (writes []string) {
	owners, types := map[string]int{}, scheme(t)
	for _, c := range controllers(t, s.dir) {
		kind, _, err := c.Kinds(types)
		expect.NoError(t, err)
		for _, obj := range s.objects {
			if obj.GroupVersionKind().GroupKind() == kind.GroupKind() {
				owners[c.ControllerName()]++
			}
		}
	}
	tap, earlier := formationtest.NewTap(restConfig), gauge(t, "formation_owners")
	stop := run(t, s.dir, tap.Config(), formation.Options{Clock: clocktesting.NewFakeClock(s.time)})
	formationtest.Eventually(t, func() error {
		judged, busy := gauge(t, "formation_owners"), gauge(t, "controller_runtime_active_workers")
		for name, want := range owners {
			if got := judged[name] - earlier[name]; got < want || busy[name] > 0 {
				return fmt.Errorf("controller %s has judged %d of its %d owners, and is at work on %d", name, got, want, busy[name])
			}
		}
		return nil
	})
	stop()
	for _, request := range tap.Requests() {
		// An owner with no status of ours has no record of its events, so a restart repeats them.
		if request.IsWrite() && request.Resource != "events" {
			writes = append(writes, request.String())
		}
	}
	slices.Sort(writes)
	return slices.Compact(writes)
}

// gauge returns a metric's sum for each controller.
func gauge(t *testing.T, name string) map[string]int {
	families, err := metrics.Registry.Gather()
	expect.NoError(t, err)
	sums := map[string]int{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				if family.GetName() == name && label.GetName() == "controller" {
					sums[label.GetValue()] += int(metric.GetGauge().GetValue())
				}
			}
		}
	}
	return sums
}
