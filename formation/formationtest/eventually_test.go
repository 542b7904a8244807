package formationtest_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/formation-sdk/formation/formation/formationtest"
)

type failureRecorder struct {
	testing.TB
	failure string
}

func (r *failureRecorder) Fatalf(format string, args ...any) {
	r.failure = fmt.Sprintf(format, args...)
}

func TestEventuallyGivesUpWithTheLastError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder, next := &failureRecorder{TB: t}, errors.New("first")
		formationtest.Eventually(recorder, func() error {
			err := next
			next = errors.New("last")
			return err
		})
		if want := "still failing after 1m0s: last"; recorder.failure != want {
			t.Errorf("got %q, want %q", recorder.failure, want)
		}
	})
}
