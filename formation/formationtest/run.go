package formationtest

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// Shared returns a function that gives all the tests of a package one cluster.
// It starts on the first call, and ends with the process.
func Shared(opts Options) func(testing.TB) *Cluster {
	start := sync.OnceValues(func() (*Cluster, error) { return Start(context.Background(), opts) })
	return func(t testing.TB) *Cluster {
		t.Helper()
		c, err := start()
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
}

// ConfigFor returns a configuration with exactly the permissions that the
// controller's Rules ask for, which are those that "manifests" prints.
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

// routine is what every manager logs as it starts and stops, and would bury the rest.
var routine = regexp.MustCompile(`^"level"=0 "msg"="(Starting (EventSource|Controller|workers)|Stopping and waiting|Shutdown signal|All workers finished|Wait completed)`)

// silence has no effect if the test has set a logger, and without any controller-runtime
// complains. Two calls of SetLogger at once would race.
var silence = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// Run runs a controller in this process, until stop is called or the test ends.
// Its configuration comes from [Cluster.ConfigFor], perhaps through a [Tap].
// If the test fails, the controller's log is shown. Where tests share the cluster,
// keep each to its own owners with the options' Namespace or Selector.
func (c *Cluster) Run(t testing.TB, restConfig *rest.Config, controller formation.Controller, opts formation.Options) (stop func()) {
	t.Helper()
	silence()
	var (
		mu    sync.Mutex
		lines strings.Builder
	)
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme:     c.client.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Logger: funcr.New(func(_, line string) {
			mu.Lock()
			defer mu.Unlock()
			if !routine.MatchString(line) {
				lines.WriteString(line + "\n")
			}
		}, funcr.Options{}),
	})
	if err == nil {
		err = controller.SetupWithManager(mgr, opts)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("controller %s: %v", controller.ControllerName(), err)
		}
	})
	t.Cleanup(func() {
		stop()
		mu.Lock()
		defer mu.Unlock()
		if t.Failed() && lines.Len() > 0 {
			t.Logf("the log of controller %s:\n%s", controller.ControllerName(), &lines)
		}
	})
	return stop
}
