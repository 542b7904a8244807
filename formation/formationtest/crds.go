package formationtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A crdFile is a CRD and where it came from, for errors.
type crdFile struct {
	path string
	crd  *apiextensionsv1.CustomResourceDefinition
}

func readCRDs(sources []fs.FS) ([]crdFile, error) {
	var all []crdFile
	for i, source := range sources {
		if source == nil {
			return nil, fmt.Errorf("Options.CRDs[%d] is nil", i)
		}
		before := len(all)
		err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
			if ext := path.Ext(name); err != nil || entry.IsDir() || (ext != ".yaml" && ext != ".yml") {
				return err
			}
			found, err := readCRDFile(source, name)
			all = append(all, found...)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("Options.CRDs[%d]: %w", i, err)
		}
		if len(all) == before {
			return nil, fmt.Errorf("Options.CRDs[%d] has no *.yaml file with a CustomResourceDefinition", i)
		}
	}
	return all, nil
}

func readCRDFile(source fs.FS, name string) ([]crdFile, error) {
	content, err := fs.ReadFile(source, name)
	if err != nil {
		return nil, err
	}
	var found []crdFile
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var crd *apiextensionsv1.CustomResourceDefinition
		switch err := decoder.Decode(&crd); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case crd == nil: // a document of comments
		case crd.GroupVersionKind() != apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
			return nil, fmt.Errorf("%s has kind %q of %q, not a CustomResourceDefinition of %s", name, crd.Kind, crd.APIVersion, apiextensionsv1.SchemeGroupVersion)
		default:
			found = append(found, crdFile{path: name, crd: crd})
		}
	}
}

// installCRDs creates the CRDs and waits until they are served. envtest's
// installer takes no context, and rewrites conversion webhooks.
func installCRDs(ctx context.Context, c client.Client, files []crdFile) error {
	for _, file := range files {
		if err := c.Create(ctx, file.crd); err != nil {
			return fmt.Errorf("install the CRD in %s: %w", file.path, err)
		}
	}
	for _, file := range files {
		var pending error
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			if err := c.Get(ctx, client.ObjectKeyFromObject(file.crd), file.crd); err != nil {
				return false, err
			}
			for _, condition := range file.crd.Status.Conditions {
				if condition.Type == apiextensionsv1.NamesAccepted && condition.Status == apiextensionsv1.ConditionFalse {
					return false, errors.New(condition.Message)
				}
			}
			pending = discovered(c, file.crd)
			return pending == nil, nil
		})
		if err != nil {
			return fmt.Errorf("CRD %s in %s is not served: %w", file.crd.Name, file.path, errors.Join(err, pending))
		}
	}
	return nil
}

// discovered checks discovery, which lists a CRD a moment after it is
// established, and is where clients and the garbage collector look.
func discovered(c client.Client, crd *apiextensionsv1.CustomResourceDefinition) error {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		if _, err := c.RESTMapper().RESTMapping(kind, version.Name); err != nil {
			return err
		}
	}
	return nil
}
