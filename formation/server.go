package formation

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/write"
)

// A server answers the few questions of a pass that no cache can.
type server interface {
	// ownerMetadata has the owner's managedFields.
	ownerMetadata(ctx context.Context, owner *write.OwnerCheck) (client.Object, error)
	// tracksFields reports whether those are kept up to date.
	tracksFields(ctx context.Context, metadata client.Object) (bool, error)
	namespaceIsTerminating(ctx context.Context, namespace string) bool
	droppedVersions() []string
	// statusFields returns a test of whether the owner's CRD has a field of FormationStatus.
	statusFields(ctx context.Context) func(field string) bool
}

func (e *engine) ownerMetadata(ctx context.Context, owner *write.OwnerCheck) (client.Object, error) {
	return owner.ReadMetadata(ctx, e.api)
}

func (e *engine) tracksFields(ctx context.Context, metadata client.Object) (bool, error) {
	return e.client.TracksFields(ctx, metadata)
}

func (e *engine) namespaceIsTerminating(ctx context.Context, namespace string) bool {
	return e.client.NamespaceIsTerminating(ctx, namespace)
}

func (e *engine) statusFields(ctx context.Context) func(string) bool { return e.schema.Fields(ctx) }

// planServer is the server of a plan, which knows the owner as it was given.
type planServer struct{ reader client.Reader }

func (planServer) ownerMetadata(_ context.Context, owner *write.OwnerCheck) (client.Object, error) {
	return owner.Owner.Object, nil
}

func (planServer) tracksFields(context.Context, client.Object) (bool, error) { return true, nil }

func (planServer) droppedVersions() []string { return nil }

// namespaceIsTerminating says no for a user who may not read the namespace.
func (s planServer) namespaceIsTerminating(ctx context.Context, name string) bool {
	namespace := object.Unstructured(corev1.SchemeGroupVersion.WithKind("Namespace"))
	return s.reader.Get(ctx, client.ObjectKey{Name: name}, namespace) == nil && object.IsDeleting(namespace)
}

func (planServer) statusFields(context.Context) func(string) bool {
	return func(string) bool { return true }
}
