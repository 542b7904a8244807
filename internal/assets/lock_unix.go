//go:build unix

package assets

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// lock takes an exclusive lock on the file, which the kernel frees if the
// process dies. It calls waiting once if someone else has it.
func lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	waiting = sync.OnceFunc(waiting)
	// A blocking flock could not be cancelled.
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			waiting()
			return false, nil
		}
		return true, err
	})
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
