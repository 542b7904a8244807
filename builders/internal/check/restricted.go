package check

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/builders/internal/pods"
)

// Restricted reports what the restricted Pod Security Standard forbids, in a pod
// whose unset security fields are filled in. The API server accepts such a workload
// with a warning, and then refuses its pods, which is easy to miss.
func Restricted(p Problems, w pods.Parts) {
	spec := w.Spec
	forbid(p, "hostNetwork", spec.HostNetwork)
	forbid(p, "hostPID", spec.HostPID)
	forbid(p, "hostIPC", spec.HostIPC)
	for _, key := range sortedKeys(w.Pod.Annotations) {
		if profile := w.Pod.Annotations[key]; strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) {
			confined := profile == "" || profile == corev1.DeprecatedAppArmorBetaProfileRuntimeDefault || strings.HasPrefix(profile, corev1.DeprecatedAppArmorBetaProfileNamePrefix)
			forbid(p.In("annotation %s", key), "the profile "+profile, !confined)
		}
	}
	for _, v := range spec.Volumes {
		if v.ConfigMap == nil && v.CSI == nil && v.DownwardAPI == nil && v.EmptyDir == nil && v.Ephemeral == nil &&
			v.Image == nil && v.PersistentVolumeClaim == nil && v.Projected == nil && v.Secret == nil {
			for _, source := range setFields(v.VolumeSource) {
				forbid(p.In("volume %q", v.Name), source, true)
			}
		}
	}
	pod := ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{})
	restrictedSecurity(p, corev1.SecurityContext{
		RunAsUser: pod.RunAsUser, RunAsNonRoot: pod.RunAsNonRoot, SeccompProfile: pod.SeccompProfile,
		AppArmorProfile: pod.AppArmorProfile, SELinuxOptions: pod.SELinuxOptions, WindowsOptions: pod.WindowsOptions,
	})
	for _, sysctl := range pod.Sysctls {
		forbid(p, "the sysctl "+sysctl.Name, !isSafeSysctl(sysctl.Name))
	}
	for c := range w.Containers() {
		restrictedContainer(p.In("container %q", c.Name), c)
	}
}

func restrictedContainer(p Problems, c *corev1.Container) {
	restrictedSecurity(p, ptr.Deref(c.SecurityContext, corev1.SecurityContext{}))
	forbid(p, "hostPort", slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 }))
	for _, probe := range [...]*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe != nil {
			forbid(p, "a probe's host", hasHost(probe.HTTPGet, probe.TCPSocket))
		}
	}
	hooks := ptr.Deref(c.Lifecycle, corev1.Lifecycle{})
	for _, hook := range [...]*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
		if hook != nil {
			forbid(p, "a lifecycle hook's host", hasHost(hook.HTTPGet, hook.TCPSocket))
		}
	}
}

func hasHost(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) bool {
	return get != nil && get.Host != "" || socket != nil && socket.Host != ""
}

func restrictedSecurity(p Problems, s corev1.SecurityContext) {
	forbid(p, "privileged", ptr.Deref(s.Privileged, false))
	forbid(p, "allowPrivilegeEscalation", ptr.Deref(s.AllowPrivilegeEscalation, false))
	forbid(p, "running as root", ptr.Equal(s.RunAsUser, new(int64(0))) || !ptr.Deref(s.RunAsNonRoot, true))
	forbid(p, "an unmasked procMount", ptr.Deref(s.ProcMount, corev1.DefaultProcMount) != corev1.DefaultProcMount)
	forbid(p, "an unconfined seccompProfile", s.SeccompProfile != nil && s.SeccompProfile.Type == corev1.SeccompProfileTypeUnconfined)
	forbid(p, "an unconfined appArmorProfile", s.AppArmorProfile != nil && s.AppArmorProfile.Type == corev1.AppArmorProfileTypeUnconfined)
	forbid(p, "hostProcess", s.WindowsOptions != nil && ptr.Deref(s.WindowsOptions.HostProcess, false))
	if o := s.SELinuxOptions; o != nil {
		types := []string{"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
		forbid(p, "a custom SELinux user, role or type", o.User != "" || o.Role != "" || !slices.Contains(types, o.Type))
	}
	if s.Capabilities != nil {
		for _, capability := range s.Capabilities.Add {
			forbid(p, "the capability "+string(capability), capability != "NET_BIND_SERVICE")
		}
	}
}

func isSafeSysctl(name string) bool {
	rest, ipv4 := strings.CutPrefix(name, "net.ipv4.")
	return name == "kernel.shm_rmid_forced" || ipv4 && slices.Contains([]string{
		"ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range",
		"tcp_syncookies", "tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes", "tcp_fin_timeout",
		"tcp_rmem", "tcp_wmem",
	}, rest)
}

func forbid(p Problems, what string, present bool) {
	if present {
		p.Addf("%s is against the restricted Pod Security Standard: remove it, or have the operator call WithoutRestrictions", what)
	}
}
