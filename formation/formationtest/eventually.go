package formationtest

import (
	"testing"
	"time"
)

// patience is how long the kit waits for what should take a moment. It is long
// because only a failing test spends it.
const patience = time.Minute

// Eventually calls check until it returns nil. After a minute it fails the test
// with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still failing after %s: %v", patience, err)
			return
		}
		time.Sleep(pause)
	}
}
