package operator_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/gadgets"
	v1 "github.com/formation-sdk/formation/internal/dev/gadgets/v1"
	"github.com/formation-sdk/formation/internal/dev/gadgets/v1alpha1"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

const gadgetCRD = "gadgets.test.formation-sdk.io"

var gadgetChildren = []client.Object{&appsv1.Deployment{}, &corev1.ConfigMap{}, &rbacv1.ClusterRole{}}

// gadgetFormation has a child that no owner reference can remove.
func gadgetFormation(name, image string, replicas int32) *formation.Formation {
	config := builders.ConfigMap(name).WithData(map[string]string{"name": name})
	return formation.New(config, builders.ClusterRole("gadget-"+name),
		builders.Deployment(name).WithReplicas(&replicas).WithContainer(builders.Container("main", image).WithEnvFrom(config)))
}

var gadgetDefinition = formation.Definition[*v1.Gadget]{
	Name: "gadget", Owns: gadgetChildren,
	Build: func(_ context.Context, g *v1.Gadget, _ formation.View) (*formation.Formation, error) {
		return gadgetFormation(g.Name, g.Spec.Image, g.Spec.Replicas), nil
	},
	Default: func(g *v1.Gadget) {
		if g.Spec.Image == "" {
			g.Spec.Image = g.Name + ":1"
		}
	},
	Validate: func(old, g *v1.Gadget) (warnings []string, errs field.ErrorList) {
		if old != nil && g.Spec.Replicas < old.Spec.Replicas/2 {
			errs = append(errs, field.Forbidden(field.NewPath("spec", "replicas"), "it may at most be halved"))
		}
		if g.Spec.Replicas == 1 {
			warnings = append(warnings, "one replica is down during each restart")
		}
		return warnings, errs
	},
	Webhook: true,
}

// gadgetOperator is the release that has both versions.
func gadgetOperator() operator.Operator {
	return operator.Operator{Name: "gadgets", AddToScheme: gadgets.AddToScheme, CRDs: []fs.FS{gadgets.CRDs}, Controllers: []formation.Controller{gadgetDefinition}}
}

// gadgetCRDs returns the CRD with only some versions, of which the last is stored.
func gadgetCRDs(t *testing.T, versions ...string) []fs.FS {
	text, err := fs.ReadFile(gadgets.CRDs, "test.formation-sdk.io_gadgets.yaml")
	expect.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	expect.NoError(t, yaml.Unmarshal(text, &crd))
	crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return !slices.Contains(versions, v.Name)
	})
	for i, v := range crd.Spec.Versions {
		crd.Spec.Versions[i].Storage = v.Name == versions[len(versions)-1]
	}
	text, err = yaml.Marshal(crd)
	expect.NoError(t, err)
	return []fs.FS{fstest.MapFS{"crd.yaml": {Data: text}}}
}

func gadget(version, name, spec string) string {
	return fmt.Sprintf("{apiVersion: test.formation-sdk.io/%s, kind: Gadget, metadata: {name: %s}, spec: {%s}}", version, name, spec)
}

// An installation has a cluster of its own, since webhook configurations and CRDs are for all namespaces.
type installation struct {
	*harness.Site
	address string // of the webhooks
}

func newInstallation(t *testing.T) installation {
	t.Parallel()
	return installation{harness.NewSite(t, harness.NewCluster(t, formationtest.Options{AddToScheme: gadgets.AddToScheme, Nodes: 1})), freeAddress(t)}
}

