package main

import (
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var newImage = []byte(`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"v2"}]}}}}`)

func template(app, image string) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	labels := map[string]string{"app": app}
	return &metav1.LabelSelector{MatchLabels: labels}, corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
}

// podByHand makes a pod as a controller would, and returns it.
func (c *cluster) podByHand(app, name, image string, claim bool) (*corev1.Pod, error) {
	_, t := template(app, image)
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: t.Spec}
	if pod.Labels = t.Labels; claim {
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + name}}}}
	}
	if claim && image == "v1" {
		if _, err := c.CoreV1().PersistentVolumeClaims(namespace).Create(c.ctx, newClaim("data-"+name, 1), create); err != nil {
			return nil, err
		}
	}
	if image != "v1" {
		if err := c.CoreV1().Pods(namespace).Delete(c.ctx, name, metav1.DeleteOptions{}); err != nil {
			return nil, err
		}
	}
	return c.CoreV1().Pods(namespace).Create(c.ctx, pod, create)
}

// podsByHand makes n pods with so many unready at once, or with 0 as fast as it can, and waits for all.
func (c *cluster) podsByHand(app string, n, atOnce int, image string, claim bool) error {
	if atOnce > 0 {
		return parallel(n, atOnce, func(i int) error {
			pod, err := c.podByHand(app, fmt.Sprint(app, "-", i), image, claim)
			if err != nil {
				return err
			}
			return c.awaitPod(pod)
		})
	}
	pods := make([]*corev1.Pod, n)
	if err := parallel(n, workers, func(i int) (err error) {
		pods[i], err = c.podByHand(app, fmt.Sprint(app, "-", i), image, claim)
		return err
	}); err != nil {
		return err
	}
	return parallel(n, 1, func(i int) error { return c.awaitPod(pods[i]) })
}

type statefulSets struct {
	name           string
	sets, replicas int
	ordered        bool
}

func (s statefulSets) create(c *cluster) error {
	return s.roll(c, 1, "v1", func(name string) error {
		set := &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(s.replicas)), VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*newClaim("data", 1)},
		}}
		if set.Spec.Selector, set.Spec.Template = template(name, "v1"); !s.ordered {
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}
		return errOf(c.AppsV1().StatefulSets(namespace).Create(c.ctx, set, create))
	})
}

func (s statefulSets) update(c *cluster) error {
	return s.roll(c, 2, "v2", func(name string) error {
		return errOf(c.AppsV1().StatefulSets(namespace).Patch(c.ctx, name, types.MergePatchType, newImage, metav1.PatchOptions{}))
	})
}

// roll returns when the status of each set says that a generation is done.
func (s statefulSets) roll(c *cluster, generation int64, image string, write func(name string) error) error {
	each := func(i int) error {
		name := fmt.Sprint(s.name, i)
		if err := write(name); err != nil || !c.byHand {
			return err
		}
		if s.ordered {
			return c.podsByHand(name, s.replicas, 1, image, true)
		}
		return c.podsByHand(name, s.replicas, 0, image, true)
	}
	if c.byHand {
		return parallel(s.sets, workers, each)
	}
	return awaiting(c, source(c.AppsV1().RESTClient(), "statefulsets", namespace), &appsv1.StatefulSet{}, s.sets, func(set *appsv1.StatefulSet) bool {
		n, status := int32(s.replicas), set.Status
		if !strings.HasPrefix(set.Name, s.name) {
			return false
		}
		if s.sets == 1 && generation == 1 {
			c.lag.statusCounts(status.ReadyReplicas)
		}
		return status.ObservedGeneration == generation && status.AvailableReplicas == n && status.UpdatedReplicas == n
	}, func() error { return parallel(s.sets, workers, each) })
}

type daemonSet struct {
	name  string
	nodes int
}

func (d daemonSet) addNodes(c *cluster) error {
	return parallel(d.nodes, workers, func(i int) error {
		node, err := c.CoreV1().Nodes().Create(c.ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(d.name, "-", i), Labels: map[string]string{"pool": d.name}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}, create)
		if err != nil {
			return err
		}
		node.Spec.Taints = nil // admission takes each new node for unready
		return errOf(c.CoreV1().Nodes().Update(c.ctx, node, update))
	})
}

func (d daemonSet) create(c *cluster) error {
	return d.roll(c, 1, "v1", 0, func() error {
		set := &appsv1.DaemonSet{ObjectMeta: named(d.name)}
		set.Spec.Selector, set.Spec.Template = template(d.name, "v1")
		set.Spec.Template.Spec.NodeSelector = map[string]string{"pool": d.name}
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("10%"))}
		return errOf(c.AppsV1().DaemonSets(namespace).Create(c.ctx, set, create))
	})
}

func (d daemonSet) update(c *cluster) error {
	return d.roll(c, 2, "v2", d.nodes/10, func() error {
		return errOf(c.AppsV1().DaemonSets(namespace).Patch(c.ctx, d.name, types.MergePatchType, newImage, metav1.PatchOptions{}))
	})
}

func (d daemonSet) roll(c *cluster, generation int64, image string, atOnce int, write func() error) error {
	if c.byHand {
		return errors.Join(write(), c.podsByHand(d.name, d.nodes, atOnce, image, false))
	}
	return awaiting(c, source(c.AppsV1().RESTClient(), "daemonsets", namespace), &appsv1.DaemonSet{}, 1, func(set *appsv1.DaemonSet) bool {
		n, status := int32(d.nodes), set.Status
		if set.Name == d.name && generation == 1 {
			c.lag.statusCounts(status.NumberReady)
		}
		return set.Name == d.name && status.ObservedGeneration == generation && status.NumberAvailable == n && status.UpdatedNumberScheduled == n
	}, write)
}
