package stored

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation/formationtest"
)

const namespace = "stored"

// A scene brings the objects in testdata/scene.yaml into the states that are worth recording.
type scene struct {
	t       *testing.T
	cluster *formationtest.Cluster
}

func (s scene) play() {
	kubelet := s.cluster.Kubelet()
	kubelet.ScriptImage("unready", formationtest.Behavior{Fault: formationtest.NeverReady})
	kubelet.ScriptImage("slow", formationtest.Behavior{StartDelay: time.Hour})
	kubelet.Script(func(pod *corev1.Pod) (formationtest.Behavior, bool) {
		return formationtest.Behavior{KeepRunning: true}, slices.Contains(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "RELEASE", Value: "shop:2"})
	})
	s.kubectl("delete storageclass standard")
	s.kubectl("annotate node node-2 formation/resources.stored.canary.app=" + `{"requests":{"cpu":"2"}}`)
	s.kubectl("create -f testdata/scene.yaml")
	s.kubectl("wait --for=condition=Ready --timeout=1m webapp,widget,eds,collaset,poddecoration -l !pending")
	s.await("collaset/pending", `.status.conditions[?(@.type=="Ready")].reason`, "Unschedulable")
	s.kubectl("rollout status --timeout=1m statefulset/db daemonset/agent")

	s.databases()
	s.rollOuts()
	s.canaries()
	s.collaSets()
	s.volumes() // last, as its helper pods have deadlines
}

// databases leaves one with a scheduled run, one whose CA is being rotated, and one in the middle of a member hook.
func (s scene) databases() {
	s.patch("widget/rotating", fmt.Sprintf(`{"spec":{"revision":%d}}`, withAShorterCA))
	s.patch("widget/shrinking", fmt.Sprintf(`{"spec":{"revision":%d}}`, withOneMemberLess))
	s.await("widget/shrinking", `.status.conditions[?(@.type=="Ready")].reason`, "Running")
	s.kubectl("wait --for=condition=Ready --timeout=1m widget/rotating")
	s.kubectl(`wait --for=jsonpath={.status.resources[?(@.convergeGroup=="backups")].finished} --timeout=2m widget/steady`)
}

// rollOuts leaves a WebApp behind a gate, and the built-in workloads stuck on their first new pod.
func (s scene) rollOuts() {
	s.patch("webapp/upgrading", `{"spec":{"image":"shop:2"}}`)
	s.await("webapp/upgrading", `.status.conditions[?(@.type=="Ready")].reason`, "JobRunning")
	for _, workload := range []string{"statefulset/db", "daemonset/agent"} {
		s.setImage(workload, "unready")
		s.await(workload, `.status.conditions[?(@.type=="Stuck")].status`, "True")
	}
}

func (s scene) canaries() {
	for _, set := range []string{"eds/canary", "eds/paused", "eds/failed"} {
		s.setImage(set, "v2")
		s.await(set, ".status.canary.ready", "1")
	}
	s.kubectl("annotate eds/paused formation/canary-paused=true formation/canary-paused-reason=Review")
	s.await("eds/paused", ".status.state", "Canary Paused")
	s.kubectl("annotate eds/failed formation/canary-failed=" + s.get("eds/failed", ".status.canary.revision"))
	s.await("eds/failed", ".status.state", "Canary Failed")
}

func (s scene) collaSets() {
	s.setImage("collaset/in-place", "slow")
	s.await("pods -l formation/collaset=in-place,formation/operate", ".items[*].spec.containers[0].image", "slow")
	s.setImage("collaset/replace", "unready")
	s.await("pods -l formation/replaces", ".items[*].status.phase", "Running")

	pods := strings.Fields(s.get("pods -l formation/collaset=drain", ".items[*].metadata.name"))
	s.patch("collaset/drain", fmt.Sprintf(`{"spec":{"replicas":1,"scaleStrategy":{"podToExclude":[%q]}}}`, pods[0]))
	s.await("pods -l formation/orphaned", ".items[*].metadata.name", pods[0])
	s.patch("pod/"+pods[1], `{"metadata":{"finalizers":["formation/protect-balancer"]}}`)
	s.patch("collaset/drain", fmt.Sprintf(`{"spec":{"scaleStrategy":{"podToDelete":[%q]}}}`, pods[1]))
	s.await("pod/"+pods[1], ".metadata.labels.formation/preparing-to-delete", "true")

	s.patch("pod/leaving-0", `{"metadata":{"finalizers":["formation/protect-balancer"]}}`)
	s.kubectl("delete collaset/leaving --wait=false")
	s.await("pod/leaving-0", ".metadata.labels.formation/preparing-to-delete", "true")
}

// volumes leaves one released, one in the middle of its scrub, and a claim in the middle of its provisioning.
func (s scene) volumes() {
	s.cluster.Kubelet().ScriptImage("busybox:1.37", formationtest.Behavior{KeepRunning: true})
	s.kubectl("delete pvc/released pvc/scrubbed")
	s.await("pv/released", ".status.phase", "Released")
	s.kubectl("annotate pvc/provisioning volume.kubernetes.io/selected-node=node-1")
	s.await("pods --namespace=kube-system", ".items[*].status.phase", "Running Running")
}

// kubectl takes arguments that are separated by spaces.
func (s scene) kubectl(args string) string {
	s.t.Helper()
	out, err := s.cluster.Kubectl(s.t.Context(), strings.Fields("--namespace="+namespace+" "+args)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("kubectl %s: %v: %s", args, err, out)
	}
	return string(out)
}

func (s scene) patch(what, patch string) { s.kubectl("patch --type=merge " + what + " -p " + patch) }

func (s scene) setImage(what, image string) {
	s.kubectl("patch --type=json " + what + ` -p [{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"` + image + `"}]`)
}

func (s scene) get(what, path string) string {
	return s.kubectl("get " + what + " -o jsonpath={" + path + "}")
}

func (s scene) await(what, path, want string) {
	s.t.Helper()
	formationtest.Eventually(s.t, func() error {
		if got := s.get(what, path); got != want {
			return fmt.Errorf("%s: %s is %q, want %q", what, path, got, want)
		}
		return nil
	})
}
