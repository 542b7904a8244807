package formation_test

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

func TestDefinitionsOnAPlainManagerShareTheWatchOfAKindThatBothRead(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{&corev1.Service{}}
	// Each Definition has an owner of its own, and copies the Service's label into a ConfigMap.
	add := func(mgr manager.Manager, name string) error {
		d, options := r.definition, r.options
		options.Selector = labels.SelectorFromSet(labels.Set{"for": name})
		d.Name += name
		d.Build = func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var s corev1.Service
			err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "source"}, &s)
			return formation.New(res(configMap(name, "value", s.Labels["value"]))), err
		}
		return d.SetupWithManager(mgr, options)
	}
	r.setUp = func(mgr manager.Manager) error { return errors.Join(add(mgr, "a"), add(mgr, "b")) }
	source := service("source", corev1.ServicePort{Port: 80})
	r.create(source)
	for _, name := range []string{"a", "b"} {
		r.create(&testapi.Widget{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{"for": name}}})
	}
	r.start()
	for _, value := range []string{"1", "2"} {
		r.tamper(source, `{"metadata":{"labels":{"value":%q}}}`, value)
		await(r, configMap("a"), map[string]string{"value": value}, dataOf)
		await(r, configMap("b"), map[string]string{"value": value}, dataOf)
	}
	watches := 0
	for _, q := range r.tap.Requests() {
		if q.Verb == "watch" && q.Resource == "services" {
			watches++
		}
	}
	equal(r, "watches of Services", watches, 1)
}