func (in installation) try(stdin string, args ...string) (string, error) {
	cmd := in.Cluster.Kubectl(in.Context(), append([]string{"--cache-dir=" + in.TempDir()}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func (in installation) kubectl(stdin string, args ...string) string {
	in.Helper()
	out, err := in.try(stdin, args...)
	expect.NoError(in, err)
	return out
}

// await runs kubectl until its output or its error has the text.
func (in installation) await(want, stdin string, args ...string) {
	in.Helper()
	formationtest.Eventually(in, func() error {
		if out, _ := in.try(stdin, args...); !strings.Contains(out, want) {
			return fmt.Errorf("kubectl %v: want %q, got %s", args, want, out)
		}
		return nil
	})
}

func (in installation) awaitApply(want, text string) {
	in.Helper()
	in.await(want, text, "apply", "--server-side", "--filename=-")
}

// deploy applies the operator's manifests. Its pods are simulated, so the Service leads to this
// process, and start runs a replica here, with the pod's arguments and its service account's token.
func (in installation) deploy(o operator.Operator, more ...string) (start func(flags ...string) (stop func())) {
	in.Helper()
	manifests, err := execute(in.Context(), o, append([]string{"manifests"}, more...)...)
	expect.NoError(in, err)
	_, port, _ := net.SplitHostPort(in.address)
	manifests = regexp.MustCompile(`(?m)^( +)path: /(convert|validate/.*|default/.*|limits)$`).ReplaceAllString(manifests, "$0\n${1}port: "+port)
	manifests = strings.Replace(manifests, "\nspec:\n  ports:", "\nspec:\n  type: ExternalName\n  externalName: 127.0.0.1\n  ports:", 1)
	in.kubectl(manifests, "apply", "--server-side", "--filename=-")
	in.kubectl("", "wait", "--for=condition=Established", "crd/"+gadgetCRD)

	deployment := harness.Get(in.Site, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "gadgets-system", Name: "gadgets-operator"}})
	config, err := clientcmd.LoadFromFile(in.Cluster.Kubeconfig())
	expect.NoError(in, err)
	current := config.Contexts[config.CurrentContext]
	user := config.AuthInfos[current.AuthInfo]
	user.ClientCertificateData, user.ClientKeyData, current.Namespace = nil, nil, deployment.Namespace
	user.Token = in.kubectl("", "create", "token", "--namespace", deployment.Namespace, deployment.Spec.Template.Spec.ServiceAccountName)
	kubeconfig := filepath.Join(in.TempDir(), "kubeconfig")
	expect.NoError(in, clientcmd.WriteToFile(*config, kubeconfig))
	args := append(slices.Clone(deployment.Spec.Template.Spec.Containers[0].Args), "--kubeconfig="+kubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	if i := slices.Index(args, "--webhook-bind-address=:9443"); i >= 0 {
		args[i] = "--webhook-bind-address=" + in.address
	}
	return func(flags ...string) func() { return startOperator(in.T, o, slices.Concat(args, flags)...) }
}

func (in installation) pods() string {
	return in.kubectl("", "get", "pods", "--output=jsonpath={.items[*].metadata.uid}")
}

func TestOperatorMovesToANewVersionAndDropsTheOld(t *testing.T) {
	in := newInstallation(t)
	first := operator.Operator{Name: "gadgets", AddToScheme: v1alpha1.AddToScheme, CRDs: gadgetCRDs(t, "v1alpha1"), Controllers: []formation.Controller{
		formation.Definition[*v1alpha1.Gadget]{Name: "gadget", Owns: gadgetChildren, Build: func(_ context.Context, g *v1alpha1.Gadget, _ formation.View) (*formation.Formation, error) {
			return gadgetFormation(g.Name, g.Spec.Image, g.Spec.Size), nil
		}},
	}}
	const shard = "--selector=!idle" // so that only the migration writes to one owner
	stop := in.deploy(first)(shard)
	in.awaitApply("applied", gadget("v1alpha1", "shop", "image: 'shop:1', size: 2"))
	in.awaitApply("applied", gadget("v1alpha1", "idle, labels: {idle: ''}", "size: 7"))
	in.awaitApply("applied", gadget("v1alpha1", "stalled", "image: stalled"))
	in.kubectl("", "wait", "--for=condition=Ready", "gadget/shop", "gadget/stalled", "--timeout=1m")
	in.kubectl("", "patch", "gadget/stalled", "--type=merge", `--patch={"spec":{"image":null,"size":-1}}`)
	pods := in.pods()
	expect.Equal(t, "pods", len(strings.Fields(pods)), 2)
	stop()

	change := gadget("v1alpha1", "shop", "image: 'shop:1', size: 3")
	diff := call(t, gadgetOperator(), change, "diff", "--filename=-", "--kubeconfig", in.Cluster.Kubeconfig())
	expect.Equal(t, "the diff before the upgrade: "+diff.Stdout+diff.Stderr, strings.Contains(diff.Stdout, "~ spec.replicas: 2 -> 3"), true)

	stop = in.deploy(gadgetOperator())(shard)
	in.await(`["v1"]`, "", "get", "crd", gadgetCRD, "--output=jsonpath={.status.storedVersions}")
	expect.Equal(t, "the size in the old version", in.kubectl("", "get", "gadgets.v1alpha1.test.formation-sdk.io/idle", "--output=jsonpath={.spec.size}"), "7")
	in.awaitApply("it may at most be halved", gadget("v1alpha1", "shop", "image: 'shop:1', size: 0"))
	stop()

	last := gadgetOperator()
	last.AddToScheme, last.CRDs = v1.AddToScheme, gadgetCRDs(t, "v1")
	in.deploy(last)(shard)
	in.await("7", "", "get", "gadget/idle", "--output=jsonpath={.spec.replicas}")
	in.awaitApply("applied", gadget("v1", "shop", "image: 'shop:1', replicas: 2"))
	in.kubectl("", "wait", "--for=condition=Ready", "gadget/shop", "--timeout=1m")
	expect.Equal(t, "pods", in.pods(), pods)
	expect.Equal(t, "ReplicaSets", len(strings.Fields(in.kubectl("", "get", "replicasets", "--output=name"))), 2)

	expect.Equal(t, "the reference to a stalled owner", in.kubectl("", "get", "configmap/stalled", "--output=jsonpath={.metadata.ownerReferences[0].apiVersion}"), "test.formation-sdk.io/v1")
	in.kubectl("", "delete", "gadget/shop", "--timeout=1m")
	at := metav1.ObjectMeta{Namespace: "default", Name: "shop"}
	in.AwaitGone(&appsv1.Deployment{ObjectMeta: at}, &corev1.ConfigMap{ObjectMeta: at}, &rbacv1.ClusterRole{ObjectMeta: harness.Named("gadget-shop")})
}

// withOwnWebhook adds one that refuses every LimitRange, and a runnable that closes started.
func withOwnWebhook(o operator.Operator, started chan<- struct{}) operator.Operator {
	o.Webhooks = []operator.Webhook{{Path: "/limits", Rules: []admissionregistrationv1.RuleWithOperations{{
		Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
		Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"limitranges"}},
	}}}}
	once := sync.OnceFunc(func() { close(started) })
	o.Setup = func(mgr manager.Manager) error {
		mgr.GetWebhookServer().Register("/limits", &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			return admission.Denied("no limits")
		})})
		return mgr.Add(manager.RunnableFunc(func(context.Context) error {
			once()
			return nil
		}))
	}
	return o
}

