package formationtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/inprocess"
	"github.com/formation-sdk/formation/internal/kinds"
)

// Shared returns a function that gives all its callers the same cluster. Keep the function in
// a package-level variable. The cluster starts on the function's first call, and ends with
// the process, so a test run that never asks for it starts none. The function is safe for
// concurrent use.
//
// Under go test -short, the function skips the calling test and starts nothing. If [Start]
// fails, the function ends the calling test and every later one with that error, and does
// not try again.
//
// If FORMATION_KUBECONFIG names a kubeconfig, nothing is started, and the function gives that
// cluster, as [Connect] does. A test that needs the local cluster is then skipped, with the reason.
// That is the test which called the function, so call it again in each subtest.
func Shared(opts Options) func(testing.TB) *Cluster {
	named := sync.OnceValues(func() (connection, error) { return connect(os.Getenv(kubeconfigVariable), opts) })
	start := sync.OnceValues(func() (*Cluster, error) { return Start(context.Background(), opts) })
	return func(t testing.TB) *Cluster {
		t.Helper()
		skipIfShort(t)
		if os.Getenv(kubeconfigVariable) != "" {
			return join(t, named, opts, t.Skip)
		}
		c, err := start()
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
}

// ConfigFor returns a configuration for a new user who has exactly the permissions that the
// controller's Rules ask for, which are those that the "manifests" command prints. It grants
// them in all namespaces, and returns once they are in force. Their ClusterRole stays until the
// local cluster stops, or on a cluster from [Connect] until the test ends.
//
// A kind whose CRD is not installed gets the resource name that is usual for its kind. An
// error from Rules, as for an invalid Definition, ends the test.
func (c *Cluster) ConfigFor(t testing.TB, controller formation.Controller) *rest.Config {
	t.Helper()
	rules, err := controller.Rules(c.client.Scheme(), lenientMapper{c.client.RESTMapper()})
	if err != nil {
		t.Fatal(err)
	}
	admin, err := kubernetes.NewForConfig(c.Config())
	if err != nil {
		t.Fatal(err)
	}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: controller.ControllerName() + "-"}, Rules: rules}
	if role, err = admin.RbacV1().ClusterRoles().Create(t.Context(), role, metav1.CreateOptions{}); err != nil {
		t.Fatalf("create the controller's ClusterRole: %v", err)
	}
	user := role.Name
	c.removeAfter(t, "ClusterRole "+user, func(ctx context.Context) error {
		return errors.Join(
			client.IgnoreNotFound(admin.RbacV1().ClusterRoleBindings().Delete(ctx, user, metav1.DeleteOptions{})),
			client.IgnoreNotFound(admin.RbacV1().ClusterRoles().Delete(ctx, user, metav1.DeleteOptions{})))
	})
	_, err = admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: user},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("bind the controller's ClusterRole: %v", err)
	}
	// The authorizer has a cache of its own.
	first := &authorizationv1.ResourceAttributes{Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0], Verb: rules[0].Verbs[0]}
	Eventually(t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: first}}
		review, err := admin.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("the ClusterRole %s is not in force", role.Name)
		}
		return err
	})
	restConfig := c.Config()
	restConfig.Impersonate.UserName = user
	return restConfig
}

// lenientMapper guesses for a kind whose CRD a test installs later, or never.
type lenientMapper struct{ meta.RESTMapper }

func (m lenientMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
	if meta.IsNoMatchError(err) {
		return kinds.NewMapper().RESTMapping(kind, versions...)
	}
	return mapping, err
}

// Run starts the controller in a new manager in this process, and returns without waiting
// for its caches. The controller runs until stop is called or the test ends. A call of stop
// waits for the manager to end, and later calls do nothing. An error from the set-up ends the
// test, and one from the running manager fails it. A failed test shows the controller's log.
//
// The configuration usually comes from [Cluster.ConfigFor], perhaps through a [Tap]. Where
// tests share the cluster, keep each to its own owners with the options' Namespace or Selector.
// A cluster from [Connect] may have owners that are no test's, so there one of the two is required.
//
// On the local cluster it also serves the controller's webhooks on loopback, for the owners that the
// options select. They are in force when it returns.
//
// A manager needs controller-runtime's global logger, which can be set only once. If none
// is set yet, Run sets one that discards. To use your own, call log.SetLogger first.
func (c *Cluster) Run(t testing.TB, restConfig *rest.Config, controller formation.Controller, opts formation.Options) (stop func()) {
	t.Helper()
	return c.run(t, restConfig, controller, opts, controller.Webhooks())
}

func (c *Cluster) run(t testing.TB, restConfig *rest.Config, controller formation.Controller, opts formation.Options, hooks []formation.Webhook) (stop func()) {
	t.Helper()
	selects := opts.Selector != nil && !opts.Selector.Empty()
	if c.connected() && opts.Namespace == "" && len(opts.Namespaces) == 0 && !selects {
		t.Fatalf("controller %s would act on every owner in the cluster of %s: set Namespace or Selector in its formation.Options",
			controller.ControllerName(), c.kubeconfig)
	}
	_, childKinds, _ := controller.Kinds(c.client.Scheme()) // the set-up reports an error
	for _, kind := range childKinds {
		c.childKinds.Store(kind, nil)
	}
	operator := inprocess.NewOperator(t, "controller "+controller.ControllerName(), c.client.Scheme())
	stopWebhooks := func() {}
	operator.Start(restConfig, func(mgr manager.Manager) error {
		err := controller.SetupWithManager(mgr, opts)
		if err == nil && len(hooks) > 0 && !c.connected() {
			stopWebhooks = c.serveWebhooks(t, mgr, controller, hooks, opts)
		}
		return err
	})
	return func() {
		stopWebhooks()
		operator.Stop()
	}
}
