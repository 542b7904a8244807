package builders

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
)

// ContainerBuilder builds a container, an init container or a sidecar. A workload copies
// the container when it is added, so finish the container first. The workload's Create
// returns the container's mistakes.
type ContainerBuilder struct {
	name, image string
	steps       *stepList
	edits       []func(*corev1.Container) error
}

type containerStep func(*corev1.Container, *draft, check.Problems)

// A stepList ends with its step. It is never changed, so copies of a builder can share it, and a
// call for each of thousands of variables copies nothing.
type stepList struct {
	earlier *stepList
	step    containerStep
}

func (l *stepList) inOrder() (steps []containerStep) {
	for ; l != nil; l = l.earlier {
		steps = append(steps, l.step)
	}
	slices.Reverse(steps)
	return steps
}

// Container starts a container. Add it to a workload with WithContainer, WithInitContainer
// or WithSidecar.
func Container(name, image string) *ContainerBuilder {
	return &ContainerBuilder{name: name, image: image}
}

func (b *ContainerBuilder) step(step containerStep) *ContainerBuilder {
	if b != nil { // the workload reports it
		b.steps = &stepList{b.steps, step}
	}
	return b
}

func (b *ContainerBuilder) set(set func(*corev1.Container)) *ContainerBuilder {
	return b.step(func(c *corev1.Container, _ *draft, _ check.Problems) { set(c) })
}

func (b *ContainerBuilder) fail(err error) *ContainerBuilder {
	return b.step(func(_ *corev1.Container, _ *draft, p check.Problems) { p.Addf("%w", err) })
}

func (b *ContainerBuilder) build(d *draft) corev1.Container {
	c := &corev1.Container{Name: b.name, Image: b.image}
	p := d.problems.In("container %q", b.name)
	for _, step := range b.steps.inOrder() {
		step(c, d, p)
	}
	c.Env = layer.Env(nil, c.Env) // the steps only append
	for _, edit := range b.edits {
		if err := edit(c); err != nil {
			p.Addf("%w", err)
		}
		c = c.DeepCopy() // it may now hold its caller's maps and pointers
	}
	if c.Name != b.name {
		p.Addf("an Edit changed the name: use Clone")
	}
	return *c
}

// Edit registers a function that changes the container directly, for the fields that no
// method covers. The function runs after all of the container's With methods. It runs
// every time the workload is built, so it must be pure. Changing the name is a mistake:
// use Clone.
func (b *ContainerBuilder) Edit(edit func(*corev1.Container)) *ContainerBuilder {
	if b == nil || edit == nil {
		return b.fail(errors.New("the function given to Edit is nil"))
	}
	return b.TryEdit(func(c *corev1.Container) error {
		edit(c)
		return nil
	})
}

// TryEdit is Edit for a function that can fail. Its error is a mistake.
func (b *ContainerBuilder) TryEdit(edit func(*corev1.Container) error) *ContainerBuilder {
	if b == nil || edit == nil {
		return b.fail(errors.New("the function given to TryEdit is nil"))
	}
	b.edits = plus(b.edits, edit)
	return b
}

// Clone returns an independent copy with the given name. In one pod, the copy and the
// original mount the same volumes, also where a volume is an [EmptyDir].
func (b *ContainerBuilder) Clone(name string) *ContainerBuilder {
	if b == nil {
		return nil
	}
	clone := *b
	clone.name = name
	return &clone
}

// WithCommand sets the command, which replaces the image's entry point. A later call
// replaces an earlier one.
func (b *ContainerBuilder) WithCommand(command ...string) *ContainerBuilder {
	command = slices.Clone(command)
	return b.set(func(c *corev1.Container) { c.Command = slices.Clone(command) })
}

// WithArgs appends arguments to those of earlier calls.
func (b *ContainerBuilder) WithArgs(args ...string) *ContainerBuilder {
	args = slices.Clone(args)
	return b.set(func(c *corev1.Container) { c.Args = append(c.Args, args...) })
}

