package cache

import (
	"context"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
)

// source returns how to list and watch the kind, and the Go type to expect of its objects. That
// is nil where an Undecodable may come.
func (w *watcher) source(ctx context.Context) (source *toolscache.ListWatch, expected any, err error) {
	if w.mapping == nil {
		if err := w.locate(ctx); err != nil {
			return nil, nil, err
		}
	}
	if mayMisfit(w.kind.GVK, w.empty) {
		source, err = w.itemwise(w.mapping)
		return source, nil, err
	}
	source, err = w.listWatch()
	return source, w.empty, err
}

// locate finds out where the kind is served.
func (w *watcher) locate(ctx context.Context) error {
	c, gvk := w.kind.cluster, w.kind.GVK
	if !kinds.BuiltIn(gvk.Group) {
		if err := w.checkServed(ctx); err != nil {
			return err
		}
	}
	mapping, err := c.Client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	once := *c.HTTP
	once.Transport = noRetries{c.HTTP.Transport}
	if w.client, err = client.NewWithWatch(c.Config, client.Options{HTTPClient: &once, Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper()}); err != nil {
		return err
	}
	w.mapping = mapping
	w.feed.setNamespaced(mapping.Scope.Name() == meta.RESTScopeNameNamespace)
	return nil
}

// checkServed comes before the manager's mapper is asked. That holds a lock which every client
// needs while it asks the server, so an aggregated API that hangs would stop them all.
func (w *watcher) checkServed(ctx context.Context) error {
	c, gvk := w.kind.cluster, w.kind.GVK
	api, err := discovery.NewDiscoveryClientForConfigAndClient(c.Config, c.HTTP)
	if err != nil {
		return err
	}
	var served metav1.APIResourceList
	if err := api.RESTClient().Get().MaxRetries(0).AbsPath("/apis", gvk.Group, gvk.Version).Do(ctx).Into(&served); err != nil {
		return err
	}
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == gvk.Kind }) {
		return &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	}
	return nil
}

// noRetries keeps client-go from repeating a refused request by itself, which can hide the
// server's message for minutes.
type noRetries struct{ next http.RoundTripper }

func (t noRetries) RoundTrip(req *http.Request) (*http.Response, error) {
	next := t.next
	if next == nil {
		next = http.DefaultTransport
	}
	response, err := next.RoundTrip(req)
	if err == nil {
		response.Header.Del("Retry-After")
	}
	return response, err
}

// namespace returns the one to list in, which is empty for all.
func (w *watcher) namespace() string {
	if w.mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		return w.store.namespace
	}
	return ""
}

// current rules out version "0", which allows a list from before the last leader's writes.
func current(options metav1.ListOptions) metav1.ListOptions {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = ""
	}
	return options
}

func (w *watcher) listWatch() (*toolscache.ListWatch, error) {
	c, namespace := w.client, w.namespace()
	emptyList, err := newList(c.Scheme(), w.kind.GVK, w.empty)
	if err != nil {
		return nil, err
	}
	request := func(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
		list, _ := emptyList.DeepCopyObject().(client.ObjectList)
		return list, &client.ListOptions{Raw: &raw, LabelSelector: w.selector, Namespace: namespace, Limit: raw.Limit, Continue: raw.Continue}
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list, options := request(current(raw))
			return list, c.List(ctx, list, options)
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			list, options := request(raw)
			return c.Watch(ctx, list, options)
		},
	}, nil
}
