package write

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A Patch makes one version of an object into another. It is valid only at the version of Before.
type Patch struct {
	Kind          *cache.Kind
	Before, After client.Object
	// Status sends the patch to the status subresource.
	Status bool
	// Undecodable is for an object that does not fit its Go type. The reply is not cached.
	Undecodable bool
	// Predict is needed only if the API server would store something other than After.
	Predict Prediction

	patchType types.PatchType
	changes   manifest.Object
}

// Lists says how a patch treats lists.
type Lists uint8

const (
	// Merge is a JSON merge patch, which replaces each changed list whole.
	Merge Lists = iota
	// MergeByKey changes single items where the kind allows it, which keeps the fields of other
	// items that our Go types lack.
	MergeByKey
)

// NewPatch is the engine's one way to build a patch.
func NewPatch(k *cache.Kind, before, after client.Object, lists Lists) (Patch, error) {
	from, to := withoutEqualParts(before, after)
	builder := client.MergeFrom(from)
	_, untyped := before.(runtime.Unstructured)
	switch isBuiltIn := !untyped && kinds.BuiltIn(k.GVK.Group); {
	case isBuiltIn && lists == MergeByKey:
		builder = client.StrategicMergeFrom(from)
	case isBuiltIn: // an author's type may encode otherwise than it converts
		old, oldErr := manifest.Decode(from)
		next, err := manifest.Decode(to)
		return Patch{Kind: k, Before: before, After: after, patchType: builder.Type(), changes: old.MergePatch(next)}, cmp.Or(oldErr, err)
	}
	p := Patch{Kind: k, Before: before, After: after, patchType: builder.Type()}
	data, err := builder.Data(to)
	if err != nil {
		return p, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&p.changes)
	return p, err
}

// Empty reports whether the patch changes nothing.
func (p Patch) Empty() bool { return len(p.changes) == 0 }

// Split returns the part of the patch that is for the object, and the part for its status
// subresource. Each of the two would drop the other's part without a word.
func (p Patch) Split() (main, status Patch) {
	main, status = p, p
	main.changes, status.changes, status.Status = maps.Clone(p.changes), manifest.Object{}, true
	if changed, ok := p.changes["status"]; ok {
		status.changes["status"] = changed
		delete(main.changes, "status")
	}
	return main, status
}

func (p Patch) locked() (client.Patch, error) {
	p.changes.Map("metadata")["resourceVersion"] = p.Before.GetResourceVersion()
	data, err := json.Marshal(p.changes)
	return client.RawPatch(p.patchType, data), err
}

// Equal reports whether a patch from a to b would have nothing to say.
func Equal(a, b client.Object) bool {
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(withoutEqualParts(a, b))
}

// withoutEqualParts returns shallow copies without the top-level fields that are the same in both,
// such as the spec in a change of status. Encoding those would be most of the work of a write.
func withoutEqualParts(before, after client.Object) (client.Object, client.Object) {
	goType := reflect.TypeOf(before)
	if goType != reflect.TypeOf(after) || goType.Kind() != reflect.Pointer || goType.Elem().Kind() != reflect.Struct {
		return before, after
	}
	a, b := reflect.New(goType.Elem()), reflect.New(goType.Elem())
	a.Elem().Set(reflect.ValueOf(before).Elem())
	b.Elem().Set(reflect.ValueOf(after).Elem())
	for i := range goType.Elem().NumField() {
		x, y := a.Elem().Field(i), b.Elem().Field(i)
		if x.Kind() == reflect.Struct && x.CanSet() && reflect.DeepEqual(x.Addr().Interface(), y.Addr().Interface()) {
			x.SetZero()
			y.SetZero()
		}
	}
	from, _ := a.Interface().(client.Object)
	to, _ := b.Interface().(client.Object)
	return from, to
}
