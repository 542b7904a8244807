package write

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/ownership"
)

// ReadMetadata returns the owner's live metadata, with the managedFields that the cache drops.
// It counts as the pass's one read of its owner, and fails as that would.
func (c *OwnerCheck) ReadMetadata(ctx context.Context, api client.Reader) (client.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began, live := time.Now(), &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(c.Owner.GVK)
	if err := api.Get(ctx, c.Owner.ID.Key, live); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	c.readAt = began
	if cached := c.Owners.Peek(c.Owner.ID.Key); cached != nil && cached.GetResourceVersion() == live.ResourceVersion {
		c.readErr = c.compare(cached)
	} else {
		c.readErr = c.read(ctx, began) // which brings the cache up to date
	}
	return live, c.readErr
}

// TracksFields reports whether the API server keeps an object's managedFields up to date. It stops
// doing so, without an error, once an entry is in a version that it cannot convert to.
func (c Client) TracksFields(ctx context.Context, metadata client.Object) (bool, error) {
	probe := cache.Copy(metadata)
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:"dry-run"}}}`, metadata.GetResourceVersion(), ownership.OrphanKey)
	if err := c.client.Patch(ctx, probe, client.RawPatch(types.MergePatchType, patch), client.DryRunAll); err != nil {
		return false, err
	}
	return len(probe.GetManagedFields()) > 0 && !equality.Semantic.DeepEqual(probe.GetManagedFields(), metadata.GetManagedFields()), nil
}

// NamespaceIsTerminating asks by the dry run of an event, since an operator may always create
// those and may not always read namespaces. Any other answer than that refusal counts as no.
func (c Client) NamespaceIsTerminating(ctx context.Context, namespace string) bool {
	probe := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "events.k8s.io/v1", "kind": "Event",
		"metadata":  map[string]any{"namespace": namespace, "generateName": "formation-"},
		"regarding": map[string]any{"namespace": namespace},
		"eventTime": time.Now().UTC().Format(metav1.RFC3339Micro), "type": corev1.EventTypeNormal, "action": "Finalize", "reason": "DryRun",
		"reportingController": c.manager, "reportingInstance": c.manager,
	}}
	return apierrors.HasStatusCause(c.client.Create(ctx, probe, client.DryRunAll), corev1.NamespaceTerminatingCause)
}
