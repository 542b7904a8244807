package builders

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
)

// IngressBuilder builds an Ingress.
type IngressBuilder struct {
	object[IngressBuilder, networkingv1.Ingress]
}

// Ingress starts an Ingress.
func Ingress(name string) *IngressBuilder {
	b := &IngressBuilder{}
	b.init(b, schema.GroupKind{Group: networkingv1.GroupName, Kind: "Ingress"}, name)
	return b
}

// WithClass sets the IngressClass. With the empty string, or without this call, the
// cluster's default class is used.
func (b *IngressBuilder) WithClass(name string) *IngressBuilder {
	return b.set(func(in *networkingv1.Ingress) {
		if in.Spec.IngressClassName = nil; name != "" {
			in.Spec.IngressClassName = new(name)
		}
	})
}

// WithRoute sends the requests for a host and a path prefix to the Service's port of the
// given name. An empty host matches every host. It is a mistake if the Service has no such
// port, or is in another namespace.
func (b *IngressBuilder) WithRoute(host, path string, service *ServiceBuilder, port string) *IngressBuilder {
	if service == nil {
		return b.fail("route %s%s: the Service is nil", host, path)
	}
	return b.step(func(in *networkingv1.Ingress, p check.Problems) {
		service.checkServes(p.In("route %s%s", host, path), in.Namespace, port)
		i := slices.IndexFunc(in.Spec.Rules, func(rule networkingv1.IngressRule) bool { return rule.Host == host })
		if i < 0 {
			i, in.Spec.Rules = len(in.Spec.Rules), append(in.Spec.Rules, networkingv1.IngressRule{Host: host})
		}
		http := ensure(&in.Spec.Rules[i].HTTP)
		backend := &networkingv1.IngressServiceBackend{Name: service.Name(), Port: networkingv1.ServiceBackendPort{Name: port}}
		http.Paths = layer.Union(http.Paths, []networkingv1.HTTPIngressPath{
			{Path: path, PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: backend}},
		})
	})
}

// WithTLS terminates TLS for the hosts with the certificate in a [Secret] or an
// [ExistingSecret]. Passing a ConfigMap is a mistake.
func (b *IngressBuilder) WithTLS(secret Data, hosts ...string) *IngressBuilder {
	from, hosts := dataOf(secret), slices.Clone(hosts)
	return b.step(func(in *networkingv1.Ingress, p check.Problems) {
		if !from.check(p.In("tls"), in.Namespace) {
			return
		}
		if !from.secret {
			p.Addf("tls: %s is a ConfigMap, and must be a Secret", from.name)
		}
		in.Spec.TLS = layer.Union(in.Spec.TLS, []networkingv1.IngressTLS{{SecretName: from.name, Hosts: slices.Clone(hosts)}})
	})
}

func (b *ServiceBuilder) checkServes(p check.Problems, namespace, port string) {
	checkBeside(p, namespace, b)
	var names []string
	for _, served := range b.build(check.Problems{}).Spec.Ports {
		names = append(names, served.Name)
	}
	if !slices.Contains(names, port) {
		p.Addf("service %s has no port %q (it has: %s)", b.name, port, check.List(names))
	}
}
