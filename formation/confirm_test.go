package formation_test

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// holdOwnerOnceReady holds the owners' watch a moment after a status was written, so that
// the engine knows their cache to have been current just now.
func (r *rig) holdOwnerOnceReady(want func()) {
	ready := make(chan struct{})
	announce := sync.OnceFunc(func() { close(ready) })
	r.definition.Status = func(_ context.Context, w *testapi.Widget, _ formation.View, _ formation.Report) error {
		if meta.IsStatusConditionTrue(w.Status.Conditions, status.ConditionReady) {
			announce()
		}
		return nil
	}
	want()
	receive(r, ready)
	r.Cleanup(r.tap.HoldWatches("widgets"))
	r.tap.Reset()
}

func TestNoMemberIsMadeAgainForADeletedOwnerThatTheCacheStillShows(t *testing.T) {
	r := newSetRig(t)
	r.holdOwnerOnceReady(func() { r.want(newShards("shard", 1, "a").ToResource()) })
	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationBackground))
	r.must(client.IgnoreNotFound(r.Delete(r.Context(), here(r, configMap("shard-0"))))) // sooner than the garbage collector
	r.awaitRequest("get widgets w")
	r.stop()
	r.assertChildWrites()
}

func TestWhatTurnsUpAfterItsOwnerHasGoneIsNotEdited(t *testing.T) {
	r := newRig(t)
	r.definition.Edits = []formation.EditKind{{Kind: &corev1.Service{}}}
	r.definition.Cached = []client.Object{&corev1.Service{}}
	r.holdOwnerOnceReady(func() {
		r.wantEdits(func(seen *corev1.Service) []formation.Resource {
			return []formation.Resource{formation.Edit(seen, label("a", "1"))}
		})
	})
	r.delete(r.widget())
	r.create(theirs())
	r.awaitRequest("get widgets w")
	r.stop()
	r.assertChildWrites()
}
