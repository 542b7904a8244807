// Demo runs the webapp operator on the local cluster, and shows what it does.
// It exits 0 only if the API server confirms every outcome.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/examples/webapp/controller"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/operator"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	d := &demo{out: out}
	d.say("Starting a real control plane. Only the kubelet is simulated.")
	d.cluster, err = formationtest.Start(ctx, formationtest.Options{AddToScheme: v1alpha1.AddToScheme, CRDs: []fs.FS{v1alpha1.CRDs}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Stop()) }()
	d.client = d.cluster.Client()
	d.cluster.Kubelet().Script(slowEnoughToWatch)

	// The play ends with the operator, and the operator with the play.
	ctx, cancel := context.WithCancelCause(ctx)
	command := operator.Operator{Name: "webapp", AddToScheme: v1alpha1.AddToScheme, Controllers: []formation.Controller{controller.Definition}}.Command()
	command.SetArgs([]string{"run", "--kubeconfig", d.cluster.Kubeconfig(), "--zap-log-level=error"})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		cancel(errors.Join(errors.New("the operator has stopped"), command.ExecuteContext(ctx)))
	}()
	defer func() {
		cancel(nil)
		<-stopped
	}()

	for _, scene := range []func(context.Context) error{d.create, d.changeImage, d.tamper, d.dropWorker} {
		ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it took over two minutes"))
		err := scene(ctx)
		cancel()
		if err != nil {
			return err
		}
	}
	d.say("\nAll of it happened. Stopping the cluster.")
	return nil
}
