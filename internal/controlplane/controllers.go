package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/assets"
)

// StartControllers starts kube-controller-manager, without the named
// controllers, and kube-scheduler. Their health ports are off, so it waits
// until it has seen each at work.
func (p *Plane) StartControllers(ctx context.Context, disabled []string) error {
	controllersWork, err := p.controllersProbe(disabled)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(p.config, p.http)
	if err != nil {
		return err
	}
	controllers, scheduler, err := p.launchClients(disabled)
	if err != nil {
		return err
	}
	if err := awaitScheduler(ctx, scheduler, core); err != nil {
		return err
	}
	return controllers.await(ctx, controllersWork)
}

// launchClients starts whichever of the two is not running.
func (p *Plane) launchClients(disabled []string) (controllers, scheduler *process, err error) {
	p.mu.Lock()
	p.clientsStarted, p.disabled = true, slices.Clone(disabled)
	p.mu.Unlock()
	if controllers, err = p.launch(&p.controllers, assets.ControllerManager, controllerManagerFlags(disabled)); err == nil {
		scheduler, err = p.launch(&p.scheduler, assets.Scheduler, clientFlags(kubeconfigFile))
	}
	return controllers, scheduler, err
}

func (p *Plane) resumeClients() (err error) {
	p.mu.Lock()
	started, disabled := p.clientsStarted, p.disabled
	p.mu.Unlock()
	if started {
		_, _, err = p.launchClients(disabled)
	}
	return err
}

// RestartControllers replaces kube-controller-manager by one without the named controllers.
func (p *Plane) RestartControllers(ctx context.Context, disabled []string) error {
	controllersWork, err := p.controllersProbe(disabled)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(p.config, p.http)
	if err != nil {
		return err
	}
	p.mu.Lock()
	err = p.controllers.stop()
	p.controllers = nil
	p.mu.Unlock()
	// What the probe looks for must be the new one's work.
	err = errors.Join(err,
		client.IgnoreNotFound(core.ServiceAccounts(metav1.NamespacePublic).Delete(ctx, "default", metav1.DeleteOptions{})),
		client.IgnoreNotFound(core.ConfigMaps(metav1.NamespacePublic).Delete(ctx, "kube-root-ca.crt", metav1.DeleteOptions{})))
	if err != nil {
		return err
	}
	controllers, _, err := p.launchClients(disabled)
	if err != nil {
		return err
	}
	return controllers.await(ctx, controllersWork)
}

// controllersProbe returns a check for an object that a controller makes unasked.
func (p *Plane) controllersProbe(disabled []string) (func(context.Context) error, error) {
	namespace := p.config.Host + "/api/v1/namespaces/" + metav1.NamespacePublic
	// Each controller has an older name too.
	switch {
	case !slices.Contains(disabled, "serviceaccount-controller") && !slices.Contains(disabled, "serviceaccount"):
		return p.answers(namespace + "/serviceaccounts/default"), nil
	case !slices.Contains(disabled, "root-ca-certificate-publisher-controller") && !slices.Contains(disabled, "root-ca-cert-publisher"):
		return p.answers(namespace + "/configmaps/kube-root-ca.crt"), nil
	}
	return nil, errors.New("serviceaccount-controller and root-ca-certificate-publisher-controller are both disabled: " +
		"keep one, as its work shows that kube-controller-manager is up")
}

// awaitScheduler waits for the scheduler's verdict on a pod that fits no node.
func awaitScheduler(ctx context.Context, scheduler *process, core corev1client.CoreV1Interface) error {
	// Admission wants the pod's account, and its controller may be slow or off.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	_, err := core.ServiceAccounts(metav1.NamespaceSystem).Create(ctx, account, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("probe the scheduler: %w", err)
	}
	pods := core.Pods(metav1.NamespaceSystem)
	probe, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "scheduler-probe"},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{"formation/no-such-node": "true"},
			Containers:   []corev1.Container{{Name: "probe", Image: "probe"}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("probe the scheduler: %w", err)
	}
	return scheduler.await(ctx, func(ctx context.Context) error {
		pod, err := pods.Get(ctx, probe.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if len(pod.Status.Conditions) == 0 {
			return errors.New("it has not looked at a pending pod")
		}
		return pods.Delete(ctx, probe.Name, metav1.DeleteOptions{})
	})
}
