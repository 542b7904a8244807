// Package twin is the harness of the controllers' tests. A [World] does the same in our
// cluster and in the built-in controller's, in lock step, and [Await] requires them to
// agree. A controller with no built-in twin has a world of one [Site].
package twin

import (
	"flag"
	"testing"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
)

// Main is a package's TestMain.
func Main(m *testing.M) {
	// The tests mostly wait for the control planes, so more run at once than there are cores.
	utilruntime.Must(flag.Set("test.parallel", "6"))
	klog.SetLogger(klog.Logger{})
	m.Run()
}
