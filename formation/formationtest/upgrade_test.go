package formationtest_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// A release differs from the first in what is set.
type release struct {
	image, file, command, webName, disk string
	replicas                            int32
	refuses                             bool
	accepted                            []string
	// want is a part of the failure, or "" if there is none.
	want string
}

func releases() map[string]release {
	return map[string]release{
		"same":     {},
		"replicas": {replicas: 5},
		"image":    {image: "2", want: `Deployment default/web: its pods would restart, as this changes: spec.template.metadata.labels["app.kubernetes.io/version"], spec.template.spec.containers[name=main].image`},
		"accepted": {image: "2", accepted: []string{"Deployment default/web"}},
		"needless": {accepted: []string{"Deployment default/web"}, want: `the upgrade does not disturb "Deployment default/web"`},
		"file":     {file: "2", want: "Deployment default/web: its pods would restart, as the content of ConfigMap default/files changes"},
		"job":      {command: "2", want: "Job default/migrate: it would run again"},
		"renamed":  {webName: "2", want: "Deployment default/web: it is no longer wanted"},
		"larger":   {disk: "9Gi"},
		"smaller":  {disk: "1Gi", want: "StatefulSet default/db: the owner would stall"},
		"refusing": {refuses: true, want: "Widget default/w: it would stall"},
	}
}

func (r release) definition() widgets {
	return widgets{
		Name: "released", Owns: []client.Object{&corev1.ConfigMap{}, &appsv1.Deployment{}, &batchv1.Job{}, &appsv1.StatefulSet{}, &corev1.PersistentVolumeClaim{}},
		Build: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
			if r.refuses {
				return nil, errors.New("spec.revision: it is now required")
			}
			files := builders.ConfigMap("files").WithData(map[string]string{"file": "a" + r.file})
			return formation.New(files,
				builders.Deployment("web"+r.webName).WithReplicas(&r.replicas).WithContainer(builders.Container("main", "app:1"+r.image).WithMount("/files", files)),
				builders.StatefulSet("db").WithGrowingClaims().WithContainer(builders.Container("main", "db:1").WithMount("/data", builders.ClaimTemplate("data", cmp.Or(r.disk, "2Gi")))),
				builders.Job("migrate").WithContainer(builders.Container("main", "app:1").WithCommand("migrate"+r.command))), nil
		},
	}
}

func observedUpgrade(t *testing.T) {
	options := formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}}
	if flag.Lookup("update").Value.String() == "true" {
		formationtest.Golden(t, "released", release{}.definition(), options)
	}
	for name, r := range releases() {
		t.Run(name, func(t *testing.T) { formationtest.CheckUpgrade(t, "released", r.definition(), options, r.accepted...) })
	}
}

func TestUpgradeCheckSaysWhatWouldRestartOrRunAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expect.NoError(t, os.MkdirAll(filepath.Join(dir, "released", "new"), 0o777))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "released", "new", "owner.yaml"), []byte("{apiVersion: test.formation-sdk.io/v1, kind: Widget, metadata: {name: w}}"), 0o666))
	out, _ := observe(t, dir, "Upgrade", "-update") // which must leave the release's files as Golden wrote them
	for name, r := range releases() {
		said := saidBy(out, "Upgrade/"+name)
		if passed := strings.Contains(out, "--- PASS: Upgrade/"+name+" "); passed != (r.want == "") || !strings.Contains(said, r.want) {
			t.Errorf("%s should say %q, and says:\n%s", name, r.want, said)
		}
	}
}
