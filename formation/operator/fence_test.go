package operator

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// memoryLock is a lease whose holder is "-" while it does not exist.
type memoryLock struct {
	resourcelock.Interface
	holder string
	onSend func() error
}

func (*memoryLock) Identity() string { return "us" }
func (*memoryLock) Describe() string { return "shop/lease" }

func (l *memoryLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if l.holder == "-" {
		return nil, nil, apierrors.NewNotFound(schema.GroupResource{}, "lease")
	}
	return &resourcelock.LeaderElectionRecord{HolderIdentity: l.holder}, nil, nil
}

func (l *memoryLock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	if l.onSend != nil {
		if err := l.onSend(); err != nil {
			return err
		}
	}
	l.holder = record.HolderIdentity
	return nil
}

func TestReplicaMayWriteOnlyWhileNoOtherCanHaveLed(t *testing.T) {
	for _, c := range []struct {
		steps    string
		mayWrite bool
		holder   string
	}{
		{"taken 6s 6s", true, "other"}, // it has never led
		{"renew 6s", true, "us"},
		{"renew 6s 6s", false, "us"},
		{"renew 6s renew 6s", true, "us"},
		{"renew 6s 6s renew", true, "us"},
		{"slow renew 6s", false, "us"},
		{"renew 6s failing renew 6s", false, "us"},
		{"renew taken", false, "other"},
		{"renew 6s 6s freed renew", false, ""},
		{"renew deleted renew", true, "us"},
		{"renew 6s 6s deleted renew", false, "-"},
		{"renew release", false, ""},
		{"renew failing release", false, "us"},
		{"renew 6s 6s taken release", false, "other"},
	} {
		clock, lock := clocktesting.NewFakeClock(time.Now()), &memoryLock{}
		f := newFence(lock, 10*time.Second, clock.Now)
		for step := range strings.FieldsSeq(c.steps) {
			switch step {
			case "6s":
				clock.Step(6 * time.Second)
			case "slow":
				lock.onSend = func() error { clock.Step(6 * time.Second); return nil }
			case "failing":
				lock.onSend = func() error { return errors.New("no answer") }
			case "renew":
				_ = f.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"})
			case "release":
				_ = f.Update(t.Context(), resourcelock.LeaderElectionRecord{})
			default:
				lock.holder = map[string]string{"taken": "other", "freed": "", "deleted": "-"}[step]
				_, _, _ = f.Get(t.Context())
			}
		}
		expect.Equal(t, c.steps, []any{f.check() == nil, lock.holder}, []any{c.mayWrite, c.holder})
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestWriteThatWasUnderWayAtAFreezeIsNotSentAfterIt(t *testing.T) {
	var arrived atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
	defer server.Close()
	clock, freeze := clocktesting.NewFakeClock(time.Now()), time.Duration(0)
	f := newFence(&memoryLock{}, 10*time.Second, clock.Now)
	config := &rest.Config{Host: server.URL, WrapTransport: func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(req *http.Request) (*http.Response, error) {
			clock.Step(freeze)
			return next.RoundTrip(req)
		})
	}}
	client, err := rest.HTTPClientFor(f.guard(config))
	expect.NoError(t, err)
	for _, freeze = range []time.Duration{0, time.Minute, 0} {
		expect.NoError(t, f.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"}))
		response, err := client.Post(server.URL, "text/plain", strings.NewReader("a write"))
		if err == nil {
			expect.NoError(t, response.Body.Close())
		}
		expect.Equal(t, "sent after a freeze of "+freeze.String(), err == nil, freeze == 0)
	}
	expect.Equal(t, "writes that arrived", arrived.Load(), 2)
}
