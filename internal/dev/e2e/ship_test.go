package e2e

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

var allSources = flag.Bool("e2e.sources", false, "also scaffold with the last commit of the SDK, from a git URL and from the archive; each compiles it anew")

func (s site) helm(namespace string) harness.HelmClient {
	return harness.Helm(s.T, expect.Program(s.T, "helm"), kubeconfig, namespace)
}

// ship scaffolds an operator in an empty folder, and installs it from its own image and chart. It returns the sample's resource and name.
func (s site) ship(command, name string, flags ...string) (resource, sample string) {
	s.Helper()
	project, image := filepath.Join(built, name), "formation.test/"+name+":0.1.0-"+s.Namespace[len(s.Namespace)-5:]
	expect.NoError(s, os.RemoveAll(project))
	s.run(".", nil, command, append([]string{"init", project, "--module=example.com/" + name, "--group=" + name + ".example.com", "--kind=Guestbook"}, flags...)...)
	s.run(project, []string{"MAKEFLAGS=", "GOFLAGS=-buildvcs=false"}, "make", "image", "chart", "IMAGE="+image)
	archive := filepath.Join(project, "bin", "image.tar")
	img, err := tarball.ImageFromPath(archive, nil)
	expect.NoError(s, err)
	expect.NoError(s, publishImage(s.Context(), image, img))
	info, err := os.Stat(archive)
	expect.NoError(s, err)
	s.Logf("the image has %.1f MB", float64(info.Size())/1e6)

	o := operator{name: name}
	s.helm(o.object().Namespace).Run("upgrade", "--install", name, filepath.Join(project, "chart"), "--create-namespace", "--wait")
	s.stopAtTheEnd(o)
	resource, sample = "guestbooks."+name+".example.com", "guestbook-sample"
	s.kubectl("apply", "--filename", filepath.Join(project, "config", "samples"))
	s.awaitReady(resource, sample)
	return resource, sample
}

func TestScaffoldLosesNoRequestAndSaysWhyAPodCannotStart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	command, err := buildHere(t.Context(), root, "./cmd/formation", "formation")
	expect.NoError(t, err)
	guestbooks, sample := s.ship(command, "guestbook", "--sdk="+root)
	s.expectNoLostRequest(sample, "<h1>Hello</h1>", "Goodbye", func() { s.changePage(guestbooks, sample, `{"spec": {"page": "Goodbye"}}`) })

	s.kubectl("patch", guestbooks, sample, "--type=merge", `--patch={"spec": {"image": "`+busybox+`"}}`)
	s.awaitCondition(guestbooks, sample, metav1.ConditionFalse, "runAsNonRoot")
}

func TestScaffoldShipsWhereverTheSDKCameFrom(t *testing.T) {
	if !*allSources {
		t.Skip("it takes minutes to compile: pass -e2e.sources")
	}
	repository, err := filepath.Abs(root)
	expect.NoError(t, err)
	for name, script := range map[string]string{
		"git":     `git clone --quiet "$URL" formation`,
		"archive": `git clone --quiet "$URL" maintainer && make -C maintainer dist && tar xzf maintainer/dist/formation.tar.gz`,
	} {
		t.Run(name, func(t *testing.T) {
			s, home := newSite(t), t.TempDir()
			s.run(home, []string{"URL=file://" + repository, "GOBIN=" + home + "/bin", "MAKEFLAGS=", "CGO_ENABLED=0"}, "sh", "-ec", script+" && make -C formation install")
			_, sample := s.ship(filepath.Join(home, "bin", "formation"), "from-"+name)
			s.awaitOutput(s.startShell(), "timeout 5 wget -qO- http://"+sample+":8080", "<h1>Hello</h1>")
		})
	}
}

func TestAHelmReleaseIsTakenOverAndUninstalledWithNoRestart(t *testing.T) {
	t.Parallel()
	s := newControllersSite(t)
	helm, release := s.helm(s.Namespace), []string{"shop", root + "/internal/dev/testdata/store", "--set=image=" + appV1}
	helm.Run(append([]string{"install"}, release...)...)
	s.kubectl("rollout", "status", "statefulset/shop", "--timeout=3m")
	pods := func() []string {
		return strings.Fields(s.kubectl("get", "pods", "--selector=app.kubernetes.io/instance=shop",
			"--output=jsonpath={range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp}/{.status.containerStatuses[0].restartCount} {end}"))
	}
	readyEndpoints := func(slice *discoveryv1.EndpointSlice) int {
		return len(slices.DeleteFunc(slices.Clone(slice.Endpoints), func(e discoveryv1.Endpoint) bool { return !*e.Conditions.Ready }))
	}
	s.await(func() error {
		return harness.Differ("ready endpoints", s.kubectl("get", "endpointslices", "--output=jsonpath={.items[*].endpoints[*].conditions.ready}"), "true true")
	})
	before, endpoints := pods(), harness.Record(s.Site, &discoveryv1.EndpointSliceList{})

	files := fstest.MapFS{"shop.yaml": {Data: []byte(helm.Run(append([]string{"template"}, release...)...))}}
	definition := formation.Definition[*testapi.Widget]{
		Name: "takeover", Owns: []client.Object{&corev1.Secret{}, &corev1.Service{}, &appsv1.StatefulSet{}},
		Build: func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
			m := builders.FromYAML(files).WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned}).Without("ConfigMap", "shop-left")
			if w.Spec.Revision > 0 {
				m.Replace("Secret", "shop", builders.Secret("shop").WithData(map[string]string{"PASSWORD": "second password"}))
			}
			return m.AddTo(formation.New())
		},
	}
	widgets := formationtest.Connect(t, kubeconfig, formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})
	widgets.Run(t, widgets.ConfigFor(t, definition), definition, formation.Options{Namespace: s.Namespace})
	owner := &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "shop"}}
	expect.NoError(t, widgets.Client().Create(t.Context(), owner))
	widgets.AwaitCondition(t, owner, "Ready")

	helm.Run("uninstall", "shop", "--wait")
	expect.Equal(t, "what is left", s.kubectl("get", "configmap/shop-left", "secret/shop", "service/shop", "statefulset/shop", "--ignore-not-found", "--output=name"),
		"secret/shop\nservice/shop\nstatefulset.apps/shop")
	s.awaitOutput(s.startShell(), "timeout 5 wget -qO- http://shop:8080", "1")
	expect.Equal(t, "the pods", pods(), before)
	for _, change := range endpoints.All() {
		expect.Equal(t, "the Service has both its endpoints", !change.Gone && readyEndpoints(change.Object.(*discoveryv1.EndpointSlice)) == 2, true)
	}

	expect.NoError(t, widgets.Client().Patch(t.Context(), owner, harness.MergePatch(`{"spec":{"revision":1}}`)))
	s.await(func() error {
		after := pods()
		isOld := func(pod string) bool {
			return slices.ContainsFunc(before, func(old string) bool { return old[:36] == pod[:36] })
		}
		if len(after) != 2 || slices.ContainsFunc(after, isOld) {
			return fmt.Errorf("the pods are %v, and were %v", after, before)
		}
		return nil
	})
	widgets.AwaitCondition(t, owner, "Ready")
}
