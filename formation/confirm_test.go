package formation_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// A status has just been written in each of these, so the owners' cache is known to have been current a moment ago.

func TestNoMemberIsMadeAgainForADeletedOwnerThatTheCacheStillShows(t *testing.T) {
	r := newSetRig(t)
	r.want(newShards("shard", 1, "a").ToResource())
	r.awaitReady()
	r.passes(1)
	defer r.tap.HoldWatches("widgets")()
	r.tap.Reset()
	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationBackground))
	r.must(client.IgnoreNotFound(r.Delete(r.Context(), here(r, configMap("shard-0"))))) // sooner than the garbage collector
	r.awaitRequest("get widgets w")
	r.stop()
	r.assertChildWrites()
}

func TestWhatTurnsUpAfterItsOwnerHasGoneIsNotEdited(t *testing.T) {
	r := newRig(t)
	r.definition.Edits = []formation.EditKind{{Kind: &corev1.Service{}}}
	r.wantEdits(func(seen *corev1.Service) []formation.Resource {
		return []formation.Resource{formation.Edit(seen, label("a", "1"))}
	})
	r.awaitReady()
	r.passes(1)
	defer r.tap.HoldWatches("widgets")()
	r.tap.Reset()
	r.delete(r.widget())
	r.create(theirs())
	r.awaitRequest("get widgets w")
	r.stop()
	r.assertChildWrites()
}
