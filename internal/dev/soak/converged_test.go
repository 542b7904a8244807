package soak

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/harness"
)

// converged compares the cluster with what was asked for. It takes no status's word for it.
func (w *world) converged() error {
	var (
		pods corev1.PodList
		pool corev1.NodeList
	)
	if err := cmp.Or(w.List(w.Context(), &pods), w.List(w.Context(), &pool, client.MatchingLabels{poolLabel: "true"})); err != nil {
		return err
	}
	errs := []error{w.volumesConverged()}
	for _, pod := range pods.Items {
		if pod.Namespace != w.Namespace || metav1.GetControllerOf(&pod) == nil {
			errs = append(errs, fmt.Errorf("Pod %s/%s is left over", pod.Namespace, pod.Name))
		}
	}
	for _, o := range w.owners {
		if err := w.ownerConverged(o, pods.Items, pool.Items); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", o, err))
		}
	}
	return errors.Join(errs...)
}

func (w *world) ownerConverged(o *owner, pods []corev1.Pod, pool []corev1.Node) error {
	live := w.manifest(o)
	err := w.Get(w.Context(), client.ObjectKeyFromObject(live), live)
	switch {
	case apierrors.IsNotFound(err): // the storm's deletion has run its course
		w.set(o, "image", o.values["image"])
		return err
	case err != nil:
		return err
	case live.GetDeletionTimestamp() != nil:
		return fmt.Errorf("it is held by %s", live.GetFinalizers())
	case o.kind == "WebApp":
		return errors.Join(statusShows(live, 0), w.childrenConverged(o))
	case o.kind == "PodDecoration":
		return statusShows(live, 0)
	}

	want, images := 3, []string{o.values["image"]}
	if replicas, scaled := o.values["replicas"]; scaled {
		want, _ = strconv.Atoi(replicas)
	} else if !o.isSteady() {
		want = len(pool)
	}
	if o.kind == "CollaSet" {
		mesh := w.owners[slices.IndexFunc(w.owners, func(o *owner) bool { return o.kind == "PodDecoration" })]
		images = slices.Insert(images, 0, mesh.values["image"])
	}
	errs, slots := []error{statusShows(live, want)}, map[string]bool{}
	for _, pod := range pods {
		if pod.Labels["app"] != o.name {
			continue
		}
		misplaced := pod.Spec.NodeSelector != nil && !slices.ContainsFunc(pool, func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName })
		if misplaced || slots[slotOf(&pod)] || !metav1.IsControlledBy(&pod, live) || !serves(&pod) || !slices.Equal(imagesOf(&pod), images) {
			errs = append(errs, fmt.Errorf("want %s, and Pod %s has %s", images, pod.Name, describe(&pod)))
		}
		slots[slotOf(&pod)] = true
	}
	return errors.Join(append(errs, harness.Differ("pods", strconv.Itoa(len(slots)), strconv.Itoa(want)))...)
}

// statusShows checks that an owner says it is ready, with so many pods.
func statusShows(live *unstructured.Unstructured, pods int) error {
	status, _ := live.Object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	ok := status["observedGeneration"] == live.GetGeneration()
	for _, count := range map[string][]string{
		"StatefulSet":       {"replicas", "availableReplicas", "updatedReplicas", "currentReplicas"},
		"DaemonSet":         {"desiredNumberScheduled", "numberAvailable", "updatedNumberScheduled"},
		"ExtendedDaemonSet": {"desired", "available", "upToDate"},
		"CollaSet":          {"replicas", "updatedAvailableReplicas"},
	}[live.GetKind()] {
		n, _ := status[count].(int64)
		ok = ok && int(n) == pods
	}
	holds := func(kind string) bool {
		return slices.ContainsFunc(conditions, func(item any) bool {
			condition := item.(map[string]any)
			return condition["type"] == kind && condition["status"] == "True"
		})
	}
	if !ok || holds("Stuck") || !holds("Ready") && live.GetAPIVersion() != "apps/v1" {
		return fmt.Errorf("at generation %d its status is %v", live.GetGeneration(), status)
	}
	return nil
}

func (w *world) childrenConverged(o *owner) error {
	var (
		files       corev1.ConfigMap
		db          appsv1.StatefulSet
		deployments appsv1.DeploymentList
	)
	get := func(suffix string, into client.Object) error {
		return w.Get(w.Context(), client.ObjectKey{Namespace: w.Namespace, Name: o.name + suffix}, into)
	}
	if err := cmp.Or(get("-config", &files), get("-db", &db), get("-web", &corev1.Service{}), w.List(w.Context(), &deployments)); err != nil {
		return err
	}
	got := fmt.Sprint(files.Data["greeting"], ", db ", db.Status.ReadyReplicas)
	for _, d := range deployments.Items {
		got += fmt.Sprintf(", %s %d %s", d.Name, d.Status.ReadyReplicas, d.Spec.Template.Spec.Containers[0].Image)
	}
	want := fmt.Sprintf("%s, db 1, %s-web %s %s", o.values["greeting"], o.name, o.values["replicas"], o.values["image"])
	if o.values["worker"] == "true" {
		want += fmt.Sprintf(", %s-worker 1 %s", o.name, o.values["image"])
	}
	return harness.Differ("children", got, want)
}

// volumesConverged checks that claims and volumes are in pairs, but for the spares that are free.
func (w *world) volumesConverged() error {
	var (
		claims  corev1.PersistentVolumeClaimList
		volumes corev1.PersistentVolumeList
		errs    []error
	)
	if err := cmp.Or(w.List(w.Context(), &claims), w.List(w.Context(), &volumes)); err != nil {
		return err
	}
	for _, claim := range claims.Items {
		// One whose pod went before it was scheduled waits for the next.
		unused := *claim.Spec.StorageClassName == "local" && claim.Annotations["volume.kubernetes.io/selected-node"] == ""
		if claim.Status.Phase != corev1.ClaimBound && !unused {
			errs = append(errs, fmt.Errorf("the claim %s has %s", claim.Name, describe(&claim)))
		}
	}
	for _, volume := range volumes.Items {
		ref := volume.Spec.ClaimRef
		free := ref == nil && volume.Status.Phase == corev1.VolumeAvailable && volume.Spec.StorageClassName == "spare"
		paired := ref != nil && volume.Status.Phase == corev1.VolumeBound && slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool {
			return claim.UID == ref.UID && claim.Spec.VolumeName == volume.Name
		})
		if !free && !paired {
			errs = append(errs, fmt.Errorf("the volume %s has %s", volume.Name, describe(&volume)))
		}
	}
	return errors.Join(errs...)
}
