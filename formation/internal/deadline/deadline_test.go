package deadline

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// scene is an owner and its passes, in the time of a synctest bubble.
type scene struct {
	wake.Tracker
	memory  Memory
	workers Workers
	owner   atomic.Pointer[corev1.ConfigMap]
}

var errAbandoned = errors.New("abandoned")

func newScene() *scene {
	s := &scene{}
	s.change("1")
	return s
}

func (s *scene) change(version string) {
	s.owner.Store(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}})
	s.memory.OwnerChanged()
}

func (s *scene) Latest() client.Object  { return s.owner.Load() }
func (*scene) Abandon() error           { return errAbandoned }
func (*scene) Abandoned() bool          { return false }
func (*scene) RetryIn(time.Duration)    {}
func (*scene) Reached(t time.Time) bool { return !t.After(time.Now()) }

// pass makes one call, and returns for how long it had a worker.
func (s *scene) pass(ctx context.Context, function func(context.Context)) (held time.Duration, err error) {
	began, held := time.Now(), time.Duration(-1)
	c := &Caller{Limit: Default, Owner: s, Memory: &s.memory, Workers: &s.workers, Wake: s, Clock: clock.RealClock{}, Returned: func() {}}
	c.Release = func() {
		if held < 0 {
			held = time.Since(began)
		}
	}
	defer c.End()
	_, err = Call(ctx, c, Site{}, func(ctx context.Context) (bool, error) {
		function(ctx)
		return true, nil
	})
	synctest.Wait()
	return held, err
}

func hang(ctx context.Context) { <-ctx.Done() }

func TestOwnerThatHangsAgainTakesNoWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene()
		for _, want := range []time.Duration{longestPatience, 0, 0} {
			held, err := s.pass(t.Context(), hang)
			expect.Equal(t, "the worker's time", held, want)
			expect.Equal(t, "timed out", errors.As(err, &fault.Timeout{}), true)
			<-time.After(time.Minute)
		}
		_, err := s.pass(t.Context(), func(context.Context) {})
		expect.NoError(t, err)
		expect.Equal(t, "sites remembered", len(s.memory.sites), 0)
	})
}

func TestCodeThatNeverReturnsLeaksFewGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene()
		var calls atomic.Int32
		for range 24 * 60 {
			_, _ = s.pass(t.Context(), func(context.Context) {
				calls.Add(1)
				<-t.Context().Done()
			})
			<-time.After(time.Minute)
		}
		expect.Equal(t, "calls in a day", calls.Load(), 9)
		s.change("2")
		_, err := s.pass(t.Context(), func(context.Context) {})
		expect.NoError(t, err)
	})
}

func TestAnyChangeCancelsACallForAnOwnerWithoutAGeneration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newScene(), time.Now()
		time.AfterFunc(5*time.Second, func() { s.change("2") })
		_, err := s.pass(t.Context(), hang)
		expect.Equal(t, "abandoned", errors.Is(err, errAbandoned), true)
		expect.Equal(t, "the wait", time.Since(began), 5*time.Second)
	})
}

func TestCodeThatEndsItsGoroutineHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := newScene().pass(t.Context(), func(context.Context) { runtime.Goexit() })
		expect.Equal(t, "failed", errors.Is(err, errGoexit), true)
	})
}
