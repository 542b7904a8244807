package upkeep

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A caller is a webhook configuration or a CRD, through which the API server calls a Service.
type caller struct {
	*unstructured.Unstructured
	service client.ObjectKey
}

// readCallers passes over those that do not exist.
func readCallers(ctx context.Context, api client.Reader, subjects []subject, service client.ObjectKey) (found []caller, _ error) {
	var errs []error
	for _, s := range subjects {
		obj := object.Unstructured(s.resource.GroupVersion().WithKind(s.kind))
		err := api.Get(ctx, s.key, obj)
		if errs = append(errs, client.IgnoreNotFound(err)); err == nil {
			found = append(found, caller{obj, service})
		}
	}
	return found, errors.Join(errs...)
}

// clientConfigs returns those parts of the object that name the Service.
func (c caller) clientConfigs() (configs []manifest.Object) {
	hooks, _ := c.Object["webhooks"].([]any)
	for _, hook := range append(slices.Clip(hooks), manifest.Object(c.Object).Get(manifest.Fields("spec", "conversion", "webhook"))) {
		fields, _ := hook.(map[string]any)
		config, _ := fields["clientConfig"].(map[string]any)
		if service, _ := config["service"].(map[string]any); service["name"] == c.service.Name && service["namespace"] == c.service.Namespace {
			configs = append(configs, config)
		}
	}
	return configs
}

func (c caller) bundles() (bundles [][]byte) {
	for _, config := range c.clientConfigs() {
		text, _ := config["caBundle"].(string)
		bundle, _ := base64.StdEncoding.DecodeString(text) // the API server has encoded it
		bundles = append(bundles, bundle)
	}
	return bundles
}

// trust writes the bundle, and then gives up the field. If it had a manager, the apply of a release
// that drops the conversion webhook would leave the bundle behind, which makes the CRD invalid.
func (c caller) trust(ctx context.Context, api client.Client, bundle []byte) error {
	edits := []func(){
		func() {
			for _, config := range c.clientConfigs() {
				config["caBundle"] = base64.StdEncoding.EncodeToString(bundle)
			}
		},
		func() {
			entries := c.GetManagedFields()
			others := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
			if len(others) < len(entries) && len(others) > 0 { // an empty list would change nothing
				c.SetManagedFields(others)
			}
		},
	}
	for _, edit := range edits {
		before := c.DeepCopy()
		edit()
		if manifest.Digest(before.Object) == manifest.Digest(c.Object) {
			continue
		}
		patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		if err := api.Patch(ctx, c.Unstructured, patch, client.FieldOwner(fieldManager)); err != nil {
			return fmt.Errorf("%s %s: %w", before.GetKind(), before.GetName(), err)
		}
	}
	return nil
}
