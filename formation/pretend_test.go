package formation_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
)

func TestPlannedEditHidesKubectlsRecordOfASecret(t *testing.T) {
	existing, err := input.Read("existing", strings.NewReader(`{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: s,
		annotations: {kept: "true", kubectl.kubernetes.io/last-applied-configuration: hunter2}}}`))
	if err != nil {
		t.Fatal(err)
	}
	api, err := offline.NewAPI(v1alpha1.AddToScheme, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, change := range map[string]func(*corev1.Secret){
		"the annotation":  func(s *corev1.Secret) { delete(s.Annotations, corev1.LastAppliedConfigAnnotation) },
		"all annotations": func(s *corev1.Secret) { s.Annotations = nil },
	} {
		plan, err := api.Plan(t.Context(), offline.Now(), formation.Definition[*v1alpha1.WebApp]{
			Name: "scrubber", Edits: []formation.EditKind{{Kind: &corev1.Secret{}}},
			Build: func(ctx context.Context, _ *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
				secret := &corev1.Secret{}
				err := view.Get(ctx, client.ObjectKey{Namespace: "default", Name: "s"}, secret)
				return formation.New(formation.Edit(secret, change)), err
			},
		}, shop(), existing)
		if err != nil {
			t.Fatal(err)
		}
		shows := func(text string) bool {
			return slices.ContainsFunc(plan.Steps[0].Changes, func(c formation.Change) bool { return strings.Contains(c.From, text) })
		}
		if shows("hunter2") || !shows("redacted") {
			t.Errorf("removing %s: %+v", name, plan.Steps[0].Changes)
		}
	}
}
