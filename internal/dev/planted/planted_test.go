package planted_test

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/planted"
)

var measures = flag.Bool("planted.measure", false, "explore every planted bug on a cluster, which takes minutes")

// bugVariable names the bug that a child process explores.
const bugVariable = "PLANTED_BUG"

// With a bug TestOneBug is meant to fail, and so TestMeasure runs it in a process of its own.
// With none it explores the correct copy, since a finding there would count for every bug.
func TestOneBug(t *testing.T) {
	i := slices.IndexFunc(planted.All(), func(bug planted.Bug) bool { return bug.Name == os.Getenv(bugVariable) })
	controller := planted.Correct()
	if i >= 0 {
		controller = planted.All()[i].Controller
	} else if !*measures {
		t.Skip("it needs -planted.measure")
	}
	options := formationtest.Options{AddToScheme: v1alpha1.AddToScheme, CRDs: []fs.FS{v1alpha1.CRDs}}
	formationtest.Explore(t, formationtest.Exploration{
		Controller: controller, Options: options, Cluster: formationtest.Shared(options), Sample: formationtest.ReadFile(t, "../../../examples/webapp/shop.yaml"),
	})
}

func TestMeasure(t *testing.T) {
	if !*measures {
		t.Skip("it needs -planted.measure")
	}
	self, err := os.Executable()
	expect.NoError(t, err)
	for _, bug := range planted.All() {
		t.Run(bug.Name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), self, "-test.run=^TestOneBug$", "-formation.seed="+flag.Lookup("formation.seed").Value.String())
			cmd.Env = append(os.Environ(), bugVariable+"="+bug.Name)
			began := time.Now()
			output, _ := cmd.CombinedOutput() // its exit code is looked at
			output = regexp.MustCompile(`.*: (found, and being shrunk|These fields).*`).ReplaceAll(output, nil)
			finding := regexp.MustCompile(`explore\w*\.go:\d+: (.*)(?s:.*?)To repeat it`).FindSubmatch(output)
			if cmd.ProcessState.ExitCode() != 1 || finding == nil {
				t.Fatalf("not found in %s: %s\n%s", time.Since(began), bug.Fault, output)
			}
			t.Logf("found in %s: %s", time.Since(began).Round(time.Second), finding[1])
		})
	}
}
