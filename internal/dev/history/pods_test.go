package history

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
)

// podBuilder is what the builders of all workloads have in common.
type podBuilder[Self any] interface {
	WithContainer(*builders.ContainerBuilder) Self
	WithInitContainer(*builders.ContainerBuilder) Self
	WithSidecar(*builders.ContainerBuilder) Self
	WithServiceAccount(*builders.ServiceAccountBuilder) Self
	WithLabels(map[string]string) Self
	WithPodAnnotations(map[string]string) Self
	WithNodeSelector(map[string]string) Self
	WithTolerations(...corev1.Toleration) Self
	WithImagePullSecrets(...string) Self
}

// fillPod gives a workload its containers and pod settings, and returns the children that those need.
func fillPod[B podBuilder[B]](c *choices, workload B, app *builders.ContainerBuilder) (needs []formation.Resource) {
	workload.WithContainer(app).
		WithLabels(labels(c, "workload")).
		WithPodAnnotations(pairs(c.pick("pod annotations", "none", "note=a", "note=b"))).
		WithNodeSelector(pairs(c.pick("node selector", "none", "disk=ssd", "zone=a"))).
		WithImagePullSecrets(words(c.pick("pull secrets", "none", "registry", "mirror,registry"))...)
	for _, name := range words(c.pick("second container", "none", "proxy", "envoy")) {
		workload.WithContainer(builders.Container(name, "example.com/proxy:1"))
	}
	for _, name := range words(c.pick("init containers", "none", "fetch", "fetch,logs", "logs,fetch")) {
		if name == "logs" {
			workload.WithSidecar(builders.Container(name, "example.com/logs:1"))
		} else {
			workload.WithInitContainer(builders.Container(name, "example.com/fetch:1"))
		}
	}
	if c.has("toleration") {
		workload.WithTolerations(corev1.Toleration{Key: "pool", Value: "shop", Effect: corev1.TaintEffectNoSchedule})
	}
	for _, name := range words(c.pick("service account", "none", "runner", "worker")) {
		account := builders.ServiceAccount(name)
		workload.WithServiceAccount(account)
		needs = append(needs, account)
	}
	return needs
}

func image(c *choices) string { return "example.com/app:" + c.pick("image", "1", "2", "latest") }

func container(c *choices) *builders.ContainerBuilder {
	b := builders.Container("app", image(c)).WithPort("http", number(c.pick("http port", "8080", "8081")))
	switch c.pick("second port", "none", "tcp", "udp", "renamed") {
	case "tcp":
		b.WithPort("dns", 5353)
	case "udp":
		b.WithUDPPort("dns", 5353)
	case "renamed":
		b.WithPort("lookup", 5353)
	}
	for _, variable := range words(c.pick("variables", "none", "LEVEL", "LOG_LEVEL", "LEVEL,REGION", "REGION,LEVEL")) {
		b.WithEnv(variable, "1")
	}
	switch c.pick("variable HOST", "none", "value", "field", "empty") {
	case "value":
		b.WithEnv("HOST", "a")
	case "field":
		b.WithEnvVars(corev1.EnvVar{Name: "HOST", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}})
	case "empty":
		b.WithEnv("HOST", "")
	}
	switch c.pick("probe", "none", "http", "tcp") {
	case "http":
		b.WithReadinessProbe(builders.HTTPProbe("/ready", "http"))
	case "tcp":
		b.WithReadinessProbe(builders.TCPProbe("http"))
	}
	switch c.pick("resources", "none", "requests", "limits") {
	case "requests":
		b.WithRequests("100m", "64Mi")
	case "limits":
		b.WithLimits("1", "128Mi")
	}
	if args := words(c.pick("arguments", "none", "--fast", "--safe,--verbose")); args != nil {
		b.WithArgs(args...)
	}
	if c.has("pull policy") {
		b.WithImagePullPolicy(corev1.PullNever)
	}
	var scratch corev1.VolumeSource
	switch c.pick("scratch volume", "none", "disk", "memory", "downward") {
	case "none":
		return b
	case "disk":
		scratch.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case "memory":
		scratch.EmptyDir = &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}
	case "downward":
		scratch.DownwardAPI = &corev1.DownwardAPIVolumeSource{}
	}
	return b.WithMount(c.pick("scratch path", "/scratch", "/cache"), builders.VolumeFrom("scratch", scratch))
}
