package statefulset_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// This one switches the built-in controller off, so it does not run beside the others.
func TestTakingOverAndHandingBackReplaceNoPodAndAddNoRevision(t *testing.T) {
	cluster := theirCluster(t)
	w := newWorld(t, cluster)
	w.Create(web(3, retention("Delete", "Delete")))
	w.pods("0:v1 1:v1 2:v1")
	w.spec(`"updateStrategy":{"rollingUpdate":{"partition":2}}`)
	w.image("v2")
	w.pods("0:v1 1:v1 2:v2")
	w.claims("data-web-0:web data-web-1:web data-web-2:web")
	w.forget()

	w.TakeOver(builtIn, func() {
		w.Restart()
		w.pass()
		if writes := w.Requests(formationtest.Request.IsWrite); !slices.Equal(slices.Compact(writes), []string{"patch statefulsets/status web"}) {
			t.Errorf("taking over wrote %q", writes)
		}
		w.history("1:v1*", "2:v2")
		w.image("v3")
		w.spec(`"replicas":4`)
		w.pods("0:v1 1:v1 2:v3 3:v3")
		w.forget()
	})

	w.pass()
	w.history("1:v1*", "2:v2", "3:v3")
	w.did("")
	w.Delete(pod("web-0"))
	w.pods("0:v1 1:v1 2:v3 3:v3")
}

// inherit puts in place of the set's revision one that an earlier release of Kubernetes could have stored.
func (w *world) inherit(from, to string) {
	w.Create(web(2))
	w.pods("0:v1 1:v1")
	w.forget()
	w.Stop()
	stored := stateAt(w.Ours).Revisions[0]
	w.Delete(&stored)
	data := bytes.Replace(stored.Data.Raw, []byte(from), []byte(to), 1)
	if bytes.Equal(data, stored.Data.Raw) {
		w.Fatalf("%s has no %s", data, from)
	}
	w.Create(&appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Name: stored.Name, Labels: stored.Labels, OwnerReferences: stored.OwnerReferences},
		Data:       runtime.RawExtension{Raw: data}, Revision: 1,
	})
}

func TestRevisionInAnOlderEncodingIsReused(t *testing.T) {
	w := alone(t)
	w.inherit(`"labels":{`, `"creationTimestamp":null,"labels":{`)
	w.spec(`"replicas":3`) // so that status is of no help
	w.Restart()
	w.pods("0:v1 1:v1 2:v1")
	w.history("1:v1*")
	w.did("+2 =2")

	w.image("v2")
	w.pods("0:v2 1:v2 2:v2")
	w.image("v1")
	w.history("2:v2", "3:v1*")
}

func TestRevisionFromBeforeANewDefaultIsReused(t *testing.T) {
	w := alone(t)
	w.inherit(`"schedulerName":"default-scheduler",`, "")
	w.Restart()
	w.await(func(s state) error {
		return harness.Differ("annotations", fmt.Sprint(len(s.Revisions[0].Annotations)), "1")
	})
	w.spec(`"replicas":3`)
	w.pods("0:v1 1:v1 2:v1")
	w.history("1:v1*")
	w.did("+2 =2")
}

func TestKubectlScalesAndRollsOut(t *testing.T) {
	w := alone(t)
	kubectl := func(command string, wanted ...string) {
		t.Helper()
		w.Kubectl(command+" statefulset/web", wanted...)
	}
	w.Create(web(1, withClaim))
	kubectl("scale --replicas=2", "scaled")
	kubectl("rollout status --timeout=1m", "complete")
	w.pods("0:v1 1:v1")

	w.Patch(web(0), `{"metadata":{"annotations":{"kubernetes.io/change-cause":"second"}}}`)
	w.image("v2")
	kubectl("rollout status --timeout=1m", "complete")
	kubectl("rollout history", "1 <none>", "2 second")
	kubectl("rollout history --revision=1", "Image: v1")
	kubectl("rollout undo --to-revision=2", "skipped rollback") // it compares the bytes
	kubectl("rollout undo", "rolled back")
	kubectl("rollout status --timeout=1m", "complete")
	w.pods("0:v1 1:v1")
	w.history("2:v2", "3:v1*")

	w.forget()
	kubectl("rollout restart", "restarted")
	kubectl("rollout status --timeout=1m", "complete")
	w.did("-1 +1 =1 -0 +0 =0")
}
