package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/harness"
)

const (
	sites   = "sites.examples.formation-sdk.io"
	caches  = "caches.examples.formation-sdk.io"
	webApps = "webapps.examples.formation-sdk.io"
)

// run runs a program in a folder, with more variables, and returns what it prints.
func (s site) run(dir string, env []string, program string, args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// changePage returns once the pods with the old page are gone, since stopping them is what loses requests.
func (s site) changePage(resource, name, patch string) {
	s.Helper()
	old := harness.List(s.Site, &corev1.PodList{}, client.HasLabels{"pod-template-hash"}).Items
	if len(old) == 0 {
		s.Fatal("the Deployment has no pod")
	}
	s.kubectl("patch", resource, name, "--type=merge", "--patch="+patch)
	s.awaitReady(resource, name)
	for _, pod := range old {
		s.awaitGone(&pod)
	}
}

func TestMinimalKeepsTheContractAndServesThroughAChange(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The example's own test, as its author would run it. It comes first, as the operator would act on its owners too.
	out := s.run(root, []string{"FORMATION_KUBECONFIG=" + kubeconfig}, "go", "test", "-count=1", "-vet=off", "-v", "-run=TestContract", "./examples/minimal")
	if !strings.Contains(out, "--- PASS: TestContract/survives_being_cut_off") {
		t.Fatalf("the contract check has not run:\n%s", out)
	}

	s.deploy(example("minimal"))
	s.kubectl("apply", "--filename", root+"/examples/minimal/site.yaml")
	s.awaitReady(sites, "hello")
	s.expectNoLostRequest("hello", "<h1>Hello</h1>", "Goodbye", func() {
		s.changePage(sites, "hello", `{"spec": {"pages": {"index.html": "Goodbye"}}}`)
	})
}

func TestEmbeddedPublishesTheAddressOfAWorkingCache(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(example("embedded"))
	s.kubectl("apply", "--filename", root+"/examples/embedded/cache.yaml")
	s.awaitReady(caches, "sessions")

	const address = `jsonpath={.metadata.annotations.examples\.formation-sdk\.io/address}`
	s.kubectl("wait", caches, "sessions", "--for="+address, "--timeout=1m")
	host, port, _ := strings.Cut(s.kubectl("get", caches, "sessions", "--output="+address), ":")
	s.awaitOutput(s.startShell(), fmt.Sprintf(`printf 'stats settings\r\nquit\r\n' | nc -w 2 %s %s | grep maxbytes`, host, port),
		fmt.Sprint("STAT maxbytes ", 128<<20))
}

func TestWebAppServesAndItsDatabaseKeepsARow(t *testing.T) {
	t.Parallel()
	s := newControllersSite(t)
	s.deploy(example("webapp"))
	s.kubectl("apply", "--filename", root+"/examples/webapp/shop.yaml")
	s.awaitReady(webApps, "shop")
	shell := s.startShell()
	s.awaitOutput(shell, "timeout 5 wget -qO page http://shop-web:8080/ && grep -m 1 -o 'Welcome to nginx' page", "Welcome to nginx")
	page := s.kubectl("exec", shell, "--", "cat", "page")
	s.expectNoLostRequest("shop-web", page, page, func() { s.changePage(webApps, "shop", `{"spec": {"config": {"greeting": "Goodbye"}}}`) })

	// The client is another pod, as PostgreSQL's image trusts whoever connects from its own.
	s.apply(`
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  containers:
  - name: client
    image: %s
    command: [sh, -c, %q]
    env:
    - {name: PGHOST, value: shop-db}
    - {name: PGUSER, value: postgres}
    - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: shop-db, key: password}}}
`, postgres, idle[2])
	s.awaitOutput("client", `psql -Atc 'SELECT image FROM releases'`, nginx)
	s.awaitOutput("client", `PGPASSWORD=guess psql -c 'SELECT 1' 2>&1 | grep -o 'password authentication failed'`, "password authentication failed")
	s.kubectl("exec", "client", "--", "psql", "-c", "CREATE TABLE orders AS SELECT 'one kettle' AS item")

	database := &corev1.Pod{ObjectMeta: harness.Named("shop-db-0")}
	for _, disrupt := range [][]string{
		{"delete", "pod", database.Name},
		{"patch", webApps, "shop", "--type=merge", `--patch={"spec": {"database": {"pod": {"annotations": {"example.com/rollout": "1"}}}}}`},
	} {
		before := harness.Get(s.Site, database)
		s.kubectl(disrupt...)
		s.awaitGone(before)
		s.awaitOutput("client", `psql -Atc 'SELECT item FROM orders'`, "one kettle")
		s.awaitReady(webApps, "shop")
	}
}
