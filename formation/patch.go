package formation

import (
	"bytes"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/manifest"
)

// lockedPatch returns the merge patch from before to after, valid only at before's version.
func lockedPatch(before, after client.Object) (client.Patch, error) {
	before, after = differences(before, after)
	data, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	return client.RawPatch(types.MergePatchType, data), err
}

// changesIn returns, as decoded JSON, the patch that from makes of the two.
func changesIn(from func(client.Object) client.Patch, before, after client.Object) (changed manifest.Object, err error) {
	before, after = differences(before, after)
	data, err := from(before).Data(after)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&changed)
	return changed, err
}

func alike(a, b client.Object) bool {
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(differences(a, b))
}

// differences returns shallow copies without the parts that are the same in both, such as
// the spec in a change of status. Encoding those would be most of the work of a write.
func differences(before, after client.Object) (client.Object, client.Object) {
	kind := reflect.TypeOf(before)
	if kind != reflect.TypeOf(after) || kind.Kind() != reflect.Pointer || kind.Elem().Kind() != reflect.Struct {
		return before, after
	}
	a, b := reflect.New(kind.Elem()), reflect.New(kind.Elem())
	a.Elem().Set(reflect.ValueOf(before).Elem())
	b.Elem().Set(reflect.ValueOf(after).Elem())
	for i := range kind.Elem().NumField() {
		x, y := a.Elem().Field(i), b.Elem().Field(i)
		if x.Kind() == reflect.Struct && x.CanSet() && reflect.DeepEqual(x.Addr().Interface(), y.Addr().Interface()) {
			x.SetZero()
			y.SetZero()
		}
	}
	lessBefore, _ := a.Interface().(client.Object)
	lessAfter, _ := b.Interface().(client.Object)
	if version(lessBefore) != version(before) { // it went with the metadata, and a lock needs it
		lessBefore.SetResourceVersion(version(before))
		lessAfter.SetResourceVersion(version(before))
	}
	return lessBefore, lessAfter
}
