package harness

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// loggerCheckVariable is set in the processes that [LeavesGlobalLoggerAlone] starts, to "set" or "use".
const loggerCheckVariable = "HARNESS_LOGGER_CHECK"

// LeavesGlobalLoggerAlone fails the test if run sets or uses controller-runtime's global logger.
// Setting it would shut out the user's own. Using it prints a stack trace in a program
// that has set none, once the program is 30 seconds old.
//
// The logger can be set only once, so the test runs again in a new process for each of the
// two checks. It must be a top-level test.
func LeavesGlobalLoggerAlone(t *testing.T, run func(*testing.T)) {
	t.Helper()
	spy := &spySink{}
	switch os.Getenv(loggerCheckVariable) {
	case "set":
		run(t)
		log.SetLogger(logr.New(spy))
		log.Log.Info("probe")
		if spy.lastUse.Load() == nil {
			t.Fatal("the global logger has been set, so a user's own is ignored")
		}
	case "use":
		log.SetLogger(logr.New(spy))
		spy.lastUse.Store(nil) // SetLogger has derived controller-runtime's own loggers from it
		run(t)
		if stack := spy.lastUse.Load(); stack != nil {
			t.Fatalf("the global logger has been used:\n%s", *stack)
		}
	default:
		for _, check := range []string{"set", "use"} {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), loggerCheckVariable+"="+check)
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
				t.Fatalf("in a process of its own: %v\n%s", err, out)
			}
		}
	}
}

// A spySink remembers the stack of its last use. A logger asks Enabled before each Info.
type spySink struct {
	log.NullLogSink
	lastUse atomic.Pointer[[]byte]
}

func (s *spySink) use() *spySink {
	s.lastUse.Store(new(debug.Stack()))
	return s
}

func (s *spySink) Enabled(level int) bool         { return s.use().NullLogSink.Enabled(level) }
func (s *spySink) Error(error, string, ...any)    { s.use() }
func (s *spySink) WithName(string) logr.LogSink   { return s.use() }
func (s *spySink) WithValues(...any) logr.LogSink { return s.use() }
