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

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// maxSpec is the API server's limit on a request.
	maxSpec = 3 << 20
)

// record is stored in clusters, so it changes only by optional fields.
type record struct {
	// Owner keeps a copy under another name from being compared with the original.
	Owner   string `json:"owner"`
	Version string `json:"version"`
	// Content is what [Content] returns, and Gzip the same for a large one.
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

// Encode returns the annotation for an owner, or "" if its spec does not fit one.
func Encode(owner client.Object, version string) (string, error) {
	content, err := Content(owner)
	if err != nil {
		return "", err
	}
	r := record{Owner: client.ObjectKeyFromObject(owner).String(), Version: version, Content: content}
	if len(content) > longestPlain {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(content) // a buffer takes everything
		_ = w.Close()
		r.Content, r.Gzip = nil, packed.Bytes()
	}
	text, err := json.Marshal(r)
	if len(text) > maxSize {
		return "", err
	}
	return string(text), err
}

// Decode returns the owner with the annotation's spec, in the owner's version. It returns nil
// for an annotation that is empty, or is another owner's.
func Decode(text string, owner client.Object, kind schema.GroupVersionKind, scheme *runtime.Scheme) (*unstructured.Unstructured, error) {
	if text == "" {
		return nil, nil
	}
	var r record
	if err := json.Unmarshal([]byte(text), &r); err != nil || r.Owner != client.ObjectKeyFromObject(owner).String() {
		return nil, err
	}
	if r.Gzip != nil {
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
	old, err := convert.Object(scheme, old, kind.Version)
	if err != nil {
		return nil, err
	}
	current, err := manifest.Decode(owner)
	old.Object["metadata"], old.Object["status"] = current["metadata"], current["status"]
	return old, err
}
