package formationtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/gadgets"
	v1 "github.com/formation-sdk/formation/internal/dev/gadgets/v1"
	"github.com/formation-sdk/formation/internal/dev/gadgets/v1alpha1"
)

func FuzzGadgetConversion(f *testing.F) { FuzzConversion(f, &v1alpha1.Gadget{}, &v1.Gadget{}) }

// sizeless is a version with no field for the replicas. It keeps them in an annotation, if they are few.
type sizeless struct {
	metav1.PartialObjectMetadata

	Hub v1.Gadget             `json:"hub"`
	Raw *apiextensionsv1.JSON `json:"raw,omitempty"`
}

func (s *sizeless) DeepCopyObject() runtime.Object {
	return &sizeless{*s.DeepCopy(), *s.Hub.DeepCopy(), s.Raw.DeepCopy()}
}

func (s *sizeless) ConvertTo(hub conversion.Hub) error {
	to := hub.(*v1.Gadget)
	to.ObjectMeta, to.Status, to.Spec.Image = s.ObjectMeta, s.Hub.Status, s.Hub.Spec.Image
	replicas, _ := strconv.ParseInt(s.Annotations["replicas"], 10, 32)
	to.Spec.Replicas = int32(replicas)
	return nil
}

func (s *sizeless) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*v1.Gadget)
	s.ObjectMeta, s.Hub.Status, s.Hub.Spec.Image = from.ObjectMeta, from.Status, from.Spec.Image
	if from.Spec.Replicas < 100 {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, "replicas", fmt.Sprint(from.Spec.Replicas))
	}
	return nil
}

func TestARoundTripNamesTheFieldThatIsLost(t *testing.T) {
	onlyItsFields := func(obj client.Object) {
		if s, ok := obj.(*sizeless); ok {
			if s.Raw != nil && !json.Valid(s.Raw.Raw) {
				t.Errorf("%q is no JSON", s.Raw.Raw)
			}
			s.Raw, s.Hub = nil, v1.Gadget{Status: s.Hub.Status, Spec: v1.GadgetSpec{Image: s.Hub.Spec.Image}}
		}
	}
	few := func(obj client.Object) {
		if g, ok := obj.(*v1.Gadget); ok {
			g.Spec.Replicas %= 100
		}
	}
	var failures []string
	for seed := range int64(20) {
		expect.NoError(t, roundTrips(seed, &sizeless{}, &v1.Gadget{}, []func(client.Object){onlyItsFields, few}))
		if err := roundTrips(seed, &sizeless{}, &v1.Gadget{}, []func(client.Object){onlyItsFields}); err != nil {
			failures = append(failures, err.Error())
		}
	}
	if len(failures) == 0 || !strings.Contains(failures[0], `"replicas"`) {
		t.Errorf("the failures are %q", failures)
	}
}

func TestAGoldenCaseTakesAnyVersionAndGivesValidateTheExistingOwner(t *testing.T) {
	definition := formation.Definition[*v1.Gadget]{
		Name: "gadget",
		Build: func(context.Context, *v1.Gadget, formation.View) (*formation.Formation, error) {
			return formation.New(), nil
		},
		Validate: func(old, g *v1.Gadget) ([]string, field.ErrorList) {
			if old != nil {
				return nil, field.ErrorList{field.Invalid(field.NewPath("spec", "replicas"), g.Spec.Replicas, fmt.Sprint("it was ", old.Spec.Replicas))}
			}
			return []string{fmt.Sprint("it starts with ", g.Spec.Replicas)}, nil
		},
	}
	api, err := Options{AddToScheme: gadgets.AddToScheme, CRDs: []fs.FS{gadgets.CRDs}}.api()
	expect.NoError(t, err)
	dir := t.TempDir()
	outcomeWith := func(file string, size int) map[string]string {
		text := fmt.Sprintf("{apiVersion: test.formation-sdk.io/v1alpha1, kind: Gadget, metadata: {name: g}, spec: {size: %d}}", size)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		got, err := outcome(t, api, definition, dir)
		expect.NoError(t, err)
		return got
	}
	expect.Equal(t, "a new owner", outcomeWith(ownerFile, 2)[planFile], "warning: it starts with 2\nresult: Ready\n")
	expect.Equal(t, "a change", outcomeWith(existingFile, 5), map[string]string{errorFile: "Gadget default/g: spec.replicas: Invalid value: 2: it was 5\n"})
}
