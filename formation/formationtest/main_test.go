package formationtest_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

var cluster *formationtest.Cluster

func TestMain(m *testing.M) {
	if os.Getenv(observedVariable) != "" {
		testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "Golden", F: observedGolden}, {Name: "Contract", F: observedContract}}, nil, nil)
	}
	// The tests mostly wait for a control plane, so more run at once than there are cores.
	utilruntime.Must(flag.Set("test.parallel", "6"))
	var err error
	cluster, err = formationtest.Start(context.Background(), formationtest.Options{
		AddToScheme:        testapi.AddToScheme,
		CRDs:               []fs.FS{testapi.CRDs},
		DisableControllers: []string{"replicationcontroller-controller"},
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

const observedVariable = "FORMATIONTEST_OBSERVED"

// observe runs a test that may fail in a process of its own, and returns what a user would read.
func observe(t *testing.T, dir, test string, flags ...string) (output string, passed bool) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"-test.v", "-test.run=" + test}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), observedVariable+"=true", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out), err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create[T client.Object](t *testing.T, object T) T {
	t.Helper()
	must(t, cluster.Client().Create(t.Context(), object))
	return object
}

// await reads object afresh until done returns true.
func await(t *testing.T, object client.Object, what string, done func() bool) {
	t.Helper()
	formationtest.Eventually(t, func() error {
		if err := cluster.Client().Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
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
		if err := cluster.Client().Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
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
