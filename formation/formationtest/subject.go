package formationtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"reflect"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/probe"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
)

// A subject is a controller and a sample under check.
type subject struct {
	controller formation.Controller
	api        *offline.API
	kinds      []schema.GroupVersionKind
	owner      *unstructured.Unstructured
	others     []*unstructured.Unstructured
}

func newSubject(t *testing.T, opts Options, controller formation.Controller, sample []client.Object) *subject {
	t.Helper()
	api, err := opts.api()
	must(t, err)
	ownerKind, err := api.Learn(controller)
	must(t, err)
	s := &subject{controller: controller, api: api}
	_, s.kinds, _ = controller.Kinds(api.Scheme) // Learn has had its error
	owners := 0
	for i, obj := range sample {
		if obj == nil || reflect.ValueOf(obj).IsZero() {
			t.Fatalf("object %d of the sample is nil", i+1)
		}
		gvk, err := apiutil.GVKForObject(obj, api.Scheme)
		must(t, err)
		content, err := manifest.New(obj, gvk)
		must(t, err)
		u := &unstructured.Unstructured{Object: content.Plain()}
		if gvk.GroupKind() != ownerKind.GroupKind() {
			s.others = append(s.others, u)
			continue
		}
		if offline.AsNew(u); gvk != ownerKind {
			must(t, api.Admit(t.Context(), []input.Document{{Place: "the sample", Object: u}}, cmp.Or(u.GetNamespace(), metav1.NamespaceDefault)))
		}
		s.owner, owners = u, owners+1
	}
	if owners != 1 {
		t.Fatalf("the sample must hold one %s, and holds %d", ownerKind.Kind, owners)
	}
	return s
}

// namespace is the sample's with no cluster.
func (s *subject) namespace() string { return cmp.Or(s.owner.GetNamespace(), metav1.NamespaceDefault) }

// documents returns copies.
func (s *subject) documents(objects ...*unstructured.Unstructured) (documents []input.Document) {
	for _, obj := range objects {
		documents = append(documents, input.Document{Place: "the sample", Object: obj.DeepCopy()})
	}
	return documents
}

// built is a plan, in a form that shows whether two are the same.
type built struct {
	plan formation.Plan
	err  error
	// text has all that the plan wants, or the error. Children has only the children and the steps' names, since
	// an edit may rightly note the time at which something began.
	text, children string
	// digest and opaque are as in probe.Result.
	digest string
	opaque bool
}

// salt keeps a Secret's values from being guessed from a test's output.
var salt = sync.OnceValue(rand.Text)

func build(ctx context.Context, controller formation.Controller, owner client.Object, opts formation.PlanOptions) (b built) {
	hidden := probe.Result{Salt: salt()}
	b.plan, b.err = controller.Plan(probe.Into(ctx, &hidden), owner, opts)
	if b.digest, b.opaque = hidden.Digest, hidden.Opaque.Load(); b.err != nil {
		b.text, b.children = b.err.Error(), b.err.Error()
		return b
	}
	b.text, b.err = show.Objects(b.plan)
	b.children = b.text
	for _, step := range b.plan.Steps {
		b.children += step.Kind.Kind + " " + step.Name + "\n"
	}
	timeless := b.plan
	timeless.Timer = 0 // it is counted from the plan's time
	b.text += show.Summary(timeless) + hidden.Digest
	return b
}

// otherTime differs from the time of a rendering in every digit. A Build that asks to be
// woken means to change with the time, though not with every tick.
func otherTime(plan formation.Plan) time.Time {
	if plan.Timer > 0 {
		return offline.Now().Add(time.Millisecond)
	}
	return offline.Now().Add(-time.Millisecond)
}
