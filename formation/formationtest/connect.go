package formationtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/convert"
)

// kubeconfigVariable is not KUBECONFIG, which many people have set to a cluster that matters.
const kubeconfigVariable = "FORMATION_KUBECONFIG"

// Connect returns the cluster of a kubeconfig, such as one from kind, where containers really run.
// The file must have exactly one context, which is an administrator's. KUBECONFIG and
// ~/.kube/config are never read in its place. An error ends the test, and go test -short skips it.
//
// Connect installs the CRDs of the options, which stay. It refuses to change a CRD that someone else
// has installed. The namespaces and ClusterRoles that the Cluster makes are deleted when their test ends.
//
// Its API server cannot call this process. So no admission webhook runs, and a CRD that needs conversion
// serves only its storage version.
//
// Only the local cluster has [Cluster.Kubelet], [Cluster.StopAPIServer], [Cluster.StartAPIServer],
// [Cluster.RestartControllers], and the options DisableControllers and FeatureGates. Each of them
// ends t, and says why. So use the Cluster in this test alone, and connect again in a subtest that
// calls one of them. The options Nodes and Log have no effect.
func Connect(t testing.TB, kubeconfig string, opts Options) *Cluster {
	t.Helper()
	skipIfShort(t)
	return join(t, func() (connection, error) { return connect(kubeconfig, opts) }, opts, t.Fatal)
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped under -short: it needs a cluster")
	}
}

// join gives one test a connection, which others may share. EndTest is t.Fatal or t.Skip.
func join(t testing.TB, connect func() (connection, error), opts Options, endTest func(...any)) *Cluster {
	t.Helper()
	if len(opts.DisableControllers)+len(opts.FeatureGates) > 0 {
		endTest("Options.DisableControllers and Options.FeatureGates need the local cluster, and this test runs on a kubeconfig's")
	}
	conn, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	return &Cluster{connection: conn, endTest: endTest}
}

func connect(kubeconfig string, opts Options) (c connection, err error) {
	if kubeconfig == "" {
		return c, errors.New("connect to a cluster: no kubeconfig is named, and the current context is never used in its place")
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("connect to the cluster of %s: %w", kubeconfig, err)
		}
	}()
	// Real nodes pull images, and give a pod half a minute to stop.
	c.opts, c.patience = opts, 5*time.Minute
	if c.kubeconfig, err = filepath.Abs(kubeconfig); err != nil {
		return c, err
	}
	if c.config, err = readKubeconfig(c.kubeconfig); err != nil {
		return c, err
	}
	api, err := opts.api()
	if err != nil {
		return c, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := c.open(ctx, api, func(crd *apiextensionsv1.CustomResourceDefinition) error { return c.withoutConversion(ctx, crd) }); err != nil {
		return c, err
	}
	return c, c.core.RESTClient().Get().AbsPath("/version").Do(ctx).Error()
}

// withoutConversion has a CRD serve only its storage version, unless it is installed with a webhook already.
func (c *connection) withoutConversion(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	var installed apiextensionsv1.CustomResourceDefinition
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(crd), &installed); client.IgnoreNotFound(err) != nil || convert.UsesWebhook(&installed) {
		return err
	}
	for i, version := range crd.Spec.Versions {
		crd.Spec.Versions[i].Served = version.Storage
	}
	return nil
}

// readKubeconfig refuses a file with several contexts, where kubectl config use-context would
// move the tests to another cluster unnoticed.
func readKubeconfig(path string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	contexts := slices.Sorted(maps.Keys(file.Contexts))
	if len(contexts) != 1 || file.CurrentContext != contexts[0] {
		return nil, fmt.Errorf("it must have one context, which is its current-context, and has [%s]: "+
			"write such a file with kubectl config view --minify --flatten --context=NAME", strings.Join(contexts, ", "))
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}

func (c *Cluster) connected() bool { return c.endTest != nil }

// requireLocal ends the test unless it runs on the local cluster.
func (c *Cluster) requireLocal(need string) {
	if c.connected() {
		c.endTest(need + " of the local cluster, and this test runs on the cluster of " + c.kubeconfig)
	}
}

// removeAfter leaves a connected cluster as the test has found it. The local one goes as a whole.
func (c *Cluster) removeAfter(t testing.TB, what string, remove func(context.Context) error) {
	if !c.connected() {
		return
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := remove(ctx); err != nil {
			t.Errorf("delete %s: %v", what, err)
		}
	})
}