const limitRange = "{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: []}}"

func TestAStandbyKeepsItsCertificateTrustedAndADeadOperatorBlocksOnlyNewSpecs(t *testing.T) {
	in, started := newInstallation(t), make(chan struct{})
	stopFirst := in.deploy(withOwnWebhook(gadgetOperator(), make(chan struct{})))()
	in.await("LS0t", "", "get", "crd", gadgetCRD, "--output=jsonpath={.spec.conversion.webhook.clientConfig.caBundle}") // "---" in base64
	stopFirst()
	start := in.deploy(withOwnWebhook(gadgetOperator(), started))
	stopLeader := start("--webhook-bind-address=0")
	select {
	case <-started:
	case <-time.After(time.Minute):
		t.Fatal("the author's runnable has not started")
	}
	stopStandby := start()
	in.awaitApply("Warning: one replica is down during each restart", gadget("v1", "shop", "replicas: 1"))
	in.awaitApply("no limits", limitRange)
	in.kubectl("", "wait", "--for=condition=Ready", "gadget/shop", "--timeout=1m")

	ctx, stopApplying := context.WithCancel(t.Context())
	failures := make(chan error)
	go func() {
		var err error
		for i := 0; err == nil && ctx.Err() == nil && i < 100_000; i++ {
			owner := &v1alpha1.Gadget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}
			err = in.Patch(t.Context(), owner, harness.MergePatch(`{"spec":{"size":2}}`), client.DryRunAll)
		}
		failures <- err
	}()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "gadgets-system", Name: "gadgets-operator"}}
	awaitTrusted := func(cas int) {
		t.Helper()
		formationtest.Eventually(t, func() error {
			live, err := harness.Read(in.Site, secret)
			bundle := string(live.Data["ca.crt"])
			hook := harness.Get(in.Site, &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: harness.Named(secret.Name)}).Webhooks[0]
			crd := harness.Get(in.Site, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Named(gadgetCRD)})
			return errors.Join(err, harness.Differ("CAs", fmt.Sprint(strings.Count(bundle, "BEGIN")), fmt.Sprint(cas)),
				harness.Differ("the webhook's bundle", string(hook.ClientConfig.CABundle), bundle),
				harness.Differ("the CRD's bundle", string(crd.Spec.Conversion.Webhook.ClientConfig.CABundle), bundle))
		})
	}
	served := string(harness.Get(in.Site, secret).Data["tls.crt"])
	expect.NoError(t, in.Delete(t.Context(), secret))
	awaitTrusted(2)
	expect.Equal(t, "the certificate, while its successor's CA is new", string(harness.Get(in.Site, secret).Data["tls.crt"]), served)
	stopApplying()
	expect.NoError(t, <-failures)
	in.kubectl("", "patch", "mutatingwebhookconfiguration", secret.Name, "--type=json", `--patch=[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`)
	awaitTrusted(2)
	in.deploy(withOwnWebhook(gadgetOperator(), nil)) // applying the manifests again conflicts with nothing
	awaitTrusted(2)

	stopStandby()
	in.awaitApply("failed calling webhook", gadget("v1", "shop", "replicas: 2"))
	in.awaitApply("applied", limitRange)
	in.kubectl("", "label", "gadget/shop", "team=shop")
	stopLeader()
	in.kubectl("", "delete", "gadget/shop", "--wait=false")
	in.kubectl("", "patch", "gadget/shop", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)

	in.kubectl("", "delete", "deployment/gadgets-operator", "--namespace=gadgets-system") // as helm uninstall does
	got := call(t, gadgetOperator(), "", "uninstall", "--yes", "--kubeconfig", in.Cluster.Kubeconfig())
	expect.Equal(t, fmt.Sprint(got), harness.ContainsAll(got.Stdout, "delete Secret gadgets-system/gadgets-operator\n", "can be read only as v1", "is uninstalled"), true)
	expect.Equal(t, "what is left", in.kubectl("", "get", "secrets,validatingwebhookconfigurations", "--namespace=gadgets-system", "--output=name"), "")
}

