package main

import (
	"errors"
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// standIn does the work of the workloads' controllers and the garbage collector, each with one write. A StatefulSet also gets its claim.
func (c *cluster) standIn() {
	const rolledOut = `"observedGeneration":%d,"replicas":1,"readyReplicas":1,"availableReplicas":1,"updatedReplicas":1`
	c.complete(c.AppsV1().RESTClient(), "statefulsets", &appsv1.StatefulSet{}, func(generation int64) string {
		return fmt.Sprintf(rolledOut+`,"currentReplicas":1`, generation)
	})
	c.complete(c.AppsV1().RESTClient(), "deployments", &appsv1.Deployment{}, func(generation int64) string {
		return fmt.Sprintf(rolledOut+`,"conditions":[{"type":"Available","status":"True"}]`, generation)
	})
	c.complete(c.BatchV1().RESTClient(), "jobs", &batchv1.Job{}, func(int64) string {
		return fmt.Sprintf(`"succeeded":1,"startTime":%[1]q,"completionTime":%[1]q,
			"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]`, time.Now().Format(time.RFC3339))
	})
}

// complete gives each generation of each object the fields of a status, and lets go of an object that is deleted in the foreground.
func (c *cluster) complete(client rest.Interface, resource string, kind runtime.Object, fields func(generation int64) string) {
	ctx, slots := c.ctx, make(chan struct{}, workers)
	handle := func(obj metav1.Object) {
		request := client.Patch(types.MergePatchType).Namespace(namespace).Resource(resource).Name(obj.GetName())
		if obj.GetDeletionTimestamp() != nil {
			request.Body([]byte(`{"metadata":{"finalizers":null}}`))
		} else {
			request.SubResource("status").Body([]byte(`{"status":{` + fields(obj.GetGeneration()) + `}}`))
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			var err error
			if resource == "statefulsets" && obj.GetGeneration() == 1 {
				claim := newClaim("data-"+obj.GetName()+"-0", 1)
				claim.Labels = obj.(*appsv1.StatefulSet).Spec.Selector.MatchLabels
				_, err = c.CoreV1().PersistentVolumeClaims(namespace).Create(ctx, claim, create)
			}
			if err := errors.Join(err, request.Do(ctx).Error()); err != nil {
				log.Print(err) // and the run times out
			}
		}()
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source(client, resource, namespace), ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(obj any) { handle(obj.(metav1.Object)) },
			UpdateFunc: func(before, after any) { // a deletion raises the generation too
				if old, obj := before.(metav1.Object), after.(metav1.Object); old.GetGeneration() != obj.GetGeneration() || old.GetUID() != obj.GetUID() {
					handle(obj)
				}
			},
		},
	})
	go informer.RunWithContext(ctx)
}
