package e2e

import (
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// A chartRelease is an operator that Helm installs from its own chart.
type chartRelease struct {
	operator
	helm           harness.HelmClient
	program, chart string
}

func (s site) chartOf(o operator) chartRelease {
	s.Helper()
	program, image, err := s.publishOperator(o)
	expect.NoError(s, err)
	r := chartRelease{o, s.helm(o.object().Namespace), program, filepath.Join(s.TempDir(), "chart")}
	s.run(".", nil, program, "manifests", "--image="+image, "--format=helm", "--output="+r.chart)
	r.helm.Run("lint", "--strict", r.chart)
	return r
}

func (r chartRelease) install(flags ...string) {
	r.helm.Run(append([]string{"upgrade", "--install", r.name, r.chart, "--create-namespace", "--wait", "--reset-values"}, flags...)...)
}

// serveThroughUpgradeAndUninstall needs the writer to run, and ends with the operator installed again.
func (s site) serveThroughUpgradeAndUninstall(r chartRelease) {
	s.Helper()
	member := &corev1.Pod{ObjectMeta: harness.Named("store-0")}
	began, before := time.Now(), harness.Get(s.Site, member)
	finalizers := func() string { return s.kubectl("get", etcdUsers, "shop", "--output=jsonpath={.metadata.finalizers}") }

	r.install("--set=watchNamespaces={"+s.Namespace+"}", "--set=replicas=1")
	s.kubectl("delete", "poddisruptionbudget/store") // to see that the upgraded operator works
	s.kubectl("wait", "--for=create", "poddisruptionbudget/store", "--timeout=2m")
	s.checkPermissions(r.operator)

	r.helm.Run("uninstall", r.name, "--wait")
	s.kubectl("wait", r.namespace(), "--for=delete", "pods", "--all", "--timeout=2m")
	expect.Equal(s, "the user has a finalizer after helm uninstall", strings.Contains(finalizers(), "formation/"), true)
	s.Log(s.run(".", nil, r.program, "uninstall", "--yes", "--kubeconfig="+kubeconfig))
	expect.Equal(s, "its finalizers after uninstall", finalizers(), "")

	r.install()
	s.kubectl("wait", etcdUsers, "shop", "--for=jsonpath={.metadata.finalizers}", "--timeout=2m")
	after := harness.Get(s.Site, member)
	expect.Equal(s, "the member", []any{after.UID, after.Status.ContainerStatuses[0].RestartCount}, []any{before.UID, before.Status.ContainerStatuses[0].RestartCount})
	_, longest, _ := s.acknowledgements(began, time.Now())
	if s.Logf("through %s of upgrade, uninstall and install, the longest wait for a write was %s", time.Since(began).Round(time.Second), longest); longest > 10*time.Second {
		s.Error("the cluster has not served throughout")
	}
}