func TestRunServesWebhooksOnLoopbackWithNoSetUp(t *testing.T) {
	in := newInstallation(t)
	o := withOwnWebhook(gadgetOperator(), make(chan struct{}))
	crds, err := execute(t.Context(), o, "manifests", "--crds")
	expect.NoError(t, err)
	run := []string{"run", "--kubeconfig", in.Cluster.Kubeconfig()}
	for _, name := range []string{"first", "second"} { // as "make run" does, again and again
		in.kubectl(crds, "apply", "--server-side", "--filename=-")
		in.kubectl("", "wait", "--for=condition=Established", "crd/"+gadgetCRD)
		stop := startOperator(t, o, run...)
		in.await("no limits", limitRange, "create", "--dry-run=server", "--filename=-")
		in.awaitApply("applied", gadget("v1alpha1", name, "size: 2"))
		in.await(`{"image":"`+name+`:1","replicas":2}`, "", "get", "gadget", name, "--output=jsonpath={.spec}")
		probes := freeAddress(t) // a second process leaves the webhooks to the first
		stopSecond := startOperator(t, o, append(run, "--health-probe-bind-address="+probes)...)
		awaitPage(t, "http://"+probes+"/readyz", "ok")
		stopSecond()
		in.kubectl(gadget("v1alpha1", name, "size: 3"), "apply", "--server-side", "--filename=-")
		in.awaitApply("it may at most be halved", gadget("v1alpha1", name, "size: 0"))
		stop()
		expect.Equal(t, "what is left", in.kubectl("", "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "--output=name"), "")
	}

	in.kubectl(crds, "apply", "--server-side", "--filename=-")
	_, err = execute(t.Context(), o, append(run, "--webhook-bind-address=0")...)
	expect.Equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "has several versions, and nothing converts them"), true)

	ended := make(chan error)
	go func() {
		_, err := execute(t.Context(), o, run...)
		ended <- err
	}()
	in.awaitApply("applied", gadget("v1alpha1", "third", "size: 2"))
	in.kubectl("", "patch", "crd", gadgetCRD, "--type=merge", `--patch={"spec":{"conversion":null}}`)
	unconverted := `CRD ` + gadgetCRD + ` is installed without its conversion webhook, so objects would lose fields: apply what "gadgets manifests" prints`
	expect.Equal(t, "the error of one that runs", fmt.Sprint(<-ended), unconverted)
	_, err = execute(t.Context(), o, append(run, "--webhook-bind-address=0")...)
	expect.Equal(t, "the error at the start", fmt.Sprint(err), unconverted)
	o.Setup = nil
	_, err = execute(t.Context(), o, run...)
	expect.Equal(t, "the error", fmt.Sprint(err), "Operator.Webhooks[0]: Operator.Setup has registered no handler for /limits")
}

