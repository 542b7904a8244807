package formationtest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

func newInformer(core corev1client.CoreV1Interface, resource string, example runtime.Object, indexers cache.Indexers) cache.SharedIndexInformer {
	source := cache.NewListWatchFromClient(core.RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
	return cache.NewSharedIndexInformer(source, example, 0, indexers)
}

// onChange calls handle for every object that is added, updated or deleted.
func onChange[T runtime.Object](informer cache.SharedIndexInformer, handle func(T)) error {
	changed := func(item any) {
		if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = missed.Obj
		}
		if object, ok := item.(T); ok {
			handle(object)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, item any) { changed(item) },
		DeleteFunc: changed,
	})
	return err
}
