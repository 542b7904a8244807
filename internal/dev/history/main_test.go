package history

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

var (
	firstSeed = flag.Uint64("history.seed", 1, "the seed of the first history")
	count     = flag.Uint64("history.count", uint64(2*len(scenes)), "how many histories to run")
	stepNames = flag.String("history.steps", "change,edit,undo,add,grow,fail,crash,restore", "the sorts of step that histories are made of")
	patience  = flag.Duration("history.patience", 15*time.Second, "for how long a wrong result must last to be a failure")
)

// cluster runs no pods. Of the controllers, histories need those that let a deletion finish.
var cluster = harness.Shared(formationtest.Options{
	AddToScheme: testapi.AddToScheme,
	CRDs:        []fs.FS{testapi.CRDs, os.DirFS("testdata")},
	Nodes:       1,
	DisableControllers: []string{
		"cronjob-controller", "daemonset-controller", "deployment-controller", "disruption-controller",
		"endpoints-controller", "endpointslice-controller", "endpointslice-mirroring-controller",
		"horizontal-pod-autoscaler-controller", "job-controller", "persistentvolume-binder-controller",
		"persistentvolume-expander-controller", "replicaset-controller", "resourcequota-controller",
		"root-ca-certificate-publisher-controller", "statefulset-controller",
	},
})

func TestMain(m *testing.M) { harness.Main(m) }

func TestHistoryDoesNotMatter(t *testing.T) {
	c := cluster(t)
	steps, err := stepsNamed(strings.Split(*stepNames, ","))
	if err != nil {
		t.Fatal(err)
	}
	config := c.ConfigFor(t, definitionFor(allKinds()))
	results := newTally()
	t.Cleanup(func() { fmt.Print(results) })

	for seed := *firstSeed; seed < *firstSeed+*count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, c, config, seed)
			result := failed("the history did not reach its end", "", "see the error above")
			defer func() {
				results.add(seed, result)
				story := fmt.Sprintf("make histories FIRST=%d COUNT=1 TESTFLAGS=-history.steps=%s\n%s\n%s", seed, *stepNames, strings.Join(h.story, "\n"), result)
				if len(result.problems) > 0 {
					t.Error(story)
				} else if testing.Verbose() {
					t.Log(story)
				}
			}()
			h.play(steps)
			result = h.conclude()
		})
	}
}
