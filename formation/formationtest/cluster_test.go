package formationtest_test

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

func newClaim(namespace, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
}

func TestGarbageCollectorKnowsTheCRDs(t *testing.T) {
	widget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "test.formation-sdk.io/v1", "kind": "Widget"}}
	widget.SetNamespace(cluster(t).Namespace(t))
	widget.SetName("owner")
	create(t, widget)
	child := newConfigMap(widget.GetNamespace(), "child")
	child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(widget, widget.GroupVersionKind())}
	create(t, child)
	expect.NoError(t, cluster(t).Client().Delete(t.Context(), widget))
	awaitGone(t, child)
}

func TestClaimsBind(t *testing.T) {
	namespace := cluster(t).Namespace(t)
	late := newClaim(namespace, "late")
	late.Spec.StorageClassName = &create(t, &storagev1.StorageClass{
		ObjectMeta:        metav1.ObjectMeta{Name: namespace},
		Provisioner:       "kubernetes.io/host-path",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}).Name
	create(t, late)
	prompt := create(t, newClaim(namespace, "prompt"))
	await(t, prompt, "bound", func() bool { return prompt.Status.Phase == corev1.ClaimBound })
	await(t, late, "waiting for its consumer", func() bool { return late.Status.Phase == corev1.ClaimPending })

	pod := newPod(namespace, "consumer", "app:1")
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: late.Name},
	}}}
	awaitReady(t, create(t, pod))
	await(t, late, "bound", func() bool { return late.Status.Phase == corev1.ClaimBound })
}

func TestDisabledControllerDoesNothing(t *testing.T) {
	pod := newPod(cluster(t).Namespace(t), "web", "app:1")
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}}, Spec: pod.Spec}
	off := create(t, &corev1.ReplicationController{ObjectMeta: pod.ObjectMeta, Spec: corev1.ReplicationControllerSpec{Template: &template}})
	on := create(t, &appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}})
	await(t, on, "available", func() bool { return on.Status.AvailableReplicas == 1 })
	expect.NoError(t, cluster(t).Client().Get(t.Context(), client.ObjectKeyFromObject(off), off))
	if off.Status.ObservedGeneration != 0 {
		t.Errorf("the disabled controller wrote %v", off.Status)
	}
}

func TestAuthorizationAndAdmissionAreEnforced(t *testing.T) {
	namespace := cluster(t).Namespace(t)
	refused := func(err error, why string) {
		t.Helper()
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want Forbidden for %q", err, why)
		}
	}
	config := cluster(t).Config()
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":default"
	account, err := client.New(config, client.Options{})
	expect.NoError(t, err)
	owner := newConfigMap(namespace, "owner")
	refused(account.Create(t.Context(), owner), "cannot create")

	meta := metav1.ObjectMeta{Namespace: namespace, Name: "creator"}
	create(t, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create", "delete"}}}})
	create(t, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "default"}}})
	formationtest.Eventually(t, func() error { return account.Create(t.Context(), owner) })
	child := newConfigMap(namespace, "child")
	child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	refused(account.Create(t.Context(), child), "blockOwnerDeletion")

	strict := create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "strict-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}})
	await(t, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: strict.Name, Name: "default"}}, "there", func() bool { return true })
	refused(cluster(t).Client().Create(t.Context(), newPod(strict.Name, "lax", "app:1")), "PodSecurity")
}

func TestAPIServerCallsALoopbackWebhook(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "not today"}}
		_ = json.NewEncoder(w).Encode(review)
	}))
	defer server.Close()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster(t).Namespace(t), Name: "probe"}}
	hook := create(t, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: secret.Namespace},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:              "refuse.test.formation-sdk.io",
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: secret.Namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	formationtest.Eventually(t, func() error {
		if err := cluster(t).Client().Create(t.Context(), secret.DeepCopy(), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "not today") {
			return errors.Join(errors.New("the webhook has not refused"), err)
		}
		return nil
	})
	expect.NoError(t, cluster(t).Client().Delete(t.Context(), hook))
}

func TestNamespaceIsNamedAfterTheTest(t *testing.T) {
	t.Run("ünruly NAME", func(t *testing.T) {
		first, second := cluster(t).Namespace(t), cluster(t).Namespace(t)
		if first == second || !strings.HasPrefix(first, "namespaceisnamedafterthetest") {
			t.Errorf("got %q and %q, want two names that start with the test's", first, second)
		}
	})
}

func TestBadOptionsAreRefusedBeforeAnythingStarts(t *testing.T) {
	files := func(content string) []fs.FS { return []fs.FS{fstest.MapFS{"deep/x.yaml": {Data: []byte(content)}}} }
	for want, opts := range map[string]formationtest.Options{
		"Nodes is -1":                {Nodes: -1},
		"CRDs[0] is nil":             {CRDs: []fs.FS{nil}},
		"CRDs[0] has no *.yaml":      {CRDs: files("# nothing")},
		"no such file":               {CRDs: []fs.FS{os.DirFS("testdata/missing")}},
		"deep/x.yaml: ":              {CRDs: files("{")},
		`deep/x.yaml has kind "Pod"`: {CRDs: files("{apiVersion: v1, kind: Pod}")},
	} {
		if _, err := formationtest.Start(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// It has a cluster of its own, as it restarts and stops it.
func TestClusterSurvivesAnAPIServerRestartAndStopsClean(t *testing.T) {
	t.Parallel()
	own := harness.NewCluster(t, formationtest.Options{Nodes: 1})
	c, namespace := own.Client(), own.Namespace(t)
	kubectl := func(args ...string) string {
		t.Helper()
		out, err := own.Kubectl(t.Context(), append([]string{"--namespace", namespace}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	if got := kubectl("get", "nodes", "-o=jsonpath={.items[*].metadata.name}{.items[*].spec.taints}"); got != "node-1" {
		t.Errorf("got nodes %q, want node-1 with no taint", got)
	}
	claim := newClaim(namespace, "data")
	expect.NoError(t, c.Create(t.Context(), claim))
	kubectl("wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound", "--timeout=1m")

	expect.NoError(t, own.StopAPIServer())
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(claim), claim); err == nil {
		t.Fatal("the stopped API server answers")
	}
	expect.NoError(t, own.StartAPIServer(t.Context()))
	expect.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
	// This needs the controller manager, the scheduler and the kubelet.
	kubectl("create", "deployment", "web", "--image=app:1")
	kubectl("rollout", "status", "deployment/web", "--timeout=2m")

	expect.NoError(t, own.StopAPIServer())
	expect.NoError(t, own.Stop())
	if _, err := os.Stat(own.Kubeconfig()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Stop left %s (%v)", own.Kubeconfig(), err)
	}
}
