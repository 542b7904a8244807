package soak

import (
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation/formationtest"
)

// settle waits until all is as it was asked for, and the operators have nothing more to say.
func (w *world) settle() {
	w.Helper()
	w.tell("settle")
	w.await("convergence", w.converged)
	w.awaitQuiet()
	w.await("convergence to last", w.converged)
	w.await("deleted owners to be forgotten", w.forgotten)
	var pods corev1.PodList
	w.insist(func() error { return w.List(w.Context(), &pods) })
	w.referee.enlist(pods.Items)
}

// awaitQuiet waits for a spell with no request but those for leases. It returns the writes before it.
// A timer or a back-off may still be due after convergence, so the spell need not begin at once.
func (w *world) awaitQuiet() (writes []formationtest.Request) {
	w.Helper()
	since, latest := time.Now(), "none"
	read := map[*replica]int{}
	w.await("quiet", func() error {
		for _, r := range w.allReplicas() {
			requests := r.Requests()
			for _, request := range requests[read[r]:] {
				if request.Resource == "leases" {
					continue
				}
				since, latest = time.Now(), fmt.Sprint(request, " from ", r.name)
				if request.IsWrite() && request.Resource != "events" {
					writes = append(writes, request)
				}
			}
			read[r] = len(requests)
		}
		if time.Since(since) < *quiet {
			return fmt.Errorf("the latest request is %s", latest)
		}
		return nil
	})
	return writes
}

// takeOverInSilence checks that new leaders find nothing to write. One may inherit work that
// was not yet due, so there are some tries.
func (w *world) takeOverInSilence() {
	w.Helper()
	var writes []formationtest.Request
	for range 3 {
		w.tell("hand over all that is settled")
		for _, r := range w.allReplicas() {
			r.Reset()
		}
		for _, d := range w.deployments {
			leader := d.leader()
			leader.stop()
			<-leader.ended
		}
		for _, d := range w.deployments {
			d.await("a pass of "+d.name, func() error {
				if len(d.leader().census.remembered()) == 0 {
					return errors.New("its new leader has built nothing")
				}
				return nil
			})
		}
		if writes = w.awaitQuiet(); len(writes) == 0 {
			return
		}
		w.tell("the new leaders wrote %s", writes)
	}
	w.Fatalf("every new leader has something to write: %s", writes)
}

// tearDown deletes every owner under faults, and checks that nothing outlives them.
func (w *world) tearDown() {
	w.Helper()
	w.tell("delete everything")
	w.referee.enlist(nil) // no budget holds for an owner that is deleted
	w.setWeather(drizzle())
	for _, o := range w.owners {
		w.remove(w.manifest(o))
	}
	w.awaitNone(&corev1.PodList{}, &corev1.ServiceList{}, &appsv1.ControllerRevisionList{}, &appsv1.StatefulSetList{}, &appsv1.DeploymentList{},
		&batchv1.JobList{}, &v1alpha1.CollaSetList{}, &v1alpha1.ResourceContextList{}, &v1alpha1.PodDecorationList{}, &v1alpha1.ExtendedDaemonSetList{})
	w.referee.leave()
	w.insist(func() error {
		return w.DeleteAllOf(w.Context(), &corev1.PersistentVolumeClaim{}, client.InNamespace(w.Namespace))
	})
	w.awaitNone(&corev1.PersistentVolumeClaimList{})
	w.setWeather(nil)
	w.await("the volumes to be reclaimed", w.volumesConverged)
	for i := range spares {
		w.remove(w.spareVolume(i))
	}
	w.owners = nil
	w.awaitNone(&corev1.PersistentVolumeList{})
	w.settle()
	w.await("the owners' goroutines to end", idle)
}

func (w *world) awaitNone(kinds ...client.ObjectList) {
	w.Helper()
	for _, list := range kinds {
		w.await(fmt.Sprintf("an empty %T", list), func() error {
			if err := w.List(w.Context(), list, client.InNamespace(w.Namespace)); err != nil {
				return err
			}
			return meta.EachListItem(list, func(item runtime.Object) error {
				obj := item.(client.Object)
				return fmt.Errorf("%s is left, with %s and the finalizers %s", obj.GetName(), describe(obj), obj.GetFinalizers())
			})
		})
	}
}
