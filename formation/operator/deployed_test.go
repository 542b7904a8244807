package operator_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/dev/expect"
	v1 "github.com/formation-sdk/formation/internal/dev/gadgets/v1"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// fetch trusts any certificate, as the ServiceMonitor does.
func fetch(ctx context.Context, url, token string) (code int, body string, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), errors.Join(err, response.Body.Close())
}

func awaitAnswer(t *testing.T, url, token string, wantCode int, parts ...string) (body string) {
	t.Helper()
	formationtest.Eventually(t, func() (err error) {
		var code int
		if code, body, err = fetch(t.Context(), url, token); err == nil && (code != wantCode || !harness.ContainsAll(body, parts...)) {
			err = fmt.Errorf("%s: want %d with %q, got %d:\n%.2000s", url, wantCode, parts, code, body)
		}
		return err
	})
	return body
}

// plainGadgets has one version, no webhook, only namespaced children, and a Finalize. The operators of all
// tests share the metrics of this process, so each test gives its controller another name.
func plainGadgets(t *testing.T, controller string) operator.Operator {
	o := gadgetOperator()
	o.CRDs, o.Controllers[0] = gadgetCRDs(t, "v1"), formation.Definition[*v1.Gadget]{
		Name: controller, Owns: []client.Object{&appsv1.Deployment{}, &corev1.ConfigMap{}}, Reads: []client.Object{&corev1.Node{}},
		Build: func(_ context.Context, g *v1.Gadget, _ formation.View) (*formation.Formation, error) {
			return formation.New(builders.Deployment(g.Name).WithContainer(builders.Container("main", "app:1")), builders.ConfigMap(g.Name)), nil
		},
		Finalize: func(context.Context, *v1.Gadget, formation.View) (*formation.Formation, error) {
			return formation.New().Await(formation.Waiting("BackingUp", "it never ends")), nil
		},
	}
	return o
}

