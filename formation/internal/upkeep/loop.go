// Package upkeep is what an operator does for its own installation: it keeps its webhooks' certificate
// current, and moves stored objects to their CRD's storage version.
package upkeep

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/pace"
)

// longestRest makes up for a watch that has missed a change, and for a machine that was suspended.
const longestRest = time.Hour

// A subject is one object, which RBAC can allow by its name.
type subject struct {
	resource schema.GroupVersionResource
	kind     string
	key      client.ObjectKey
}

func crdSubject(name string) subject {
	return subject{schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}, "CustomResourceDefinition", client.ObjectKey{Name: name}}
}

// loop calls work at once, when a subject changes, and after the rest that work asks for, until ctx ends.
func loop(ctx context.Context, config *rest.Config, log logr.Logger, subjects []subject, work func(context.Context) (time.Duration, error)) error {
	api, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	var watches sync.WaitGroup
	defer watches.Wait()
	changed := make(chan struct{}, 1)
	for _, s := range subjects {
		watches.Go(func() { s.watch(logr.NewContext(ctx, log), api, changed) })
	}
	var failures pace.Failures
	for {
		pause, err := work(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			failures = 0
		default:
			if pause = min(failures.Next(), time.Minute); !apierrors.IsConflict(err) { // another replica was first
				log.Error(err, "Failed, and will try again")
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(min(pause, longestRest)):
		}
	}
}

func (s subject) watch(ctx context.Context, api metadata.Interface, changed chan<- struct{}) {
	objects, named := api.Resource(s.resource).Namespace(s.key.Namespace), fields.OneTermEqualSelector("metadata.name", s.key.Name).String()
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		Handler:    toolscache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, obj any) { notify(obj) }, DeleteFunc: notify},
		ListerWatcher: &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.FieldSelector = named
				return objects.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = named
				return objects.Watch(ctx, options)
			},
		},
	})
	informer.RunWithContext(ctx)
}
