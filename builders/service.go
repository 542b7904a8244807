package builders

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
	"github.com/formation-sdk/formation/internal/kinds"
)

// ServiceBuilder builds a Service.
type ServiceBuilder struct {
	object[ServiceBuilder, corev1.Service]
	workload Workload // nil unless it is derived
}

// Service starts a Service for pods that no builder makes. For a builder's pods,
// call its Service method, which derives the selector and the ports.
func Service(name string) *ServiceBuilder {
	b := &ServiceBuilder{}
	b.init(b, kinds.Service, name)
	return b
}

func serviceFor(workload Workload, name string) *ServiceBuilder {
	b := Service(name)
	b.parent, b.workload = workload, workload
	return b
}

// WithPort adds a Service port with this name and number, which targets the container port
// of the same name.
//
// A derived Service serves all of its workload's ports by default. Once WithPort is
// called, it serves only the ports so named, each with the container port's protocol. A
// name that the workload lacks is a mistake. The ports of any other Service are TCP.
func (b *ServiceBuilder) WithPort(name string, port int32) *ServiceBuilder {
	return b.set(func(s *corev1.Service) {
		s.Spec.Ports = layer.Union(s.Spec.Ports, []corev1.ServicePort{
			{Name: name, Port: port, TargetPort: intstr.FromString(name), Protocol: corev1.ProtocolTCP},
		})
	})
}

// WithSelector adds labels that a pod must have to receive traffic. A derived Service
// keeps its workload's selector too, and contradicting that selector is a mistake.
func (b *ServiceBuilder) WithSelector(labels map[string]string) *ServiceBuilder {
	labels = layer.Map(nil, labels)
	return b.set(func(s *corev1.Service) { s.Spec.Selector = layer.Map(s.Spec.Selector, labels) })
}

// WithType says how the Service is exposed. The default is ClusterIP.
func (b *ServiceBuilder) WithType(serviceType corev1.ServiceType) *ServiceBuilder {
	return b.set(func(s *corev1.Service) { s.Spec.Type = serviceType })
}

// WithUnreadyPeers publishes the addresses of pods that are not ready. A headless Service needs it
// if the members must find each other in order to become ready.
func (b *ServiceBuilder) WithUnreadyPeers() *ServiceBuilder {
	return b.set(func(s *corev1.Service) { s.Spec.PublishNotReadyAddresses = true })
}

func (b *ServiceBuilder) assemble(p check.Problems) client.Object {
	s := b.begin(p)
	if b.workload != nil {
		d := inherit(p, &s.ObjectMeta, b.workload)
		selectPods(p, s, d.selector())
		servePorts(p, s, d.Ports())
	}
	return b.edit(s, p)
}

// inherit gives a derived object its workload's labels, and returns the workload.
func inherit(p check.Problems, meta *metav1.ObjectMeta, workload Workload) *draft {
	checkBeside(p, meta.Namespace, workload)
	d := workload.outline()
	if err := d.checkSelectable(); err != nil {
		p.Addf("%w", err)
	}
	meta.Labels = layer.Map(d.Meta.Labels, meta.Labels)
	return d
}

func selectPods(p check.Problems, s *corev1.Service, selector *metav1.LabelSelector) {
	if len(selector.MatchExpressions) > 0 {
		p.Addf("selector: its workload's has matchExpressions, which a Service cannot have")
	}
	s.Spec.Selector = layer.Map(selector.MatchLabels, s.Spec.Selector)
	for _, key := range sortedKeys(selector.MatchLabels) {
		if got, want := s.Spec.Selector[key], selector.MatchLabels[key]; got != want {
			p.Addf("selector: %s is %q, but its workload's pods have %q", key, got, want)
		}
	}
}

func servePorts(p check.Problems, s *corev1.Service, ports []corev1.ContainerPort) {
	if len(s.Spec.Ports) == 0 {
		for _, port := range ports {
			target := intstr.FromString(port.Name)
			if port.Name == "" {
				target = intstr.FromInt32(port.ContainerPort)
			}
			s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{
				Name: port.Name, Port: port.ContainerPort, TargetPort: target, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP),
			})
		}
		return
	}
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	for i, served := range s.Spec.Ports {
		switch at := slices.Index(names, served.Name); {
		case at < 0:
			p.Addf("port %q is not one of its workload's (it has: %s)", served.Name, check.List(names))
		case slices.Contains(names[at+1:], served.Name):
			p.Addf("port %q is in more than one container of its workload: rename all but one", served.Name)
		default:
			s.Spec.Ports[i].Protocol = cmp.Or(ports[at].Protocol, corev1.ProtocolTCP)
		}
	}
}
