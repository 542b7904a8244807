// Package expect ends a test whose expectation is not met. It links nothing of Kubernetes,
// so any test can use it. Tests on a cluster add package harness.
package expect

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// T is a test, a benchmark, or one case of a property test.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// NoError ends the test on an error.
func NoError(t T, err error) {
	if err != nil {
		t.Helper() // only now, as benchmarks call this in their loops
		t.Fatalf("%v", err)
	}
}

// Equal ends the test on a difference. Nil and empty are the same.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// FullRun skips the test under go test -short. The reason says what makes it slow.
// A test that gets its cluster from formationtest.Shared or package harness need not call it.
func FullRun(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped under -short: " + reason)
	}
}
