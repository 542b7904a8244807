package formationtest_test

import (
	"testing"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

func TestStartLeavesTheGlobalLoggerAlone(t *testing.T) {
	expect.FullRun(t, "its process starts a cluster")
	t.Parallel()
	harness.LeavesGlobalLoggerAlone(t, func(t *testing.T) {
		c := cluster(t)
		c.ConfigFor(t, copier())
		awaitReady(t, create(t, newPod(c.Namespace(t), "web", "app:1")))
	})
}

func TestGoldenLeavesTheGlobalLoggerAlone(t *testing.T) {
	harness.LeavesGlobalLoggerAlone(t, func(t *testing.T) {
		p := newProject(t, widgetFile(""))
		p.passes("-update")
		t.Chdir(p.dir)
		observedGolden(t)
	})
}

// observedShared asks for a cluster that cannot start, so that an attempt shows as a failure.
func observedShared(t *testing.T) { formationtest.Shared(formationtest.Options{Nodes: -1})(t) }

func TestSharedStartsNoClusterUnderShort(t *testing.T) {
	for flag, want := range map[string][]string{
		"-test.short=true":  {"--- SKIP: Shared", "it needs a cluster"},
		"-test.short=false": {"--- FAIL: Shared", "Options.Nodes is -1"},
	} {
		if out, _ := observe(t, t.TempDir(), "Shared", flag); !harness.ContainsAll(out, want...) {
			t.Errorf("with %s, want %q in:\n%s", flag, want, out)
		}
	}
}
