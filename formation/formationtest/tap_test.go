package formationtest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// tapped returns a tap, a client that goes through it and does no discovery, and a namespace.
func tapped(t *testing.T, config *rest.Config) (*formationtest.Tap, client.WithWatch, string) {
	t.Helper()
	tap := formationtest.NewTap(config)
	c, err := client.NewWithWatch(tap.Config(), client.Options{Mapper: cluster(t).Client().RESTMapper()})
	expect.NoError(t, err)
	return tap, c, cluster(t).Namespace(t)
}

func open(t *testing.T, c client.WithWatch, list client.ObjectList, namespace string) watch.Interface {
	t.Helper()
	w, err := c.Watch(t.Context(), list, client.InNamespace(namespace))
	expect.NoError(t, err)
	t.Cleanup(w.Stop)
	return w
}

func TestTapDescribesEveryVerb(t *testing.T) {
	for _, encoding := range []string{runtime.ContentTypeJSON, ""} { // the default is protobuf
		config := cluster(t).Config()
		config.ContentType = encoding
		tap, c, ns := tapped(t, config)
		ctx, object, empty := t.Context(), newConfigMap(ns, "a"), client.RawPatch(types.MergePatchType, []byte("{}"))
		object.Data = map[string]string{"key": "marker"}
		expect.NoError(t, c.Create(ctx, object))
		expect.NoError(t, c.Update(ctx, object))
		expect.NoError(t, c.Patch(ctx, object, empty, client.DryRunAll))
		expect.NoError(t, c.Apply(ctx, corev1ac.ConfigMap("a", ns), client.FieldOwner("test")))
		expect.NoError(t, c.Delete(ctx, object, client.DryRunAll))
		expect.NoError(t, c.Delete(ctx, object))
		expect.NoError(t, client.IgnoreNotFound(c.Get(ctx, client.ObjectKeyFromObject(object), object)))
		expect.NoError(t, c.DeleteAllOf(ctx, &appsv1.Deployment{}, client.InNamespace(ns)))
		expect.NoError(t, c.List(ctx, &corev1.NodeList{}))
		expect.NoError(t, c.Status().Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, empty))
		open(t, c, &corev1.PodList{}, ns)

		var got []string
		for _, r := range tap.Requests() {
			got = append(got, fmt.Sprintf("%s: group %q, %d, write %t", r, r.Group, r.Code, r.IsWrite()))
		}
		want := []string{
			`create configmaps ` + ns + `/a: group "", 201, write true`,
			`update configmaps ` + ns + `/a: group "", 200, write true`,
			`patch configmaps ` + ns + `/a (dry run): group "", 200, write false`,
			`apply configmaps ` + ns + `/a: group "", 200, write true`,
			`delete configmaps ` + ns + `/a (dry run): group "", 200, write false`,
			`delete configmaps ` + ns + `/a: group "", 200, write true`,
			`get configmaps ` + ns + `/a: group "", 404, write false`,
			`deletecollection deployments ` + ns + `: group "apps", 200, write true`,
			`list nodes: group "", 200, write false`,
			`patch namespaces/status ` + ns + `: group "", 200, write true`,
			`watch pods ` + ns + `: group "", 200, write false`,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("encoding %q (-want +got):\n%s", encoding, diff)
		}
		if body := tap.Requests()[0].Body; !bytes.Contains(body, []byte("marker")) {
			t.Errorf("encoding %q: the create's body is %q", encoding, body)
		}
		if tap.Reset(); len(tap.Requests()) > 0 {
			t.Errorf("Reset left %v", tap.Requests())
		}
	}
}

func TestDiscoveryIsAGetOfNoResource(t *testing.T) {
	tap := formationtest.NewTap(cluster(t).Config())
	c, err := client.New(tap.Config(), client.Options{})
	expect.NoError(t, err)
	_, err = c.IsObjectNamespaced(&appsv1.Deployment{})
	expect.NoError(t, err)
	if r := tap.Requests(); len(r) == 0 || r[0].Verb != "get" || r[0].Resource != "" {
		t.Errorf("got %v, want discovery", r)
	}
}