func TestAnOperatorWithRolesServesItsNamespacesAndSaysHowItStands(t *testing.T) {
	in, o := newInstallation(t), plainGadgets(t, "plain-gadget")
	for _, namespace := range []string{"a", "b"} {
		in.kubectl("", "create", "namespace", namespace)
	}
	start := in.deploy(o, "--watch-namespaces=b,a")
	var wide []string
	for _, rule := range harness.Get(in.Site, &rbacv1.ClusterRole{ObjectMeta: harness.Named("gadgets-operator")}).Rules {
		wide = append(wide, rule.Resources...)
	}
	expect.Equal(t, "what it may touch in the whole cluster", wide, []string{"nodes", "tokenreviews", "subjectaccessreviews"})

	role := in.kubectl("", "get", "role/gadgets-operator-watched", "--namespace=b", "--output=jsonpath={.rules}")
	setRules := func(rules string) {
		in.kubectl("", "patch", "role/gadgets-operator-watched", "--namespace=b", "--type=merge", `--patch={"rules":`+rules+`}`)
	}
	setRules(strings.ReplaceAll(role, `"delete",`, ""))
	metrics, probes := freeAddress(t), freeAddress(t)
	start("--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)
	metrics, probes = "https://"+metrics+"/metrics", "http://"+probes
	awaitAnswer(t, probes+"/readyz/permissions", "", http.StatusInternalServerError, "may not delete configmaps in b, delete deployments.apps in b:")
	awaitAnswer(t, probes+"/readyz", "", http.StatusInternalServerError)
	setRules(role)
	awaitAnswer(t, probes+"/readyz", "", http.StatusOK)

	for _, namespace := range []string{"default", "a", "b"} {
		in.kubectl(gadget("v1", "shop", ""), "apply", "--filename=-", "--namespace", namespace)
	}
	in.kubectl("", "create", "serviceaccount", "prometheus")
	token := in.kubectl("", "create", "token", "prometheus")
	awaitAnswer(t, metrics, "", http.StatusUnauthorized)
	awaitAnswer(t, metrics, "guess", http.StatusUnauthorized)
	awaitAnswer(t, metrics, token, http.StatusForbidden)
	in.kubectl("", "create", "clusterrolebinding", "prometheus", "--clusterrole=gadgets-operator-metrics-reader", "--serviceaccount=default:prometheus")
	state := func(namespace, reason, state string) string {
		return fmt.Sprintf(`formation_owner_state{controller="plain-gadget",name="shop",namespace=%q,reason=%q,state=%q} 1`, namespace, reason, state)
	}
	awaitAnswer(t, metrics, token, http.StatusOK, state("a", "Ready", "Ready"), state("b", "Ready", "Ready"))
	code, _, _ := fetch(t.Context(), strings.Replace(metrics, "https", "http", 1), token) // the server may just hang up
	expect.Equal(t, "it answers without TLS", code == http.StatusOK, false)

	setRules(strings.ReplaceAll(role, `"create",`, ""))
	in.await("no", "", "auth", "can-i", "create", "configmaps", "--namespace=b", "--as=system:serviceaccount:gadgets-system:gadgets-operator")
	in.kubectl("", "delete", "configmap/shop", "--namespace=b")
	awaitAnswer(t, probes+"/readyz/permissions", "", http.StatusInternalServerError, "may not create configmaps in b")
	var page string
	formationtest.Eventually(t, func() error { // an owner's new series appears just before the old one goes
		page = awaitAnswer(t, metrics, token, http.StatusOK, state("b", "Forbidden", "Failed"))
		if series := strings.Count(page, `formation_owner_state{controller="plain-gadget"`); series != 2 {
			return fmt.Errorf("its 2 owners have %d series", series)
		}
		return nil
	})

	named := regexp.MustCompile(`(\w+)\{job=\\?"gadgets-metrics`).FindAllStringSubmatch(manifestsOf(t, o, "--monitoring"), -1)
	expect.Equal(t, "the rules and the dashboard name enough metrics", len(named), 14)
	for _, metric := range named {
		if metric[1] != "up" && !strings.Contains(page, "\n"+metric[1]+"{") && !strings.Contains(page, "\n"+metric[1]+" ") { // Prometheus makes up itself
			t.Errorf("the operator has no metric %s", metric[1])
		}
	}

	for role, want := range map[string]string{"view": "yes no no", "edit": "yes yes no"} {
		in.kubectl("", "create", "rolebinding", role, "--clusterrole=gadgets-operator-"+role, "--user", role)
		in.await("yes", "", "auth", "can-i", "list", "gadgets", "--as", role)
		var got []string
		for _, request := range []string{"get gadgets", "patch gadgets", "patch gadgets --subresource=status"} {
			answer, _ := in.try("", append([]string{"auth", "can-i", "--as", role}, strings.Fields(request)...)...)
			got = append(got, answer)
		}
		expect.Equal(t, "what the role "+role+" allows", strings.Join(got, " "), want)
	}
}

func TestUninstallAsksAndLeavesEveryWorkloadRunning(t *testing.T) {
	in, o := newInstallation(t), plainGadgets(t, "leaving-gadget")
	stop := in.deploy(o, "--watch-namespaces=default")()
	for _, name := range []string{"shop", "old"} {
		in.kubectl(gadget("v1", name, ""), "apply", "--filename=-")
		in.kubectl("", "wait", "--for=condition=Ready", "gadget/"+name, "--timeout=1m")
	}
	in.kubectl("", "patch", "gadget/shop", "--type=json", `--patch=[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/other"}]`)
	in.kubectl("{apiVersion: v1, kind: Service, metadata: {name: lookalike, labels: {app.kubernetes.io/name: gadgets, app.kubernetes.io/component: operator}}, spec: {clusterIP: None}}",
		"apply", "--filename=-")
	uninstall := func(answer string, flags ...string) outcome {
		return call(t, o, answer, append([]string{"uninstall", "--kubeconfig", in.Cluster.Kubeconfig()}, flags...)...)
	}
	left := func() []string {
		return strings.Fields(in.kubectl("", "get", "deployments,services,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings",
			"--all-namespaces", "--selector=app.kubernetes.io/component=operator", "--output=name"))
	}
	installed := left()
	refuses := func(got outcome, want string) {
		t.Helper()
		expect.Equal(t, fmt.Sprint(got), got.Code == 1 && strings.Contains(got.Stderr, want), true)
		expect.Equal(t, "what is installed", left(), installed)
	}

	in.kubectl("", "delete", "gadget/old", "--wait=false")
	refuses(uninstall("", "--yes"), "Gadget default/old is being deleted, and waits for the operator")
	in.kubectl("", "patch", "gadget/old", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	refuses(uninstall(""), "pass --yes")
	refuses(uninstall("no\n"), "nothing was changed")
	plan := uninstall("", "--dry-run")
	expect.Equal(t, plan.Stdout, harness.ContainsAll(plan.Stdout, "delete Deployment gadgets-system/gadgets-operator\n", "delete Role default/gadgets-operator-watched\n",
		"remove from Gadget default/shop: formation/leaving-gadget-finalize, formation/leaving-gadget-teardown\n"), true)
	expect.Equal(t, "what is installed after a dry run", left(), installed)

	stop() // it stands for the simulated pod
	pod := func() string {
		return in.kubectl("", "get", "pods", "--selector=formation/workload=shop", "--output=jsonpath={.items[*].metadata['uid', 'deletionTimestamp']}")
	}
	before := pod()
	done := uninstall("Y\r\n")
	expect.Equal(t, fmt.Sprint(done), done.Code, 0)
	expect.Equal(t, "what is left", left(), []string{"service/lookalike"})
	expect.Equal(t, "the operator's pods", in.kubectl("", "get", "pods", "--namespace=gadgets-system", "--output=name"), "")
	expect.Equal(t, "the finalizers", in.kubectl("", "get", "gadget/shop", "--output=jsonpath={.metadata.finalizers}"), `["example.com/other"]`)
	expect.Equal(t, "a second run finds nothing", strings.Contains(uninstall("").Stdout, "has nothing of the gadgets operator"), true)

	in.deploy(o)()
	in.await("formation/leaving-gadget-finalize", "", "get", "gadget/shop", "--output=jsonpath={.metadata.finalizers}")
	expect.Equal(t, "the pod", []string{pod(), fmt.Sprint(before != "")}, []string{before, "true"})
}
