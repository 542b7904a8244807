// Package accepted keeps, in an owner's annotation, the spec that last passed Validate. A pass then
// has an old object to compare with, as a webhook does.
package accepted

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/convert"
	"github.com/formation-sdk/formation/internal/manifest"
)

const (
	// longestPlain is the size of the largest spec that is left readable.
	longestPlain = 4 << 10
	// maxSize leaves room in the owner's 256 KiB of annotations for the journal, and for kubectl.
	maxSize = 64 << 10
	// reserve is left of those 256 KiB, whatever the other annotations take.
	reserve = 8 << 10
	// maxSpec is the API server's limit on a request.
	maxSpec = 3 << 20
)

// record is stored in clusters, so it changes only by optional fields.
type record struct {
	// Owner keeps a copy under another name from being compared with the original.
	Owner   string `json:"owner"`
	Version string `json:"version"`
	// UID and Generation say that the owner still has this spec, although a newer CRD may have given it more defaults.
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	// Content is what [Content] returns, and Gzip the same for a large one. A spec that fits no annotation has neither.
	Content json.RawMessage `json:"content,omitempty"`
	Gzip    []byte          `json:"gzip,omitempty"`
}

// Content returns what an owner asks for: all but its kind, metadata and status, as JSON.
func Content(owner client.Object) ([]byte, error) {
	tree, err := manifest.Decode(owner)
	if err != nil {
		return nil, err
	}
	content := maps.Clone(tree)
	for _, name := range [...]string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, name)
	}
	return json.Marshal(content)
}

// Encode returns the value of an owner's annotation of that key.
func Encode(owner client.Object, version, key string) (string, error) {
	content, err := Content(owner)
	if err != nil {
		return "", err
	}
	r := record{Owner: client.ObjectKeyFromObject(owner).String(), Version: version, UID: owner.GetUID(), Generation: owner.GetGeneration(), Content: content}
	if len(content) > longestPlain {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(content) // a buffer takes everything
		_ = w.Close()
		r.Content, r.Gzip = nil, packed.Bytes()
	}
	text, err := json.Marshal(r)
	room := validation.TotalAnnotationSizeLimitB - reserve
	for other, value := range owner.GetAnnotations() {
		if other != key {
			room -= len(other) + len(value)
		}
	}
	if len(text) > min(maxSize, room) {
		r.Content, r.Gzip = nil, nil
		text, err = json.Marshal(r)
	}
	return string(text), err
}

// Decode returns the owner with the annotation's spec, in the owner's version. It returns nil
// for an annotation that is empty, is another owner's, or has no spec.
func Decode(text string, owner client.Object, kind schema.GroupVersionKind, scheme *runtime.Scheme) (*unstructured.Unstructured, error) {
	if text == "" {
		return nil, nil
	}
	var r record
	if err := json.Unmarshal([]byte(text), &r); err != nil || r.Owner != client.ObjectKeyFromObject(owner).String() {
		return nil, err
	}
	current, err := manifest.Decode(owner)
	switch {
	case err != nil:
		return nil, err
	case r.UID == owner.GetUID() && r.Generation == owner.GetGeneration():
		same := &unstructured.Unstructured{Object: current}
		same.SetGroupVersionKind(kind)
		return same, nil
	case r.Gzip == nil && r.Content == nil:
		return nil, nil
	case r.Gzip != nil:
		unpacked, err := gzip.NewReader(bytes.NewReader(r.Gzip))
		if err != nil {
			return nil, err
		}
		if r.Content, err = io.ReadAll(io.LimitReader(unpacked, maxSpec)); err != nil {
			return nil, err
		}
	}
	old := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(r.Content, &old.Object); err != nil {
		return nil, fmt.Errorf("its content: %w", err)
	}
	old.SetGroupVersionKind(kind.GroupKind().WithVersion(r.Version))
	old.Object["metadata"] = current["metadata"] // which a conversion may read
	if old, err = convert.Object(scheme, old, kind.Version); err != nil {
		return nil, err
	}
	old.Object["metadata"], old.Object["status"] = current["metadata"], current["status"]
	return old, nil
}
