// Package write is the only code in the engine that changes a cluster.
//
// A pass has one [Writer]. [Live] sends its writes to the API server, and puts each reply into
// the cache, so that the pass and the next one see it. [DryRun] makes them in a snapshot
// instead, for a plan. No caller asks which one it has.
//
// Every write to an existing object is locked to its UID or its version, so none acts on the
// word of a stale cache.
package write

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A Writer makes the writes of one pass. It is safe for concurrent use.
type Writer interface {
	// Confirm checks that the owner still wants what the pass is about to write.
	Confirm(ctx context.Context, proof Proof) error

	// Apply and Patch return the object as it then is.
	Apply(ctx context.Context, apply Apply) (client.Object, error)
	Patch(ctx context.Context, patch Patch) (client.Object, error)
	// Create decodes the reply into obj. It is cheaper than Apply, for what is never applied again.
	Create(ctx context.Context, k *cache.Kind, obj client.Object) error
	// TryCreate asks whether obj could be created once the object of its name is gone.
	TryCreate(ctx context.Context, obj manifest.Object) error
	// FirstInstall returns what the API server would store if obj were created under another
	// name, or nil if that cannot be learnt.
	FirstInstall(ctx context.Context, obj manifest.Object) (manifest.Object, error)
	Delete(ctx context.Context, del Delete) error
	// Wrote reports whether the pass has changed the cluster.
	Wrote() bool
	Precautions

	// Skip stands for a write that is held back. A plan shows its outcome to later children
	// all the same, and so has the rollout that a changed ConfigMap will cause.
	Skip(k *cache.Kind, key client.ObjectKey, predict Prediction) error
	// Call runs an author's hook with a client, and returns a panic as an error. A dry run
	// returns assumed, without running the hook.
	Call(hook func(client.Client) (bool, error), assumed bool) (bool, error)
	// GenerateName returns a name for a new member of a Set.
	GenerateName(prefix, slot string) string
	// CanLock reports whether a write can be locked to the version of an object that an author has passed in.
	CanLock(seen client.Object) bool
}

// A Prediction returns what the API server would make of a write, and is called only in a dry
// run. It may return both an object, for later reads to see, and the error that would refuse it.
type Prediction func() (client.Object, error)

// Apply makes an object as it is wanted, and leaves what others have added to it.
type Apply struct {
	Kind *cache.Kind
	Key  client.ObjectKey
	// Live is the object as it was observed. If it is nil, the apply only creates.
	Live client.Object
	Want manifest.Object
	// Yielded are the paths at which the live values stay.
	Yielded []manifest.Path
	// Survey compares Live with Want.
	Survey *managed.Survey
	// Finish makes the last changes to the body that is sent.
	Finish  func(body manifest.Object) error
	Predict Prediction
}

// Delete deletes the object with the UID and version that were observed.
type Delete struct {
	Kind        *cache.Kind
	Object      client.Object
	Propagation metav1.DeletionPropagation
	// AnyVersion locks the delete to the UID alone.
	AnyVersion bool
	// At, if set, spares the read that would tell whether the object is gone. The cache shows
	// it as terminating since then, until the watch says more.
	At time.Time
}
