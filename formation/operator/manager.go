package operator

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// defaultRenewDeadline is controller-runtime's. Its default lease lasts five seconds longer.
const defaultRenewDeadline = 10 * time.Second

// NewManager is [manager.New] for a program with a main function of its own. It makes the
// manager that "run" uses: under leader election, a leader sends no write once its lease may
// have expired. A plain manager that has been frozen writes on beside its successor.
//
// That holds for every client that is made from the manager's configuration or HTTP client.
// They stop when the options' RenewDeadline has passed since the last renewal was sent, and go on
// if the lease is renewed before another replica has taken it. Otherwise Start returns an error.
// What a replica writes before it first leads is not held back.
//
// The manager's cache also lists again after a restore of etcd, unless the options set Cache.NewInformer.
func NewManager(config *rest.Config, options manager.Options) (manager.Manager, error) {
	if options.Cache.NewInformer == nil {
		options.Cache.NewInformer = newInformer
	}
	if config == nil || !options.LeaderElection {
		return manager.New(config, options)
	}
	renewDeadline := ptr.Deref(options.RenewDeadline, defaultRenewDeadline)
	fence := newFence(options.LeaderElectionResourceLockInterface, renewDeadline, time.Now)
	options.LeaderElectionResourceLockInterface = fence
	mgr, err := manager.New(fence.guard(config), options)
	if err != nil {
		return nil, err
	}
	if fence.Interface == nil {
		// The lease itself is renewed past the fence, on a connection of its own.
		if options.LeaderElectionConfig != nil {
			config = options.LeaderElectionConfig
		}
		fence.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(config), mgr, leaderelection.Options{
			LeaderElection:             true,
			LeaderElectionResourceLock: options.LeaderElectionResourceLock,
			LeaderElectionID:           options.LeaderElectionID,
			LeaderElectionNamespace:    options.LeaderElectionNamespace,
			LeaderLabels:               options.LeaderElectionLabels,
			RenewDeadline:              renewDeadline,
		})
	}
	if err := errors.Join(err, mgr.Add(manager.RunnableFunc(fence.awaitLoss))); err != nil {
		return nil, fmt.Errorf("set up leader election: %w", err)
	}
	return mgr, nil
}
