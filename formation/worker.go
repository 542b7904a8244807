package formation

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation/internal/fault"
)

// turn keeps an owner to one pass at a time. The queue does that only while a pass has its worker.
type turn struct {
	mu           sync.Mutex
	taken, asked bool
}

// take reports whether the turn was free. If it was not, give says so.
func (t *turn) take() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	free := !t.taken
	t.taken, t.asked = true, !free
	return free
}

// give frees the turn, and reports whether someone has asked for it meanwhile.
func (t *turn) give() (asked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.taken = false
	return t.asked
}

// reconcile never asks for a retry: the engine's own timers back off for each member.
func (e *engine) reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	e.watches.Monitor.AwaitLists(ctx)
	owner := e.watches.Caches.Owners.Peek(req.NamespacedName)
	if owner == nil {
		return reconcile.Result{}, nil
	}
	m := e.remember(owner)
	if !m.turn.take() {
		return reconcile.Result{}, nil
	}
	if left := m.spacing.Left(owner.GetGeneration(), e.hub.Clock.Now()); left > 0 {
		m.turn.give()
		return reconcile.Result{RequeueAfter: left}, nil
	}
	if err := e.serve(ctx, owner, m); err != nil && ctx.Err() == nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	return reconcile.Result{}, nil
}

// longestTurn is how long a pass may keep its worker. It bounds the author's functions that are
// called too often to have a deadline each, such as a Set's.
const longestTurn = 5 * time.Second

// serve runs a pass, and gives the owner's turn back at its end. It returns before that if the
// pass is waiting for an author's code, so that the worker can serve other owners.
func (e *engine) serve(ctx context.Context, owner client.Object, m *memory) error {
	// The worker's context may end when serve returns.
	passCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	result, released := make(chan error), make(chan struct{})
	req := request{build: e.def.build, keepsBuild: true, releaseWorker: sync.OnceFunc(func() { close(released) })}
	go func() {
		var err error
		defer func() { // also if a function of the author's ends the goroutine
			if m.turn.give() {
				e.hub.Wake(m.wake.Key)
			}
			select {
			case result <- err:
			case <-released:
				if err != nil && passCtx.Err() == nil {
					log.FromContext(ctx).Error(err, "Reconciler error")
				}
			}
			cancel()
		}()
		err = fault.Guard(func() error {
			_, err := e.run(passCtx, owner, m, req)
			return err
		})
	}()
	overdue := time.NewTimer(min(e.callTimeout, longestTurn))
	defer overdue.Stop()
	for workerEnded := ctx.Done(); ; {
		select {
		case <-overdue.C:
			log.FromContext(ctx).Info("The pass takes long, and goes on without a worker")
			req.releaseWorker()
		case err := <-result:
			return err
		case <-workerEnded:
			cancel()
			workerEnded = nil
		case <-released:
			stop := context.AfterFunc(e.running.Load().ctx, cancel)
			context.AfterFunc(passCtx, func() { stop() })
			return nil
		}
	}
}
