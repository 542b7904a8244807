package deadline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/formation-sdk/formation/formation/internal/fault"
)

// How many calls may be overdue. The first limit keeps one tenant from using up the second.
const maxOverdueInNamespace, maxOverdue = 16, 512

// Overdue counts the calls that have outlasted their request. Nothing can end such a call, so
// only beginning no more of them bounds their memory. The zero value is ready.
type Overdue struct {
	mu          sync.Mutex
	all         int
	inNamespace map[string]int
}

// Count counts a call from the end of its context until returned is called.
func (o *Overdue) Count(ctx context.Context, namespace string) (returned func()) {
	stop := context.AfterFunc(ctx, func() { o.add(namespace, 1) })
	return func() {
		if !stop() {
			o.add(namespace, -1)
		}
	}
}

func (o *Overdue) add(namespace string, n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.inNamespace == nil {
		o.inNamespace = map[string]int{}
	}
	o.all += n
	if o.inNamespace[namespace] += n; o.inNamespace[namespace] == 0 {
		delete(o.inNamespace, namespace)
	}
}

func (o *Overdue) isFull(namespace string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.all >= maxOverdue || o.inNamespace[namespace] >= maxOverdueInNamespace
}

// Within is [Call] for a webhook's request, which has no pass.
func Within[T any](ctx context.Context, limit time.Duration, overdue *Overdue, namespace string, function func(context.Context) (T, error)) (T, error) {
	var none, result T
	if overdue.isFull(namespace) {
		return none, errors.New("it was not called, as too many earlier calls have not returned")
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done, failure := make(chan struct{}), errGoexit
	go func() {
		defer close(done)
		defer overdue.Count(ctx, namespace)()
		result, failure = fault.Try(func() (T, error) { return function(ctx) })
	}()
	select {
	case <-done:
		return result, failure
	case <-ctx.Done():
		return none, fmt.Errorf("it did not return within %s", limit)
	}
}
