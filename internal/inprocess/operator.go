// Package inprocess runs an operator inside a test's own process, and keeps its log.
package inprocess

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// An Operator runs one manager at a time. All its managers write to one log.
type Operator struct {
	// Verbosity is the highest log level that new managers keep.
	Verbosity int

	t      testing.TB
	name   string
	scheme *runtime.Scheme
	stop   func()

	mu  sync.Mutex // guards log
	log strings.Builder
}

// routineLines are logged by every manager as it starts and stops, and would bury the rest.
var routineLines = regexp.MustCompile(`(?m)^"level"=0 "msg"="(Starting (EventSource|Controller|workers)|Stopping and waiting|Shutdown signal|All workers finished|Wait completed).*\n`)

// NewOperator returns an operator that is not running yet. When the test ends, the
// operator is stopped, and if the test has failed, its log is shown under the name.
func NewOperator(t testing.TB, name string, scheme *runtime.Scheme) *Operator {
	o := &Operator{t: t, name: name, scheme: scheme, stop: func() {}}
	t.Cleanup(func() {
		o.Stop()
		if !t.Failed() {
			return
		}
		if lines := routineLines.ReplaceAllString(o.Log(), ""); lines != "" {
			t.Logf("the log of %s:\n%s", name, lines)
		}
	})
	return o
}

// discardGlobalLog has no effect if the test has set a logger. Parts of a manager use the global
// logger whatever its options say, and controller-runtime prints a stack trace if there is none.
// Two calls of SetLogger at once would race.
var discardGlobalLog = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// NewManager returns a manager that writes to the operator's log, and does not start it.
func (o *Operator) NewManager(restConfig *rest.Config) manager.Manager {
	o.t.Helper()
	discardGlobalLog()
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme:     o.scheme,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Logger: funcr.New(func(_, line string) {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.log.WriteString(line + "\n")
		}, funcr.Options{Verbosity: o.Verbosity}),
	})
	if err != nil {
		o.t.Fatal(err)
	}
	return mgr
}

// Start stops the running manager, if any, and starts a new one, to which setUp adds the controllers.
func (o *Operator) Start(restConfig *rest.Config, setUp func(manager.Manager) error) {
	o.t.Helper()
	o.Stop()
	mgr := o.NewManager(restConfig)
	if err := setUp(mgr); err != nil {
		o.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	o.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			o.t.Errorf("%s: %v", o.name, err)
		}
	})
}

// Stop returns once the running manager, if any, has ended. It fails the test if the manager had an error.
func (o *Operator) Stop() { o.stop() }

// Log returns what the managers have logged so far.
func (o *Operator) Log() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.String()
}
