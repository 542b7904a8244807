package rollout_test

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/resources"
)

// A member gets its new image in place, after the ServiceAccount that it needs has been created.
func Example_updateInPlace() {
	peers := formation.Set[*corev1.Pod]{
		Name:  "peers",
		Slots: []formation.Slot{{Key: "0", Revision: "2"}},
		Build: func(slot formation.Slot) (*corev1.Pod, error) {
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: "kv-" + slot.Key, Labels: map[string]string{"app": "kv", "peer": slot.Key, "version": slot.Revision}},
				Spec:       corev1.PodSpec{ServiceAccountName: "kv-" + slot.Key, Containers: []corev1.Container{{Name: "store", Image: "store:" + slot.Revision}}},
			}, nil
		},
		Strategy: rollout.Budgeted{MaxUnavailable: 1},
		MinReady: 10 * time.Second,
		Adopt:    labels.SelectorFromSet(labels.Set{"app": "kv"}),
		Needs: func(slot formation.Slot) ([]client.Object, error) {
			return []client.Object{&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "kv-" + slot.Key}}}, nil
		},
		Identify: func(pod *corev1.Pod) (formation.Instance, bool) {
			instance := resources.PodInstance(pod, pod.Labels["peer"], pod.Labels["version"])
			instance.InPlace = true // revisions differ only in the image
			return instance, pod.Labels["peer"] != ""
		},
		Update: func(slot formation.Slot, pod *corev1.Pod) error {
			pod.Labels["version"], pod.Spec.Containers[0].Image = slot.Revision, "store:"+slot.Revision
			return nil
		},
	}
	definition := formation.Definition[*corev1.ConfigMap]{
		Name: "store",
		Sets: []formation.SetKind{{Kind: &corev1.Pod{}, Needs: []client.Object{&corev1.ServiceAccount{}}}},
		Build: func(context.Context, *corev1.ConfigMap, formation.View) (*formation.Formation, error) {
			return formation.New(peers.ToResource()), nil
		},
	}

	old := peer(0, "1", "leader")
	old.Spec.Containers = []corev1.Container{{Name: "store", Image: "store:1"}}
	api, err := offline.NewAPI(nil, nil)
	if err != nil {
		panic(err)
	}
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kv"}}
	plan, err := api.Plan(context.Background(), offline.Now(), definition, owner, documents([]client.Object{old}))
	if err != nil {
		panic(err)
	}
	for _, member := range plan.Steps[0].Members {
		fmt.Println(member.Action, member.Kind.Kind, member.Name)
	}
	// Output:
	// Create ServiceAccount kv-0
	// Update Pod kv-0
}
