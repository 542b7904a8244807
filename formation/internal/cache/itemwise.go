package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/manifest"
)

// Cluster is a client that can only read, and the connection that it was made from.
type Cluster struct {
	Client interface {
		client.Reader
		Scheme() *runtime.Scheme
		RESTMapper() meta.RESTMapper
	}
	Config *rest.Config
	HTTP   *http.Client
}

// itemwise lists and watches a custom kind, and decodes each object by itself. With a
// typed client, one object that does not fit would fail the list, and end every watch.
func (w *watcher) itemwise(mapping *meta.RESTMapping) (*toolscache.ListWatch, error) {
	k := w.kind
	config := rest.CopyConfig(k.cluster.Config)
	config.APIPath, config.GroupVersion = "/apis", new(k.GVK.GroupVersion())
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	config.NegotiatedSerializer = eventCodecs{serializer.NewCodecFactory(k.cluster.Client.Scheme()).WithoutConversion(), k}
	c, err := rest.RESTClientForConfigAndClient(config, k.cluster.HTTP)
	if err != nil {
		return nil, err
	}
	request := func(options metav1.ListOptions) *rest.Request {
		options.LabelSelector = w.selector.String()
		return c.Get().MaxRetries(0).NamespaceIfScoped(w.store.namespace, mapping.Scope.Name() == meta.RESTScopeNameNamespace).
			Resource(mapping.Resource.Resource).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			result := request(current(options)).Do(ctx)
			if err := result.Error(); err != nil {
				return nil, err
			}
			data, _ := result.Raw()
			return w.decodeList(data)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			return request(options).Watch(ctx)
		},
	}, nil
}

func (w *watcher) decodeList(data []byte) (runtime.Object, error) {
	var raw struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := utiljson.Unmarshal(data, &raw); err != nil {
		return nil, err
	}
	list := &metainternal.List{ListMeta: raw.Metadata, Items: make([]runtime.Object, len(raw.Items))}
	for i, item := range raw.Items {
		obj, err := Decode(w.kind.GVK, w.empty, item)
		if err != nil {
			return nil, err
		}
		list.Items[i] = obj
	}
	return list, nil
}

// eventCodecs decodes as usual, but makes an Undecodable of an event's object that does not fit.
type eventCodecs struct {
	runtime.NegotiatedSerializer
	kind *Kind
}

func (c eventCodecs) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return eventDecoder{c.NegotiatedSerializer.DecoderToVersion(decoder, version), c.kind}
}

type eventDecoder struct {
	usual runtime.Decoder
	kind  *Kind
}

func (d eventDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	defused, _ := manifest.Defuse(data, d.kind.Empty) // decode gives the reason
	obj, gvk, err := d.usual.Decode(defused, defaults, into)
	if err != nil && into == nil && gvk != nil && *gvk == d.kind.GVK { // not a Status
		obj, err = Decode(d.kind.GVK, d.kind.Empty, data)
	}
	return obj, gvk, err
}
