package formationtest

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/randfill"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
)

// conversionSeeds is how many objects a plain go test tries in each direction.
const conversionSeeds = 100

// FuzzConversion checks that random objects come back whole from the other version, in both directions.
// Give it an empty object of each version. It needs no cluster. Plain go test tries the same objects
// each time, and go test -fuzz tries others.
//
// A conversion may add annotations, in which to keep what the other version has no field for.
// Each random object is first given to the functions, which can mend what its CRD would refuse.
func FuzzConversion(f *testing.F, spoke conversion.Convertible, hub conversion.Hub, mend ...func(client.Object)) {
	f.Helper()
	for seed := range int64(conversionSeeds) {
		f.Add(seed)
	}
	reported := false // one lost field fails nearly every seed
	f.Fuzz(func(t *testing.T, seed int64) {
		err := roundTrips(seed, spoke, hub, mend)
		if isNews := !reported || isFuzzing(); err != nil && isNews {
			reported = true
			t.Fatal(err)
		}
	})
}

// isFuzzing is true under go test -fuzz, which runs a failed input again and expects the same result.
func isFuzzing() bool {
	pattern := flag.Lookup("test.fuzz")
	return pattern != nil && pattern.Value.String() != ""
}

func roundTrips(seed int64, spoke conversion.Convertible, hub conversion.Hub, mend []func(client.Object)) error {
	if object.IsNil(spoke) || object.IsNil(hub) {
		return fmt.Errorf("FuzzConversion needs an empty object of each version, and got %v and %v", spoke, hub)
	}
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(seed), serializer.NewCodecFactory(runtime.NewScheme())).NilChance(0.2).NumElements(0, 2).MaxDepth(20).
		Funcs(
			func(raw *runtime.RawExtension, c randfill.Continue) { raw.Raw = randomJSON(c) },
			func(raw *apiextensionsv1.JSON, c randfill.Continue) { raw.Raw = randomJSON(c) },
		)
	toHub := func(from conversion.Convertible, to conversion.Hub) error { return from.ConvertTo(to) }
	toSpoke := func(from conversion.Hub, to conversion.Convertible) error { return to.ConvertFrom(from) }
	if err := roundTrip(filler, mend, spoke, hub, toHub, toSpoke); err != nil {
		return err
	}
	return roundTrip(filler, mend, hub, spoke, toSpoke, toHub)
}

func randomJSON(c randfill.Continue) []byte { return fmt.Appendf(nil, `{"number":%d}`, c.Int31()) }

func roundTrip[A, B runtime.Object](filler *randfill.Filler, mend []func(client.Object), a A, b B, there func(A, B) error, back func(B, A) error) error {
	random := emptyLike(a)
	filler.Fill(random)
	if obj, ok := any(random).(client.Object); ok {
		for _, mend := range mend {
			mend(obj)
		}
	}
	want, err := asSent(random)
	if err != nil {
		return err
	}
	other, err := converted(want, b, there)
	if err != nil {
		return err
	}
	got, err := converted(other, a, back)
	if err != nil {
		return err
	}
	dropAddedAnnotations(got, want)
	if !equality.Semantic.DeepEqual(got, want) {
		before, after := treeOf(want), treeOf(got)
		for name, value := range before {
			if reflect.DeepEqual(value, after[name]) {
				delete(before, name)
				delete(after, name)
			}
		}
		return fmt.Errorf("a %T has changed on its way through %T (-before +after):\n%s", a, b, cmp.Diff(before, after))
	}
	return nil
}

func converted[A, B runtime.Object](from A, like B, convert func(A, B) error) (B, error) {
	source, _ := from.DeepCopyObject().(A)
	to := emptyLike(like)
	if err := fault.Guard(func() error { return convert(source, to) }); err != nil {
		return to, fmt.Errorf("converting a %T to %T: %w", from, to, err)
	}
	return asSent(to)
}

// asSent returns what is left of an object once it has been through JSON, apart from its kind.
func asSent[T runtime.Object](obj T) (T, error) {
	sent := emptyLike(obj)
	data, err := json.Marshal(obj)
	if err == nil {
		err = json.Unmarshal(data, sent)
	}
	sent.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return sent, fault.Within(fmt.Sprintf("a random %T is no JSON", obj), err)
}

func emptyLike[T runtime.Object](obj T) T {
	empty, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	return empty
}

func dropAddedAnnotations(after, before runtime.Object) {
	got, ok := after.(client.Object)
	want, _ := before.(client.Object)
	if !ok {
		return
	}
	annotations := got.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		_, had := want.GetAnnotations()[key]
		return !had
	})
	got.SetAnnotations(annotations)
}

// treeOf has a difference name the fields as YAML does.
func treeOf(obj runtime.Object) map[string]any {
	tree, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // it has just been through JSON
	return tree
}
