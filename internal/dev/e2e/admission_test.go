package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

func (o operator) object() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.name + "-system", Name: o.name + "-operator"}
}

// handOverToKilled leaves the deployed replicas only the webhooks, as a shard with no owners. The
// controllers then run in the Deployment "killed", whose program is killed again and again.
func (s site) handOverToKilled(o operator, release chartRelease) {
	s.Helper()
	deployed := harness.Get(s.Site, &appsv1.Deployment{ObjectMeta: o.object()})
	release.install("--set=extraArgs={--selector=shard=none}")
	s.await(func() error { // the old leader must be gone, as the killed one takes no lease
		return harness.Differ("pods", fmt.Sprint(len(strings.Fields(s.kubectl("get", o.namespace(), "pods", "--output=name")))), "2")
	})

	template, labels := deployed.Spec.Template, map[string]string{"app": "killed"}
	container := &template.Spec.Containers[0]
	template.Labels, container.Lifecycle = labels, nil
	container.Command, container.Args = []string{"/killer", "/operator"}, append(container.Args, "--webhook-bind-address=0")
	killed := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: deployed.Namespace, Name: "killed"},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: template},
	}
	expect.NoError(s, s.Create(s.Context(), killed))
	s.Cleanup(func() {
		s.checkPermissionsOf(o, killed.Name)
		expect.NoError(s, s.Delete(context.Background(), killed))
	})
}

// applySteadily sends a change that the webhook plans, four times a second. The returned
// function waits until that has lasted through renewals of the certificate and of its CA.
func (s site) applySteadily(o operator) (finish func()) {
	s.Helper()
	secret := &corev1.Secret{ObjectMeta: o.object()}
	firstCA := string(harness.Get(s.Site, secret).Data["ca.crt"])
	s.kubectl("annotate", o.namespace(), "secret", secret.Name, "formation/lifetime=1m")
	s.Cleanup(func() { expect.NoError(s, s.Delete(context.Background(), secret)) })

	var (
		errs         []error
		took         []time.Duration
		certificates = sets.New[string]()
		done         = make(chan struct{})
	)
	ctx, cancel := context.WithCancel(s.Context())
	go func() {
		defer close(done)
		wait.Until(func() {
			store := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "etcd.formation-sdk.io/v1alpha1", "kind": "EtcdCluster"}}
			store.SetName("store")
			began := time.Now()
			err := s.Patch(s.Context(), harness.At(s.Site, store), harness.MergePatch(`{"spec": {"tls": {"lifetime": "100h"}}}`), client.DryRunAll)
			if took = append(took, time.Since(began)); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", began.Format(time.TimeOnly), err))
			}
			if live, err := harness.Read(s.Site, secret); err == nil {
				certificates.Insert(string(live.Data["tls.crt"]))
			}
		}, 250*time.Millisecond, ctx.Done())
	}()
	return func() {
		s.Helper()
		awaitObject(s, secret, func(live *corev1.Secret) error {
			return harness.Differ("the first CA is trusted", fmt.Sprint(strings.Contains(string(live.Data["ca.crt"]), firstCA)), "false")
		})
		cancel()
		<-done
		slices.Sort(took)
		s.Logf("%d applies took %s at the median, under %d certificates, and %d failed", len(took), took[len(took)/2], certificates.Len(), len(errs))
		expect.NoError(s, errors.Join(errs...))
		if certificates.Len() < 3 {
			s.Error("that is too few certificates")
		}
	}
}

// expectAnswer applies a change to the etcd cluster in a dry run, and checks what kubectl prints.
func (s site) expectAnswer(version, size string, isRefused bool, want string) {
	s.Helper()
	cmd := s.Cluster.Kubectl(s.Context(), "apply", "--namespace", s.Namespace, "--server-side", "--force-conflicts", "--dry-run=server", "--filename=-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{apiVersion: etcd.formation-sdk.io/v1alpha1, kind: EtcdCluster, metadata: {name: store},
  spec: {replicas: 3, repository: formation.test/etcd, version: %s, storage: {size: %s}}}`, version, size))
	out, err := cmd.CombinedOutput()
	if s.Logf("%s", out); (err != nil) != isRefused || !strings.Contains(string(out), want) {
		s.Errorf("kubectl apply has ended with %v, and should have said %q", err, want)
	}
}