// An operator from before Operator.Setup reached the manager through a Controller of its own.
func TestAnUndeclaredWebhookIsLeftToControllerRuntimesServer(t *testing.T) {
	kubeconfig := cluster(t).Kubeconfig()
	t.Setenv("TMPDIR", t.TempDir()) // where that looks for its certificate, and finds none before it listens
	o := widgets()
	o.Setup = func(mgr manager.Manager) error {
		mgr.GetWebhookServer().Register("/own", http.NotFoundHandler())
		return nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err := execute(ctx, o, "run", "--kubeconfig", kubeconfig, "--selector=none")
	expect.Equal(t, fmt.Sprint("the server has looked for its certificate: ", err), strings.Contains(fmt.Sprint(err), "serving-certs/tls.crt"), true)
}

func TestOfflineCommandsTakeAnyServedVersionAndAskDefaultAndValidate(t *testing.T) {
	render := func(file string) outcome { return call(t, gadgetOperator(), file, "render", "--filename=-") }
	current := render(gadget("v1", "shop", "image: 'shop:1', replicas: 1"))
	expect.Equal(t, "the warning", current.Stderr, "Warning: Gadget default/shop: one replica is down during each restart\n")
	expect.Equal(t, "the replicas are rendered", strings.Contains(current.Stdout, "replicas: 1"), true)
	assertSame(t, current, render(gadget("v1alpha1", "shop", "size: 1")))
	for file, want := range map[string]string{
		gadget("v1alpha1", "shop", "replicas: 1"): `unknown field "spec.replicas"`,
		gadget("v2", "shop", "replicas: 1"):       `the kind "Gadget" of "test.formation-sdk.io/v2" is unknown (there is: Gadget of test.formation-sdk.io/v1, Gadget of test.formation-sdk.io/v1alpha1)`,
		gadget("v1", `shop, annotations: {formation/accepted.gadget: '{"owner":"default/shop","version":"v1alpha1","content":{"spec":{"size":8}}}'}`, "replicas: 2"): "spec.replicas: Forbidden: it may at most be halved",
	} {
		if got := render(file); got.Code != 1 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: got %+v, want the error %q", file, got, want)
		}
	}
}

