package builders

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// ConfigMapBuilder builds a ConfigMap. It is [Data] for containers.
type ConfigMapBuilder struct {
	object[ConfigMapBuilder, corev1.ConfigMap]
}

// ConfigMap starts a ConfigMap.
func ConfigMap(name string) *ConfigMapBuilder {
	b := &ConfigMapBuilder{}
	b.init(b, kinds.ConfigMap, name)
	return b
}

// WithData adds entries to the ConfigMap's data, replacing those with the same key. A
// value that is not UTF-8 is a mistake: use WithBinaryData for it.
func (b *ConfigMapBuilder) WithData(values map[string]string) *ConfigMapBuilder {
	values = maps.Clone(values)
	return b.set(func(c *corev1.ConfigMap) { c.Data = layer.Map(c.Data, values) })
}

// WithBinaryData adds entries to the ConfigMap's binaryData, replacing those with the same
// key. A key that WithData also sets is a mistake.
func (b *ConfigMapBuilder) WithBinaryData(values map[string][]byte) *ConfigMapBuilder {
	values = cloneBytes(values)
	return b.set(func(c *corev1.ConfigMap) { c.BinaryData = layer.Map(c.BinaryData, cloneBytes(values)) })
}

func (b *ConfigMapBuilder) volume() volume { return b.data().volume() }

func (b *ConfigMapBuilder) data() data {
	if b == nil {
		return data{err: errors.New("the ConfigMap is nil")}
	}
	return data{input: input{name: b.name}, builder: b}
}

func (b *ConfigMapBuilder) keys() []string {
	c := b.build(check.Problems{})
	return append(sortedKeys(c.Data), sortedKeys(c.BinaryData)...)
}

// SecretBuilder builds a Secret. It is [Data] for containers.
type SecretBuilder struct {
	object[SecretBuilder, corev1.Secret]
}

// Secret starts a Secret.
func Secret(name string) *SecretBuilder {
	b := &SecretBuilder{}
	b.init(b, kinds.Secret, name)
	return b
}

// WithGenerated has the engine fill the key with a random value of length letters and
// digits. The value is generated once, and is not in the object that Create returns. By
// default the engine retains such a Secret when it leaves the formation, and when its
// owner is deleted. See [formation.Policy.Generate].
func (b *SecretBuilder) WithGenerated(key string, length int) *SecretBuilder {
	return b.WithPolicy(formation.Policy{Generate: map[string]int{key: length}})
}

// WithData adds entries to the Secret's data, replacing those with the same key. The
// values are plain text, not base64.
func (b *SecretBuilder) WithData(values map[string]string) *SecretBuilder {
	binary := make(map[string][]byte, len(values))
	for key, value := range values {
		binary[key] = []byte(value)
	}
	return b.WithBinaryData(binary)
}

// WithBinaryData is [SecretBuilder.WithData] for values that are bytes.
func (b *SecretBuilder) WithBinaryData(values map[string][]byte) *SecretBuilder {
	values = cloneBytes(values)
	return b.set(func(s *corev1.Secret) { s.Data = layer.Map(s.Data, cloneBytes(values)) })
}

// WithType sets the type, which cannot change once the Secret exists. The default is
// Opaque. It is a mistake to leave out a key that the type requires.
func (b *SecretBuilder) WithType(secretType corev1.SecretType) *SecretBuilder {
	return b.set(func(s *corev1.Secret) { s.Type = secretType })
}

func (b *SecretBuilder) assemble(p check.Problems) client.Object {
	s := b.edit(b.begin(p), p)
	check.SecretType(p, s, sortedKeys(b.policy.Generate))
	return s
}

func (b *SecretBuilder) volume() volume { return b.data().volume() }

func (b *SecretBuilder) data() data {
	if b == nil {
		return data{err: errors.New("the Secret is nil")}
	}
	return data{input: input{secret: true, name: b.name}, builder: b}
}

func (b *SecretBuilder) keys() []string {
	s := b.build(check.Problems{})
	return slices.Concat(sortedKeys(s.Data), sortedKeys(s.StringData), sortedKeys(b.policy.Generate))
}

func cloneBytes(values map[string][]byte) map[string][]byte {
	clone := make(map[string][]byte, len(values))
	for key, value := range values {
		clone[key] = append([]byte{}, value...) // nil would be sent as null, which drops the key
	}
	return clone
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
