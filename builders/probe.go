package builders

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// HTTPProbe returns a probe that sends an HTTP GET for the path. Port is the name of one
// of the container's ports, as given to [ContainerBuilder.WithPort].
func HTTPProbe(path, port string) corev1.Probe {
	return corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString(port)}}}
}

// TCPProbe returns a probe that opens a TCP connection. Port is the name of one of the
// container's ports, as given to [ContainerBuilder.WithPort].
func TCPProbe(port string) corev1.Probe {
	return corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString(port)}}}
}

// ExecProbe returns a probe that runs a command in the container, without a shell.
func ExecProbe(command ...string) corev1.Probe {
	return corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: slices.Clone(command)}}}
}
