package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/e2e/image"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// An operator is a program that runs as a pod, from what its own manifests command prints.
type operator struct {
	name      string
	dir, pkg  string   // its module, and its main package there
	flags     []string // for manifests
	hasKiller bool     // in its image, for handOverToKilled
}

func example(name string) operator { return operator{name: name, dir: root, pkg: "./examples/" + name} }

func (o operator) namespace() string { return "--namespace=" + o.name + "-system" }

// deploy runs the operator until the test ends.
func (s site) deploy(o operator) {
	s.Helper()
	expect.NoError(s, s.install(o))
	s.stopAtTheEnd(o)
}

func (s site) stopAtTheEnd(o operator) {
	s.Cleanup(func() {
		s.checkPermissions(o)
		if out, err := s.Cluster.Kubectl(context.Background(), "delete", o.namespace(), "--ignore-not-found",
			"deployments,mutatingwebhookconfigurations,validatingwebhookconfigurations", o.object().Name).CombinedOutput(); err != nil {
			s.Errorf("%v: %s", err, out)
		}
	})
}

// publishOperator returns the program for this machine, and the name of its image.
func (s site) publishOperator(o operator) (program, as string, _ error) {
	program, err := build(s.Context(), o.dir, o.pkg, o.name)
	if err != nil {
		return "", "", err
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return "", "", err
	}
	var files image.Files
	files.Program("/operator", program)
	as = fmt.Sprintf("formation.test/%s:%.6x", o.name, sha256.Sum256(content)) // a cluster that is used again rolls it out
	if o.hasKiller {
		killer, err := build(s.Context(), ".", "./killer", "killer")
		if err != nil {
			return "", "", err
		}
		files.Program("/killer", killer)
	}
	if err := publish(s.Context(), as, &files, v1.Config{Entrypoint: []string{"/operator"}, User: "65532:65532"}); err != nil {
		return "", "", err
	}
	if runtime.GOOS != "linux" {
		program, err = buildHere(s.Context(), o.dir, o.pkg, o.name)
	}
	return program, as, err
}

func (s site) install(o operator) error {
	program, as, err := s.publishOperator(o)
	if err != nil {
		return err
	}
	manifests, err := exec.CommandContext(s.Context(), program, append([]string{"manifests", "--image=" + as}, o.flags...)...).Output()
	if err != nil {
		return fmt.Errorf("%s manifests: %w", o.name, err)
	}
	if _, err := s.tryKubectl(string(manifests), "apply", o.namespace(), "--server-side", "--filename=-"); err != nil {
		return err
	}
	_, err = s.tryKubectl("", "rollout", "status", o.namespace(), "deployment/"+o.name+"-operator", "--timeout=3m")
	return err
}

// checkPermissions fails the test if the operator's derived RBAC has lacked anything.
func (s site) checkPermissions(o operator) { s.checkPermissionsOf(o, o.object().Name) }

func (s site) checkPermissionsOf(o operator, deployment string) {
	out, err := s.Cluster.Kubectl(context.Background(), "logs", o.namespace(), "deployment/"+deployment, "--all-pods", "--tail=-1").CombinedOutput()
	if err != nil {
		s.Errorf("read the log of %s: %v: %s", o.name, err, out)
	}
	for line := range strings.Lines(string(out)) {
		if harness.ContainsAll(line, "is forbidden: User", "system:serviceaccount:") {
			s.Errorf("%s lacks a permission: %s", o.name, line)
		}
	}
	s.showIfFailed(o.name + "-system")
}

var (
	controllers = operator{
		name: "formation-controllers", dir: root, pkg: "./cmd/formation-controllers",
		flags: []string{"--controllers=statefulset,persistentvolume,extendeddaemonset,collaset"},
	}
	controllersOnce sync.Once
	controllersErr  error
)

const localClass = `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: formation-local
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: formation-sdk.io/local-path
volumeBindingMode: WaitForFirstConsumer
`

// newControllersSite returns a site in a cluster where formation-controllers runs, and where claims get
// local-path volumes by default. All tests share that program, so it is left running.
func newControllersSite(t *testing.T) site {
	t.Helper()
	s := newSite(t)
	controllersOnce.Do(func() {
		controllersErr = fmt.Errorf("%s could not install %s", t.Name(), controllers.name) // if the test ends in here
		s.requireBuiltInsOff()
		s.apply(localClass)
		controllersErr = s.install(controllers)
	})
	expect.NoError(t, controllersErr)
	t.Cleanup(func() { s.checkPermissions(controllers) })
	return s
}

// requireBuiltInsOff keeps our controllers from fighting the built-in ones. By the time that the controller
// manager has seen a Deployment, it would have seen an older StatefulSet and an older volume too.
func (s site) requireBuiltInsOff() {
	s.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: %[1]s,
  accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /srv/probe}}}`, s.Namespace+"-probe")
	for _, kind := range []string{"StatefulSet", "Deployment"} {
		s.apply(`{apiVersion: apps/v1, kind: %s, metadata: {name: probe}, spec: {replicas: 0, selector: {matchLabels: {probe: %[1]s}},
  template: {metadata: {labels: {probe: %[1]s}}, spec: {containers: [{name: app, image: %q}]}}}}`, kind, appV1)
	}
	deployment, set := &appsv1.Deployment{ObjectMeta: harness.Named("probe")}, &appsv1.StatefulSet{ObjectMeta: harness.Named("probe")}
	s.kubectl("rollout", "status", "deployment/probe", "--timeout=3m")
	volume := harness.Get(s.Site, &corev1.PersistentVolume{ObjectMeta: harness.Named(s.Namespace + "-probe")})
	entries := slices.Concat(harness.Get(s.Site, set).ManagedFields, volume.ManagedFields)
	for _, probe := range []client.Object{harness.At(s.Site, deployment), harness.At(s.Site, set), volume} {
		expect.NoError(s, s.Delete(s.Context(), probe))
	}
	for _, entry := range entries {
		if entry.Manager == "kube-controller-manager" && entry.Subresource == "status" {
			s.Fatal("the cluster runs the built-in StatefulSet controller or volume binder: switch both off, as kind.yaml does")
		}
	}
}
