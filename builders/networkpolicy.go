package builders

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
)

// A Peer is the other end of a connection: a [Workload], [Pods], a [CIDR] or [Anyone].
type Peer interface {
	// peers returns none for anyone. The namespace is the policy's.
	peers(namespace string) ([]networkingv1.NetworkPolicyPeer, error)
}

type fixedPeers []networkingv1.NetworkPolicyPeer

func (f fixedPeers) peers(string) ([]networkingv1.NetworkPolicyPeer, error) {
	return deepCopies(f), nil
}

// Anyone is every pod and every address.
func Anyone() Peer { return fixedPeers{} }

// CIDR is a range of addresses, such as "10.0.0.0/8", without the excepted ranges.
func CIDR(cidr string, except ...string) Peer {
	return fixedPeers{{IPBlock: &networkingv1.IPBlock{CIDR: cidr, Except: slices.Clone(except)}}}
}

// Pods is the pods that have all the labels. The namespace is a name, "" for the policy's own, or "*" for all.
func Pods(namespace string, labels map[string]string) Peer {
	peer := networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{MatchLabels: maps.Clone(labels)}}
	if namespace != "" {
		peer.NamespaceSelector = namespaceNamed(namespace)
	}
	return fixedPeers{peer}
}

func namespaceNamed(name string) *metav1.LabelSelector {
	if name == wildcard {
		return &metav1.LabelSelector{}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
}

func (b *workload[Self, Object]) peers(namespace string) ([]networkingv1.NetworkPolicyPeer, error) {
	d := b.outline()
	if err := d.checkSelectable(); err != nil {
		return nil, err
	}
	peer, own := networkingv1.NetworkPolicyPeer{PodSelector: d.selector()}, b.base().placement()
	switch own {
	case namespace:
	case "":
		return nil, errors.New("the namespace of " + b.base().Type() + " " + b.base().name + " is needed in a policy elsewhere: give it WithNamespace")
	default:
		peer.NamespaceSelector = namespaceNamed(own)
	}
	return []networkingv1.NetworkPolicyPeer{peer}, nil
}

// NetworkPolicyBuilder builds a NetworkPolicy. No connection reaches its pods but those that
// AllowFrom names. They may connect to anything, until AllowTo or AllowDNS is called.
type NetworkPolicyBuilder struct {
	object[NetworkPolicyBuilder, networkingv1.NetworkPolicy]
	workload Workload // nil unless it is derived
}

// NetworkPolicy starts a NetworkPolicy for all the pods in its namespace, or for those that WithSelector
// names. For a builder's pods, call its NetworkPolicy method.
func NetworkPolicy(name string) *NetworkPolicyBuilder {
	b := &NetworkPolicyBuilder{}
	b.init(b, schema.GroupKind{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}, name)
	return b.set(func(n *networkingv1.NetworkPolicy) {
		n.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
	})
}

// NetworkPolicy derives a NetworkPolicy for the workload's pods, with the workload's name.
func (b *workload[Self, Object]) NetworkPolicy() *NetworkPolicyBuilder {
	w, _ := any(b.base().chain()).(Workload)
	policy := NetworkPolicy(b.base().name)
	policy.parent, policy.workload = w, w
	return policy.step(func(n *networkingv1.NetworkPolicy, p check.Problems) {
		n.Spec.PodSelector = *inherit(p, &n.ObjectMeta, w).selector()
	})
}

// WithSelector adds labels that a pod must have for the policy to apply to it.
func (b *NetworkPolicyBuilder) WithSelector(labels map[string]string) *NetworkPolicyBuilder {
	labels = maps.Clone(labels)
	return b.set(func(n *networkingv1.NetworkPolicy) {
		n.Spec.PodSelector.MatchLabels = layer.Map(n.Spec.PodSelector.MatchLabels, labels)
	})
}

// AllowFrom lets a peer connect to the container ports of these names, or with no name to all.
// In a derived policy, a name that the workload lacks is a mistake.
func (b *NetworkPolicyBuilder) AllowFrom(peer Peer, ports ...string) *NetworkPolicyBuilder {
	ports, workload := slices.Clone(ports), b.workload
	return b.step(func(n *networkingv1.NetworkPolicy, p check.Problems) {
		p = p.In("AllowFrom")
		rule := networkingv1.NetworkPolicyIngressRule{From: peersOf(p, peer, n.Namespace)}
		for _, name := range ports {
			rule.Ports = append(rule.Ports, policyPort(intstr.FromString(name), protocolOf(p, workload, name)))
		}
		n.Spec.Ingress = append(n.Spec.Ingress, rule)
	})
}

// AllowTo lets the pods connect to a peer's TCP ports, or with no port to all. Any other connection
// from the pods is then refused, so most also need AllowDNS.
func (b *NetworkPolicyBuilder) AllowTo(peer Peer, ports ...int32) *NetworkPolicyBuilder {
	var allowed []networkingv1.NetworkPolicyPort
	for _, port := range ports {
		allowed = append(allowed, policyPort(intstr.FromInt32(port), corev1.ProtocolTCP))
	}
	return b.allowTo(peer, allowed...)
}

// AllowDNS is AllowTo for port 53 of any address, over UDP and TCP. A cluster's resolver may be a pod or on the node.
func (b *NetworkPolicyBuilder) AllowDNS() *NetworkPolicyBuilder {
	dns := intstr.FromInt32(53)
	return b.allowTo(Anyone(), policyPort(dns, corev1.ProtocolUDP), policyPort(dns, corev1.ProtocolTCP))
}

func (b *NetworkPolicyBuilder) allowTo(peer Peer, ports ...networkingv1.NetworkPolicyPort) *NetworkPolicyBuilder {
	return b.step(func(n *networkingv1.NetworkPolicy, p check.Problems) {
		n.Spec.PolicyTypes = layer.Union(n.Spec.PolicyTypes, []networkingv1.PolicyType{networkingv1.PolicyTypeEgress})
		n.Spec.Egress = append(n.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: peersOf(p.In("AllowTo"), peer, n.Namespace), Ports: deepCopies(ports)})
	})
}

func peersOf(p check.Problems, peer Peer, namespace string) []networkingv1.NetworkPolicyPeer {
	if w, isWorkload := peer.(Workload); peer == nil || isWorkload && isNil(w) {
		p.Addf("the peer is nil: for everyone, pass Anyone()")
		return nil
	}
	peers, err := peer.peers(namespace)
	if err != nil {
		p.Addf("%w", err)
	}
	return peers
}

func policyPort(port intstr.IntOrString, protocol corev1.Protocol) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Port: &port, Protocol: &protocol}
}

// protocolOf returns that of a workload's port, and TCP if there is no workload.
func protocolOf(p check.Problems, workload Workload, name string) corev1.Protocol {
	if workload == nil {
		return corev1.ProtocolTCP
	}
	s := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: name, Protocol: corev1.ProtocolTCP}}}}
	servePorts(p, s, workload.outline().Ports())
	return s.Spec.Ports[0].Protocol
}