// WithImagePullPolicy sets when the kubelet pulls the image.
func (b *ContainerBuilder) WithImagePullPolicy(policy corev1.PullPolicy) *ContainerBuilder {
	return b.set(func(c *corev1.Container) { c.ImagePullPolicy = policy })
}

// WithPort adds a TCP port. Probes and Services refer to it by its name.
func (b *ContainerBuilder) WithPort(name string, port int32) *ContainerBuilder {
	return b.withPort(corev1.ContainerPort{Name: name, ContainerPort: port, Protocol: corev1.ProtocolTCP})
}

// WithUDPPort adds a UDP port, which may have the number of a TCP port.
func (b *ContainerBuilder) WithUDPPort(name string, port int32) *ContainerBuilder {
	return b.withPort(corev1.ContainerPort{Name: name, ContainerPort: port, Protocol: corev1.ProtocolUDP})
}

func (b *ContainerBuilder) withPort(port corev1.ContainerPort) *ContainerBuilder {
	return b.set(func(c *corev1.Container) {
		if !slices.Contains(c.Ports, port) {
			c.Ports = append(c.Ports, port)
		}
	})
}

// WithEnv sets an environment variable, replacing any of the same name. Variables keep the
// order in which they were first set, because $(NAME) can refer only to an earlier
// variable.
func (b *ContainerBuilder) WithEnv(name, value string) *ContainerBuilder {
	return b.WithEnvVars(corev1.EnvVar{Name: name, Value: value})
}

// WithEnvMap calls [ContainerBuilder.WithEnv] for each entry, in the order of the names.
func (b *ContainerBuilder) WithEnvMap(values map[string]string) *ContainerBuilder {
	variables := make([]corev1.EnvVar, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables = append(variables, corev1.EnvVar{Name: name, Value: values[name]})
	}
	return b.WithEnvVars(variables...)
}

// WithEnvVars sets environment variables in the order given. A variable that is already
// set is replaced, and keeps its position.
func (b *ContainerBuilder) WithEnvVars(variables ...corev1.EnvVar) *ContainerBuilder {
	variables = deepCopies(variables)
	return b.set(func(c *corev1.Container) { c.Env = append(c.Env, deepCopies(variables)...) })
}

// WithEnvFromKey sets an environment variable to the value of one key of a ConfigMap or
// Secret. If the source is a builder that lacks the key, that is a mistake unless the link
// is [Optional]. The pods roll when the source's content changes: see [Data].
func (b *ContainerBuilder) WithEnvFromKey(name string, source Data, key string, options ...LinkOption) *ContainerBuilder {
	from, o := dataOf(source), optionsOf(options)
	return b.step(func(c *corev1.Container, d *draft, p check.Problems) {
		if p = p.In("env %s", name); !from.check(p, d.Meta.Namespace) {
			return
		}
		if !o.optional {
			from.checkKey(p, key)
		}
		reference, value := corev1.LocalObjectReference{Name: from.name}, &corev1.EnvVarSource{}
		if from.secret {
			value.SecretKeyRef = &corev1.SecretKeySelector{LocalObjectReference: reference, Key: key, Optional: o.optionalField()}
		} else {
			value.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{LocalObjectReference: reference, Key: key, Optional: o.optionalField()}
		}
		c.Env = append(c.Env, corev1.EnvVar{Name: name, ValueFrom: value})
		d.setQuiet(link{container: c.Name, variable: name, input: from.input}, o.noRoll)
	})
}

// WithEnvFrom sets an environment variable for each key of a ConfigMap or Secret. The pods
// roll when the source's content changes: see [Data].
func (b *ContainerBuilder) WithEnvFrom(source Data, options ...LinkOption) *ContainerBuilder {
	from, o := dataOf(source), optionsOf(options)
	return b.step(func(c *corev1.Container, d *draft, p check.Problems) {
		if !from.check(p.In("envFrom"), d.Meta.Namespace) {
			return
		}
		reference, all := corev1.LocalObjectReference{Name: from.name}, corev1.EnvFromSource{}
		if from.secret {
			all.SecretRef = &corev1.SecretEnvSource{LocalObjectReference: reference, Optional: o.optionalField()}
		} else {
			all.ConfigMapRef = &corev1.ConfigMapEnvSource{LocalObjectReference: reference, Optional: o.optionalField()}
		}
		d.addEnvFrom(c, all, o.noRoll)
	})
}

