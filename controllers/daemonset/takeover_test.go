package daemonset_test

import (
	"bytes"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// This one switches the built-in controller off, so it does not run beside the others.
func TestTakingOverAndHandingBackReplaceNoPodAndAddNoRevision(t *testing.T) {
	cluster := theirCluster(t)
	w := newNative(t, "a b", cluster)
	w.begin("a:v1 b:v1")
	w.image("v2")
	w.pods("a:v2 b:v2")
	w.forget()

	w.TakeOver(builtIn, func() {
		w.Restart()
		w.pass()
		expect.Equal(t, "the writes of taking over", slices.Compact(w.Requests(formationtest.Request.IsWrite)), []string{"patch daemonsets/status agent"})
		w.image("v3")
		w.pods("a:v3 b:v3")
		w.did("-a:v2 -b:v2 +a:v3 +b:v3")
		// After a rollback the pods are of an earlier generation, and only their hash saves them.
		release := w.Unready("v4")
		w.image("v4")
		w.pods("a:v3 b:v4?")
		w.image("v3")
		w.pods("a:v3 b:v3")
		release()
		w.forget()
	})

	w.pass()
	w.counts(2, 2, 2, 2, 2, 0)
	w.history("1:v1 2:v2 4:v4 5:v3")
	w.did("")
}

func TestRevisionFromAnEarlierReleaseRestartsNoPod(t *testing.T) {
	for name, change := range map[string][2]string{
		"older encoding":       {`"labels":{`, `"creationTimestamp":null,"labels":{`},
		"before a new default": {`"schedulerName":"default-scheduler",`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := alone(t, "a b")
			w.begin("a:v1 b:v1")
			w.Stop()
			stored := revision(w.Ours, "v1")
			w.Delete(stored)
			data := bytes.Replace(stored.Data.Raw, []byte(change[0]), []byte(change[1]), 1)
			if bytes.Equal(data, stored.Data.Raw) {
				t.Fatalf("%s has no %s", data, change[0])
			}
			w.Create(&appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{Name: stored.Name, Labels: stored.Labels, OwnerReferences: stored.OwnerReferences},
				Data:       runtime.RawExtension{Raw: data}, Revision: 1,
			})
			w.Restart()
			w.pass()
			w.counts(2, 2, 2, 2, 2, 0)
			w.did("")
		})
	}
}

func TestKubectlRollsOut(t *testing.T) {
	w := alone(t, "a b")
	kubectl := func(command string, wanted ...string) {
		t.Helper()
		w.Kubectl(command+" daemonset/agent", wanted...)
	}
	w.Create(w.daemonSet())
	kubectl("rollout status --timeout=1m", "successfully rolled out")

	w.Patch(w.daemonSet(), `{"metadata":{"annotations":{"kubernetes.io/change-cause":"second"}}}`)
	w.image("v2")
	kubectl("rollout status --timeout=1m", "successfully rolled out")
	expect.Equal(t, "pods", describe(stateAt(w.Ours).Pods), "a:v2 b:v2")
	kubectl("rollout history", "1 <none>", "2 second")
	kubectl("rollout history --revision=1", "Image: v1")
	kubectl("rollout undo --to-revision=2", "skipped rollback") // it compares the bytes
	kubectl("rollout undo", "rolled back")
	kubectl("rollout status --timeout=1m", "successfully rolled out")
	w.pods("a:v1 b:v1")
	w.history("2:v2 3:v1")

	w.forget()
	kubectl("rollout restart", "restarted")
	kubectl("rollout status --timeout=1m", "successfully rolled out")
	w.did("-a:v1 +a:v1 -b:v1 +b:v1")
}
