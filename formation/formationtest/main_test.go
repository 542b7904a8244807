package formationtest_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

var cluster = harness.Shared(formationtest.Options{
	AddToScheme:        testapi.AddToScheme,
	CRDs:               []fs.FS{testapi.CRDs},
	DisableControllers: []string{"replicationcontroller-controller"},
})

func TestMain(m *testing.M) {
	if os.Getenv(observedVariable) != "" {
		testing.Main(regexp.MatchString, []testing.InternalTest{
			{Name: "Golden", F: observedGolden}, {Name: "Contract", F: observedContract}, {Name: "Shared", F: observedShared},
			{Name: "Named", F: observedNamed}, {Name: "Adoption", F: observedAdoption}, {Name: "Calls", F: observedCalls}, {Name: "Script", F: observedScript},
			{Name: "Explore", F: observedExplore}, {Name: "Upgrade", F: observedUpgrade},
		}, nil, nil)
	}
	flag.Parse()
	if testing.Short() { // this example starts a cluster, and an example cannot skip itself
		others := flag.Lookup("test.skip").Value.String()
		utilruntime.Must(flag.Set("test.skip", strings.TrimSuffix("^ExampleStart$|"+others, "|")))
	}
	harness.Main(m)
}

const observedVariable = "FORMATIONTEST_OBSERVED"

// observe runs a test that may fail in a process of its own, and returns what a user would read.
func observe(t *testing.T, dir, test string, flags ...string) (output string, passed bool) {
	t.Helper()
	self, err := os.Executable()
	expect.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"-test.v", "-test.run=" + test}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), observedVariable+"=true", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out), err == nil
}

func create[T client.Object](t *testing.T, object T) T {
	t.Helper()
	expect.NoError(t, cluster(t).Client().Create(t.Context(), object))
	return object
}

// await reads object afresh until done returns true.
func await(t *testing.T, object client.Object, what string, done func() bool) {
	t.Helper()
	formationtest.Eventually(t, func() error {
		if err := cluster(t).Client().Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if !done() {
			return fmt.Errorf("%s is not %s: %v", object.GetName(), what, object)
		}
		return nil
	})
}

func awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	formationtest.Eventually(t, func() error {
		if err := cluster(t).Client().Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s still exists", object.GetName())
	})
}

func newPod(namespace, name, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
}

func newConfigMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func isReady(pod *corev1.Pod) bool {
	return condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func awaitReady(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	await(t, pod, "ready", func() bool { return isReady(pod) })
}
