package formationtest

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/offline"
)

// renders is enough for a map of two keys, which comes out in the same order seven times in eight.
const renders = 100

const impurities = "Does it range over a map, or use random numbers or the time?"

// checkPurity renders many times, and then on two clocks that differ in every digit.
func (k *contract) checkPurity(t *testing.T) {
	documents := append(k.documents(k.owner), k.documents(k.others...)...)
	must(t, k.api.Admit(t.Context(), documents, k.namespace()))
	// An error may be for want of the cluster. If Build fails there too, the next check says so.
	render := func(t *testing.T, now time.Time) built {
		return build(t.Context(), k.controller, documents[0].Object, k.api.PlanOptions(now, documents))
	}
	want := render(t, offline.Now())
	compare := func(t *testing.T, want, got, cause string) {
		if got != want {
			t.Fatalf("Build is not pure: %s (-first +later):\n%s", cause, lineDiff(want, got))
		}
	}
	for range renders {
		compare(t, want.text, render(t, offline.Now()).text, "the same owner gives different objects. "+impurities)
	}
	compare(t, want.children, render(t, otherTime(want.plan)).children, "it puts the view's time into its objects, so every pass would rewrite them")
	synctest.Test(t, func(t *testing.T) {
		compare(t, want.text, render(t, offline.Now()).text, "it reads the time from package time: ask the view")
	})
}

// branches checks Build in each state that the cluster goes through, since what Build reads chooses its branches.
type branches struct {
	mu sync.Mutex
	// checked has the digests of the formations that are known to be pure.
	checked sets.Set[string]
	impure  error
}

// checkBranch comes before each write of the controller's, which waits for it. So it sees what that pass has seen.
func (l *life) checkBranch(ctx context.Context, owner client.Object) {
	b := &l.branches
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.impure != nil || l.client().Get(ctx, client.ObjectKeyFromObject(owner), owner) != nil {
		return
	}
	opts := formation.PlanOptions{Reader: &frozenReader{Reader: l.client()}, Scheme: l.client().Scheme(), Mapper: l.client().RESTMapper(), Now: time.Now()}
	first := build(ctx, l.controller, owner, opts)
	if first.err != nil || b.checked.Has(first.digest) {
		return
	}
	for range renders {
		if again := build(ctx, l.controller, owner, opts); again.err == nil && again.digest != first.digest {
			b.impure = fmt.Errorf("Build is not pure in a branch that the cluster has taken: the same state gives different objects. %s (-first +later):\n%s",
				impurities, lineDiff(first.text, again.text))
			return
		}
	}
	b.checked = b.checked.Union(sets.New(first.digest))
}

func (b *branches) err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.impure
}

// A frozenReader gives every read the answer that it got the first time.
type frozenReader struct {
	client.Reader
	answers sync.Map
}

func (f *frozenReader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return f.answer(key.String(), obj, func(into runtime.Object) error { return f.Reader.Get(ctx, key, into.(client.Object), opts...) })
}

func (f *frozenReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	o := (&client.ListOptions{}).ApplyOptions(opts)
	return f.answer(fmt.Sprint(o.Namespace, o.AsListOptions()), list, func(into runtime.Object) error { return f.Reader.List(ctx, into.(client.ObjectList), opts...) })
}

func (f *frozenReader) answer(question string, into runtime.Object, ask func(runtime.Object) error) error {
	question = fmt.Sprintf("%T %v %s", into, into.GetObjectKind().GroupVersionKind(), question)
	first := into.DeepCopyObject()
	stored, _ := f.answers.LoadOrStore(question, sync.OnceValues(func() (runtime.Object, error) { return first, ask(first) }))
	answer, err := stored.(func() (runtime.Object, error))()
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(answer.DeepCopyObject()).Elem())
	return err
}
