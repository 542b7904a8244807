package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // a kubeconfig that works with kubectl works here
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeFlags are kubectl's flags that choose a cluster, a user and a namespace.
type kubeFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (f *kubeFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file (default $KUBECONFIG, or ~/.kube/config)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&f.overrides, cmd.Flags(), names)
	completeFlag(cmd, clientcmd.FlagContext, f.completeContexts)
	completeFlag(cmd, clientcmd.FlagNamespace, f.completer(namespaces))
}

func (f *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// connection is a cluster, and the namespace that the user chose in it.
type connection struct {
	client    dynamic.Interface
	discovery discovery.CachedDiscoveryInterface
	namespace string
	warnings  warnings
}

func (f *kubeFlags) connect(stderr io.Writer) (*connection, error) {
	loader := f.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("found no cluster to talk to: pass --kubeconfig, or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	c := &connection{warnings: warnings{stderr}}
	config.WarningHandlerWithContext = c.warnings
	config.QPS = -1 // discovery can take a request per group
	if c.namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	if c.client, err = dynamic.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	uncached, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	c.discovery = memory.NewMemCacheClient(uncached)
	return c, nil
}

// resolve reads a kind as kubectl does: a plural, singular or short name in any
// letter case, optionally followed by a group, or by a version and a group.
func (c *connection) resolve(kind string) (*meta.RESTMapping, error) {
	groups, err := restmapper.GetAPIGroupResources(c.discovery)
	if err != nil {
		return nil, fmt.Errorf("ask the cluster for its kinds: %w", err)
	}
	mapper := restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), c.discovery, c.warnings.warn)

	// In "a.b.c", b may be a version or the start of the group.
	var gvk schema.GroupVersionKind
	versioned, unversioned := schema.ParseResourceArg(kind)
	if versioned != nil {
		gvk, err = mapper.KindFor(*versioned)
	}
	if versioned == nil || err != nil {
		gvk, err = mapper.KindFor(unversioned.WithVersion(""))
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster has no kind %q: 'kubectl api-resources' lists those that it has", kind)
	}
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
}

// objects returns a client for a kind, in the user's namespace if the kind has namespaces.
func (c *connection) objects(kind *meta.RESTMapping) dynamic.ResourceInterface {
	if kind.Scope.Name() == meta.RESTScopeNameRoot {
		return c.client.Resource(kind.Resource)
	}
	return c.client.Resource(kind.Resource).Namespace(c.namespace)
}

// warnings shows the server's warnings, and client-go's.
type warnings struct{ stderr io.Writer }

func (w warnings) warn(text string) { say(w.stderr, "Warning: %s", text) }

func (w warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.warn(text)
}