func TestManifestsOfWebhooks(t *testing.T) {
	kindsIn := func(o operator.Operator, flags ...string) (kinds []string, text string) {
		got := call(t, o, "", append([]string{"manifests"}, flags...)...)
		for _, match := range regexp.MustCompile(`(?m)^kind: (.*)$`).FindAllStringSubmatch(got.Stdout, -1) {
			kinds = append(kinds, match[1])
		}
		return kinds, got.Stdout + got.Stderr
	}
	plain := []string{"CustomResourceDefinition", "Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "ClusterRole", "ClusterRole", "ClusterRole"}
	last := []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "Deployment"}
	kinds, text := kindsIn(widgets())
	expect.Equal(t, "with no webhook", kinds, append(slices.Clip(plain), "Deployment"))
	expect.Equal(t, "they mention webhooks", strings.Contains(text, "ebhook"), false)

	kinds, text = kindsIn(gadgetOperator(), "--cert-manager")
	expect.Equal(t, "with cert-manager", kinds, slices.Concat(plain, []string{"Service", "Issuer", "Certificate", "Issuer", "Certificate"}, last))
	expect.Equal(t, "injections", strings.Count(text, "cert-manager.io/inject-ca-from: gadgets-system/gadgets-operator\n"), 3)
	expect.Equal(t, "uses of the certificate's Secret", strings.Count(text, "secretName: gadgets-operator-tls\n"), 2)
	expect.Equal(t, "it may touch Secrets or configurations", strings.Contains(text, "- secrets") || strings.Contains(text, "webhookconfigurations"), false)

	onlyConverts := gadgetOperator()
	definition := gadgetDefinition
	definition.Webhook = false
	onlyConverts.Controllers = []formation.Controller{definition}
	_, text = kindsIn(onlyConverts)
	expect.Equal(t, "with only conversion, it may touch configurations", strings.Contains(text, "webhookconfigurations"), false)
	foreign := widgets() // which only reads Gadgets, in the one version that it has a Go type for
	foreign.CRDs = append(foreign.CRDs, gadgets.CRDs)
	foreign.AddToScheme = func(s *runtime.Scheme) error { return errors.Join(testapi.AddToScheme(s), v1.AddToScheme(s)) }
	kinds, text = kindsIn(foreign)
	expect.Equal(t, text, len(kinds), len(plain)+2)

	half := gadgetOperator()
	half.AddToScheme = v1.AddToScheme
	wrong := withOwnWebhook(widgets(), nil)
	wrong.Webhooks = append(wrong.Webhooks, operator.Webhook{Path: "Pods"}, wrong.Webhooks[0])
	for want, got := range map[string]outcome{
		"Gadget of v1alpha1 cannot be converted":                    call(t, half, "", "manifests"),
		`Operator.Webhooks[1]: the Path "Pods" must be like`:        call(t, wrong, "", "manifests"),
		`Operator.Webhooks[2]: the Path "/limits" is taken`:         call(t, wrong, "", "manifests"),
		"--cert-manager: the operator has no webhook, and so needs": call(t, widgets(), "", "manifests", "--cert-manager"),
	} {
		if got.Code != 1 || !strings.Contains(got.Stderr, want) {
			t.Errorf("got %+v, want the error %q", got, want)
		}
	}
}
