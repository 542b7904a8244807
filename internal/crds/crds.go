// Package crds reads the CustomResourceDefinitions that a program embeds.
package crds

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/formation-sdk/formation/internal/kinds"
)

// File is a CRD and where it came from, for errors.
type File struct {
	Path string
	CRD  *apiextensionsv1.CustomResourceDefinition
}

// Read returns the CRDs of every YAML file in the sources. Field is what the
// caller calls them.
func Read(field string, sources []fs.FS) ([]File, error) {
	var all []File
	for i, source := range sources {
		if source == nil {
			return nil, fmt.Errorf("%s[%d] is nil", field, i)
		}
		before := len(all)
		err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
			if ext := path.Ext(name); err != nil || entry.IsDir() || (ext != ".yaml" && ext != ".yml") {
				return err
			}
			found, err := readFile(source, name)
			all = append(all, found...)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", field, i, err)
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s[%d] has no *.yaml file with a CustomResourceDefinition", field, i)
		}
	}
	return all, nil
}

func readFile(source fs.FS, name string) ([]File, error) {
	content, err := fs.ReadFile(source, name)
	if err != nil {
		return nil, err
	}
	var found []File
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var crd *apiextensionsv1.CustomResourceDefinition
		switch err := decoder.Decode(&crd); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case crd == nil: // a document of comments
		case crd.GroupVersionKind() != kinds.CRD.WithVersion("v1"):
			return nil, fmt.Errorf("%s has kind %q of %q, not a CustomResourceDefinition of %s", name, crd.Kind, crd.APIVersion, apiextensionsv1.SchemeGroupVersion)
		default:
			found = append(found, File{Path: name, CRD: crd})
		}
	}
}