// WithMount mounts a volume at the path, and adds the volume to the pod if it is not there
// yet. If the source is [Data], the pods roll when its content changes.
func (b *ContainerBuilder) WithMount(path string, source Volume, options ...MountOption) *ContainerBuilder {
	o := optionsOf(options)
	v := volumeOf(source).with(o)
	mount := corev1.VolumeMount{MountPath: path, ReadOnly: o.readOnly, SubPath: o.subPath}
	return b.step(func(c *corev1.Container, d *draft, p check.Problems) {
		p = p.In("mount %s", path)
		if from, ok := source.(Data); ok && o.subPath != "" && !o.optional {
			from.data().checkKey(p, o.subPath) // the kubelet would mount an empty directory
		}
		d.mount(p, c, mount, v, o.noRoll)
	})
}

// WithRequests sets the CPU and memory requests to quantities such as "250m" and "64Mi".
// An empty string leaves that request unchanged.
func (b *ContainerBuilder) WithRequests(cpu, memory string) *ContainerBuilder {
	return b.withResources(corev1.ResourceRequirements{Requests: b.quantities("requests", cpu, memory)})
}

// WithLimits sets the CPU and memory limits to quantities such as "2" and "1Gi". An empty
// string leaves that limit unchanged.
func (b *ContainerBuilder) WithLimits(cpu, memory string) *ContainerBuilder {
	return b.withResources(corev1.ResourceRequirements{Limits: b.quantities("limits", cpu, memory)})
}

func (b *ContainerBuilder) withResources(resources corev1.ResourceRequirements) *ContainerBuilder {
	return b.set(func(c *corev1.Container) { layer.Container(c, config.ContainerConfig{Resources: resources}) })
}

func (b *ContainerBuilder) quantities(field, cpu, memory string) corev1.ResourceList {
	list := corev1.ResourceList{}
	add := func(name corev1.ResourceName, text string) {
		if text == "" {
			return
		}
		if quantity, err := parseQuantity(field+"."+string(name), text); err != nil {
			b.fail(err)
		} else {
			list[name] = quantity
		}
	}
	add(corev1.ResourceCPU, cpu)
	add(corev1.ResourceMemory, memory)
	return list
}

// WithStartupProbe sets the startup probe. The kubelet runs the other probes only after
// this probe has succeeded.
func (b *ContainerBuilder) WithStartupProbe(probe corev1.Probe) *ContainerBuilder {
	copied := probe.DeepCopy()
	return b.set(func(c *corev1.Container) { c.StartupProbe = copied.DeepCopy() })
}

// WithReadinessProbe sets the readiness probe. While it fails, Services send the pod no
// traffic, and a rollout waits.
func (b *ContainerBuilder) WithReadinessProbe(probe corev1.Probe) *ContainerBuilder {
	copied := probe.DeepCopy()
	return b.set(func(c *corev1.Container) { c.ReadinessProbe = copied.DeepCopy() })
}

// WithLivenessProbe sets the liveness probe. When it fails, the kubelet restarts the
// container.
func (b *ContainerBuilder) WithLivenessProbe(probe corev1.Probe) *ContainerBuilder {
	copied := probe.DeepCopy()
	return b.set(func(c *corev1.Container) { c.LivenessProbe = copied.DeepCopy() })
}

func deepCopies[T any, P interface {
	*T
	DeepCopyInto(*T)
}](list []T) []T {
	copies := make([]T, len(list))
	for i := range list {
		P(&list[i]).DeepCopyInto(&copies[i])
	}
	return copies
}
