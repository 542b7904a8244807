package formationtest

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/scripted"
	"github.com/formation-sdk/formation/internal/input"
)

// outsideCase is the content of a case's outside.yaml.
type outsideCase struct {
	scripted.Script
	// AbsentKinds are those whose CRDs are not installed, each as "Kind.group".
	AbsentKinds []string `json:"absentKinds,omitempty"`
}

// readOutside returns the zero outsideCase if there is no file. The kinds are those that the controller declares.
func readOutside(path string, kinds []schema.GroupVersionKind) (outsideCase, error) {
	var outside outsideCase
	switch err := input.DecodeFile(path, &outside); {
	case errors.Is(err, fs.ErrNotExist):
		return outside, nil
	case err != nil:
		return outside, err
	}
	var declared []string
	for _, gvk := range kinds {
		declared = append(declared, gvk.GroupKind().String())
	}
	for _, kind := range outside.AbsentKinds {
		if !slices.Contains(declared, kind) {
			return outside, fmt.Errorf("%s: absentKinds: %q is none of the controller's kinds, which are %v", path, kind, declared)
		}
	}
	return outside, nil
}

type withoutKinds struct {
	meta.RESTMapper
	absent []string
}

func (m withoutKinds) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if slices.Contains(m.absent, kind.String()) {
		return nil, &meta.NoKindMatchError{GroupKind: kind, SearchedVersions: versions}
	}
	return m.RESTMapper.RESTMapping(kind, versions...)
}