func TestInterceptedRequestIsRecordedButNotSent(t *testing.T) {
	tap, c, ns := tapped(t, cluster(t).Config())
	object, broken := newConfigMap(ns, "a"), errors.New("cable cut")
	removeFirst := tap.Intercept(func(r formationtest.Request) error {
		return apierrors.NewConflict(corev1.Resource(r.Resource), r.Name, errors.New("injected"))
	})
	removeSecond := tap.Intercept(func(formationtest.Request) error { return broken })
	if err := c.Create(t.Context(), object); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	removeFirst()
	if err := c.Create(t.Context(), object); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
	removeSecond()
	expect.NoError(t, c.Create(t.Context(), object))
	if r := tap.Requests(); len(r) != 3 || r[0].Code != 409 || r[1].Code != 0 || r[2].Code != 201 {
		t.Errorf("got %#v, want codes 409, 0 and 201", r)
	}
}

func TestBlockedRequestCanBeCanceled(t *testing.T) {
	tap, c, ns := tapped(t, cluster(t).Config())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tap.Intercept(func(formationtest.Request) error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	if err := c.Create(ctx, newConfigMap(ns, "a")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func TestCutOffLetsExactlyNWritesThrough(t *testing.T) {
	for _, n := range []int{0, 1, 7} {
		tap, c, ns := tapped(t, cluster(t).Config())
		secret := func(i int) *corev1.Secret {
			return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: fmt.Sprint("s", i)}}
		}
		stream := open(t, c, &corev1.SecretList{}, ns)
		done := tap.CutOffAfter(n)
		if n > 0 { // neither of these counts
			expect.NoError(t, c.Create(t.Context(), &corev1.Event{ObjectMeta: secret(0).ObjectMeta, InvolvedObject: corev1.ObjectReference{Namespace: ns}}))
			expect.NoError(t, c.Create(t.Context(), secret(0), client.DryRunAll))
		}
		var writers sync.WaitGroup
		var replies atomic.Int32
		for i := range 20 {
			writers.Go(func() {
				if c.Create(t.Context(), secret(i)) == nil {
					replies.Add(1)
				}
			})
		}
		<-done
		var stored corev1.SecretList
		expect.NoError(t, cluster(t).Client().List(t.Context(), &stored, client.InNamespace(ns)))
		writers.Wait()
		if len(stored.Items) != n || int(replies.Load()) != max(0, n-1) {
			t.Errorf("n = %d: %d writes were stored and %d answered", n, len(stored.Items), replies.Load())
		}
		if err := c.List(t.Context(), &stored); err == nil {
			t.Errorf("n = %d: a read passed the cut-off", n)
		}
		create(t, secret(20))
		for event := range stream.ResultChan() {
			if s, ok := event.Object.(*corev1.Secret); ok && s.Name == "s20" {
				t.Fatalf("n = %d: a watch outlived the cut-off", n)
			}
		}
	}
}

func TestHeldWatchesDeliverNothingUntilReleased(t *testing.T) {
	tap, c, ns := tapped(t, cluster(t).Config())
	meta := metav1.ObjectMeta{Namespace: ns, Name: "a"}
	idle, free := open(t, c, &corev1.SecretList{}, ns), open(t, c, &corev1.LimitRangeList{}, ns)
	witness := open(t, cluster(t).Client(), &corev1.SecretList{}, ns)
	release := tap.HoldWatches("secrets")
	held := []watch.Interface{idle, open(t, c, &corev1.SecretList{}, ns)}

	create(t, &corev1.Secret{ObjectMeta: meta})
	<-witness.ResultChan()
	create(t, &corev1.LimitRange{ObjectMeta: meta})
	<-free.ResultChan()
	for _, w := range held {
		select {
		case event := <-w.ResultChan():
			t.Fatalf("a held watch delivered %v", event)
		default:
		}
	}
	release()
	release()
	for _, w := range held {
		if event := <-w.ResultChan(); event.Type != watch.Added {
			t.Errorf("got %v, want the event that was held", event)
		}
	}
}
