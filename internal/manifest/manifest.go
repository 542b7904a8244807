// Package manifest turns a wanted object into exactly the JSON that its author
// meant, and hashes it.
package manifest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/formation-sdk/formation/internal/kinds"
)

// Object is an object as decoded JSON.
type Object map[string]any

// serverFields are the metadata fields that an author cannot want. They come
// along when the wanted object is a copy of a live one.
var serverFields = [...]string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink",
	"deletionTimestamp", "deletionGracePeriodSeconds", "managedFields",
}

// New returns what obj asks for. Whatever is sent in an apply becomes ours, so
// what only the Go types put there is left out.
func New(obj runtime.Object, gvk schema.GroupVersionKind) (Object, error) {
	tree, err := Decode(obj)
	if err != nil {
		return nil, err
	}
	if _, ok := obj.(runtime.Unstructured); ok {
		dropNulls(map[string]any(tree))
		if err := tree.checkBuiltIn(gvk); err != nil {
			return nil, err
		}
	} else {
		dropUnset(reflect.ValueOf(obj), map[string]any(tree))
	}
	delete(tree, "status")
	tree["apiVersion"], tree["kind"] = gvk.ToAPIVersionAndKind()
	for _, field := range serverFields {
		delete(tree.Map("metadata"), field)
	}
	if gvk.GroupKind() == kinds.Secret {
		tree.dropLastApplied()
		return tree, tree.foldStringData()
	}
	return tree, nil
}

// checkBuiltIn keeps a huge quantity from the API server, which would parse it while the pass waits.
func (o Object) checkBuiltIn(gvk schema.GroupVersionKind) error {
	if !kinds.BuiltIn(gvk.Group) || !scheme.Scheme.Recognizes(gvk) {
		return nil
	}
	typed, err := scheme.Scheme.New(gvk)
	if err != nil {
		return err
	}
	return checkQuantities(o, typed)
}

// dropLastApplied removes kubectl's record, which a copy of a Secret inherits. It holds
// the values, and would take them wherever metadata is shown or hashed.
func (o Object) dropLastApplied() {
	metadata := o.Map("metadata")
	if annotations, ok := metadata["annotations"].(map[string]any); ok && annotations[corev1.LastAppliedConfigAnnotation] != nil {
		if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
}

// Decode returns a copy of obj as it is, in decoded JSON.
func Decode(obj runtime.Object) (Object, error) {
	u, ok := obj.(runtime.Unstructured)
	if !ok {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	}
	// Authors put ints and []string into unstructured content, and DeepCopy panics on those.
	data, err := json.Marshal(u.UnstructuredContent())
	if err != nil {
		return nil, err
	}
	tree := map[string]any{}
	return tree, kjson.Unmarshal(data, &tree)
}

// DecodeContent is Decode for a live object of which managedFields are not needed. They are half the work.
func DecodeContent(obj runtime.Object) (Object, error) {
	if _, untyped := obj.(runtime.Unstructured); untyped {
		tree, err := Decode(obj)
		metadata, _ := tree["metadata"].(map[string]any)
		delete(metadata, "managedFields")
		return tree, err
	}
	// Obj may be a cache's own, so a shallow copy loses them. That is only safe if it has metadata of its own.
	original := reflect.Indirect(reflect.ValueOf(obj))
	shallow := reflect.New(original.Type())
	shallow.Elem().Set(original)
	from, _ := obj.(metav1.ObjectMetaAccessor)
	to, ok := shallow.Interface().(metav1.ObjectMetaAccessor)
	if !ok || from == nil || from.GetObjectMeta() == to.GetObjectMeta() {
		return Decode(obj)
	}
	to.GetObjectMeta().SetManagedFields(nil)
	return runtime.DefaultUnstructuredConverter.ToUnstructured(to)
}

// foldStringData moves stringData into data. The server does the same, but then
// does not remove a key that leaves stringData.
func (o Object) foldStringData() error {
	plain, _ := o["stringData"].(map[string]any)
	delete(o, "stringData")
	for key, value := range plain {
		text, ok := value.(string)
		if !ok {
			return fmt.Errorf("stringData[%q] is not a string", key)
		}
		o.Map("data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return nil
}

// Map returns the map under the nested fields, which it creates where they are missing.
func (o Object) Map(fields ...string) map[string]any {
	current := map[string]any(o)
	for _, field := range fields {
		next, ok := current[field].(map[string]any)
		if !ok {
			next, _ = clone(current[field], true).(map[string]any)
			if next == nil {
				next = map[string]any{}
			}
			current[field] = next
		}
		current = next
	}
	return current
}

// Clone returns a deep copy with the same hash.
func (o Object) Clone() Object {
	return cloneMap(o, false)
}

// Plain returns a deep copy that holds only JSON values, to send or to compare.
func (o Object) Plain() Object {
	return cloneMap(o, true)
}

func cloneMap(m map[string]any, plain bool) map[string]any {
	out := make(map[string]any, len(m))
	for key, value := range m {
		out[key] = clone(value, plain)
	}
	return out
}

func clone(value any, plain bool) any {
	switch v := value.(type) {
	case map[string]any:
		return cloneMap(v, plain)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = clone(item, plain)
		}
		return out
	case requiredZero:
		if plain {
			return clone(v.value, plain)
		}
	}
	return value
}

// Contains reports whether everything in want is also in live, which may have
// more: defaults, and what others added. List items must keep their order.
func Contains(live, want any) bool {
	switch w := want.(type) {
	case requiredZero:
		return live == nil || Contains(live, w.value)
	case map[string]any:
		l, _ := live.(map[string]any)
		for key, value := range w {
			if !Contains(l[key], value) {
				return false
			}
		}
		return true
	case []any:
		l, _ := live.([]any)
		for _, item := range l {
			if len(w) > 0 && Contains(item, w[0]) {
				w = w[1:]
			}
		}
		return len(w) == 0
	default:
		return want == nil || live == want
	}
}
