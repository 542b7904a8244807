package soak

import (
	"bytes"
	"context"
	"os"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/formation-sdk/formation/formation/operator"
)

// A replica is one life of "run --leader-elect". It is in this process, where the census can see
// it, unless it is to get a signal.
type replica struct {
	*link
	census census
	stop   context.CancelFunc // as SIGTERM does
	ended  chan struct{}

	process *os.Process // nil if it is in this one
	frozen  atomic.Bool
	elected atomic.Bool // it has logged that it leads
}

// supervise keeps a replica running, as a kubelet would. One ends by itself if it loses its
// lease, or starts while the API server is failing.
func (d *deployment) supervise(ctx context.Context, slot int, kubeconfig string) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := d.live(ctx, slot, kubeconfig); err != nil {
			d.violate("start a replica of %s: %v", d.name, err)
		}
	}, 500*time.Millisecond)
}

func (d *deployment) live(ctx context.Context, slot int, kubeconfig string) error {
	asProcess := d.wantsProcess.Load()
	if asProcess && slot > 0 {
		return nil
	}
	l, err := newLink(d)
	if err != nil {
		return err
	}
	r := &replica{link: l, ended: make(chan struct{})}
	ctx, r.stop = context.WithCancel(ctx)
	defer func() {
		r.stop()
		r.cut()
		d.replicas[slot].Store(nil)
		close(r.ended)
	}()
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{d.name: {Server: l.url}},
		Contexts:       map[string]*clientcmdapi.Context{d.name: {Cluster: d.name, Namespace: d.name}},
		CurrentContext: d.name,
	}, kubeconfig)
	if err != nil {
		return err
	}
	args := []string{"run", "--leader-elect", "--kubeconfig", kubeconfig, "--zap-stacktrace-level=panic", "--controllers", d.name}
	if asProcess {
		code, err := r.runProcess(ctx, slot, args)
		d.note("%s: a replica's process has ended with %d", d.name, code)
		if ctx.Err() != nil {
			return nil // the test ended before it could start
		}
		return err
	}
	root := d.program(d.programName(), &r.census).Command()
	root.SetArgs(args)
	root.SetErr(r)
	d.replicas[slot].Store(r)
	d.note("%s: a replica has ended with %d", d.name, operator.Execute(ctx, root))
	return nil
}

// Write takes the replica's log. The engine survives a panic, which is still a fault.
func (r *replica) Write(line []byte) (int, error) {
	r.note("%s: %s", r.name, bytes.TrimSpace(line))
	if bytes.Contains(line, []byte("panic")) || bytes.Contains(line, []byte("DATA RACE")) {
		r.violate("%s: %s", r.name, line)
	}
	if bytes.Contains(line, []byte("Successfully acquired lease")) {
		r.elected.Store(true)
	}
	return len(line), nil
}

// kill is SIGKILL as the API server sees it: the replica does not even release its lease.
func (r *replica) kill() {
	r.cut()
	r.stop()
	<-r.ended
}

// expireLease saves the standby the 15 seconds that it would wait for a dead leader.
func (r *replica) expireLease() {
	r.insist(func() error {
		lease, holder, err := r.lease(r.Context())
		if err != nil || !r.holds(holder) {
			return err
		}
		lease.Spec.HolderIdentity = nil
		return r.Update(r.Context(), lease)
	})
}
