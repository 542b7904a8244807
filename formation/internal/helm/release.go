// Package helm edits the record that Helm 3 and 4 keep of a release. It is pure.
package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/formation/internal/object"
)

// The annotations with which Helm names an object's release.
const (
	NameKey      = "meta.helm.sh/release-name"
	NamespaceKey = "meta.helm.sh/release-namespace"
)

const (
	recordKey = "release"
	// maxRecord bounds what a Secret of 1 MiB may unpack to.
	maxRecord = 32 << 20
)

// A Release has a Secret for each of its revisions, in its namespace.
type Release client.ObjectKey

// ReleaseOf returns the release that has installed obj, which may be nil.
func ReleaseOf(obj client.Object) (_ Release, ok bool) {
	if obj == nil {
		return Release{}, false
	}
	r := Release{Namespace: obj.GetAnnotations()[NamespaceKey], Name: obj.GetAnnotations()[NameKey]}
	return r, r.Namespace != "" && r.Name != ""
}

func (r Release) String() string { return client.ObjectKey(r).String() }

// Labels selects the release's Secrets.
func (r Release) Labels() map[string]string {
	return map[string]string{"owner": "helm", "name": r.Name}
}

// Remove takes the objects out of a revision's manifest, and reports whether it had any of them.
func (r Release) Remove(revision *corev1.Secret, objects []object.ID) (changed bool, _ error) {
	record, err := decode(revision.Data[recordKey])
	var manifest string
	if err == nil && record["manifest"] != nil {
		err = json.Unmarshal(record["manifest"], &manifest)
	}
	if err != nil {
		return false, fmt.Errorf("it is not a record of Helm's: %w", err)
	}
	documents := regexp.MustCompile(`(?m)^---[ \t\r]*$`).Split(manifest, -1)
	for i, document := range documents {
		documents[i] = r.without(document, objects)
		changed = changed || documents[i] != document
	}
	if !changed {
		return false, nil
	}
	record["manifest"], _ = json.Marshal(strings.Join(documents, "---")) // a string always can be
	revision.Data[recordKey], err = encode(record)
	return err == nil, err
}

// without returns a document as it is, unless it is one of the objects, or a List with some.
func (r Release) without(document string, objects []object.ID) string {
	var parsed struct {
		metav1.TypeMeta
		Metadata struct{ Name, Namespace string }
		Items    []json.RawMessage
	}
	if yaml.Unmarshal([]byte(document), &parsed) != nil {
		return document // Helm cannot delete what it cannot read
	}
	isListed := func(id object.ID) bool {
		inNamespace := id.Key.Namespace == "" || id.Key.Namespace == cmp.Or(parsed.Metadata.Namespace, r.Namespace)
		return inNamespace && id.Kind == parsed.GroupVersionKind().GroupKind() && id.Key.Name == parsed.Metadata.Name
	}
	if i := slices.IndexFunc(objects, isListed); i >= 0 {
		return fmt.Sprintf("\n# %s has been taken over by an operator.\n", objects[i])
	}
	kept := slices.DeleteFunc(slices.Clone(parsed.Items), func(item json.RawMessage) bool { return r.without(string(item), objects) != string(item) })
	if len(kept) == len(parsed.Items) {
		return document
	}
	list, _ := json.Marshal(map[string]any{"apiVersion": parsed.APIVersion, "kind": parsed.Kind, "items": kept}) // they are JSON
	return "\n# Some items have been taken over by an operator.\n" + string(list) + "\n"
}

// decode keeps the fields as they are, so that those of a newer Helm are not lost.
func decode(data []byte) (record map[string]json.RawMessage, _ error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(io.LimitReader(unzipped, maxRecord)).Decode(&record)
	return record, err
}

func encode(record map[string]json.RawMessage) ([]byte, error) {
	var zipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // as Helm does, so it still fits
	err := errors.Join(json.NewEncoder(zipper).Encode(record), zipper.Close())
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), err
}
