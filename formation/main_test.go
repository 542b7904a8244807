package formation_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

var cluster *formationtest.Cluster

func TestMain(m *testing.M) {
	// The tests mostly wait for the control plane, so more run at once than there are cores.
	utilruntime.Must(flag.Set("test.parallel", "6"))
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	var err error
	cluster, err = formationtest.Start(context.Background(), formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})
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
