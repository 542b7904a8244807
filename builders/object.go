package builders

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/policies"
	"github.com/formation-sdk/formation/resources"
)

// object is what all builders of a whole object share. Self is the builder that
// embeds it, and Object the type that it builds.
//
// A builder only records calls, and plays them on a fresh object in Create. It
// never changes a slice or a map in place, so a shallow copy is a clone.
type object[Self, Object any] struct {
	self        *Self
	kind        schema.GroupKind
	name        string
	fullName    string // before shortening
	namespace   string
	parsed      *parsedObject[Object] // what it starts from, or nil
	parent      peer                  // what the object is derived from, or nil
	labels      map[string]string
	annotations map[string]string
	policy      formation.Policy
	groupID     int
	steps       []func(*Object, check.Problems)
	edits       []func(*Object) error
}

// A parsedObject is from a file, and is never changed.
type parsedObject[Object any] struct {
	object *Object
	place  string
}

// A peer is the builder of another object, which is read when Create is called.
type peer interface {
	Type() string
	Name() string
	placement() string
}

// An assembler is a builder that needs more than its steps and edits to make its object.
type assembler interface {
	assemble(check.Problems) client.Object
}

// A podMaker is a builder that also embeds workload.
type podMaker interface {
	attach(sibling any)
	rollOn() formation.Inputs
}

func (b *object[Self, Object]) init(self *Self, kind schema.GroupKind, name string) {
	b.self, b.kind, b.fullName = self, kind, name
	b.name = shorten(name, kinds.MaxNameLength(kind))
	if w, ok := any(self).(podMaker); ok {
		w.attach(b)
	}
}

// chain returns the builder. A zero value does not know itself, and returns another.
func (b *object[Self, Object]) chain() *Self {
	if b.self == nil {
		return new(Self)
	}
	return b.self
}

// plus is append that leaves the array to the clones that share it.
func plus[T any](list []T, more ...T) []T { return append(slices.Clip(list), more...) }

func (b *object[Self, Object]) step(step func(*Object, check.Problems)) *Self {
	b.steps = plus(b.steps, step)
	return b.chain()
}

func (b *object[Self, Object]) set(set func(*Object)) *Self {
	return b.step(func(obj *Object, _ check.Problems) { set(obj) })
}

func (b *object[Self, Object]) fail(format string, args ...any) *Self {
	return b.step(func(_ *Object, p check.Problems) { p.Addf(format, args...) })
}

// WithNamespace sets the object's namespace, which by default is the owner's. Objects that
// are derived from this builder, such as a workload's Service, get the same namespace.
func (b *object[Self, Object]) WithNamespace(namespace string) *Self {
	b.namespace = namespace
	return b.chain()
}

// WithLabels adds labels, replacing those with the same key. A workload's labels are also
// put on its pods and on the objects derived from it. They never become part of a
// selector, so they are free to change.
func (b *object[Self, Object]) WithLabels(labels map[string]string) *Self {
	b.labels = layer.Map(b.labels, labels)
	return b.chain()
}

// WithAnnotations adds annotations to the object's own metadata, replacing those with the
// same key. They are not copied to pods or to derived objects.
func (b *object[Self, Object]) WithAnnotations(annotations map[string]string) *Self {
	b.annotations = layer.Map(b.annotations, annotations)
	return b.chain()
}

// WithPolicy merges a policy into the builder's. OnChange, OnRemoval and Adopt replace the
// earlier value unless they are empty. Lists and maps are added to, so the generated keys
// and the RollOn inputs that the builder derives are kept. GrowClaims stays true once it
// is set.
func (b *object[Self, Object]) WithPolicy(policy formation.Policy) *Self {
	b.policy = policies.Merge(b.policy, policy)
	return b.chain()
}

// Edit registers a function that changes the object directly, for the fields that no
// method covers. Wherever Edit stands in the chain, the function runs after all With
// methods, and before the Add and Set methods and users' settings. Several functions run
// in the order of their calls.
//
// The function runs every time the object is built, so it must be pure. It must not call
// this builder's Create, Policy or ResourcesName, which would run it again without end.
// Changing the name or the namespace is a mistake: use Clone or WithNamespace.
func (b *object[Self, Object]) Edit(edit func(*Object)) *Self {
	if edit == nil {
		return b.fail("the function given to Edit is nil")
	}
	return b.TryEdit(func(obj *Object) error {
		edit(obj)
		return nil
	})
}

// TryEdit is Edit for a function that can fail, as when it parses a user's text. Its error is a mistake.
func (b *object[Self, Object]) TryEdit(edit func(*Object) error) *Self {
	if edit == nil {
		return b.fail("the function given to TryEdit is nil")
	}
	b.edits = plus(b.edits, edit)
	return b.chain()
}

// Clone returns an independent copy with the given name. The copy of a workload gets its
// own selector. It does not inherit the effects of Autoscaler or [Configure] on the
// original.
func (b *object[Self, Object]) Clone(name string) *Self {
	clone := new(Self)
	if copied, ok := any(clone).(embedder); ok && b.self != nil {
		*clone = *b.self
		copied.rename(clone, name)
	}
	return clone
}

// An embedder is how to reach the object inside a Self, whose fields generic code cannot name.
type embedder interface {
	rename(self any, name string)
	holds(inner any) bool
}

func (b *object[Self, Object]) holds(inner any) bool { return inner == any(b) }

func (b *object[Self, Object]) rename(self any, name string) {
	own, _ := self.(*Self)
	b.init(own, b.kind, name)
}

// Type returns the kind in lower case.
func (b *object[Self, Object]) Type() string { return cmp.Or(strings.ToLower(b.kind.Kind), "builder") }

// Name returns the object's name. A name that is too long for the kind is cut, and ends in
// a digest of the whole name. So use Name, and not the name that you passed in, to refer
// to the object.
func (b *object[Self, Object]) Name() string { return b.name }

// Namespace returns the object's namespace, which is empty for the owner's.
func (b *object[Self, Object]) Namespace() string { return b.placement() }

// Runtime returns an empty object of the kind.
func (b *object[Self, Object]) Runtime() client.Object { return asObject(new(Object)) }

// Create builds and checks a new object, which the caller may change. If there are
// mistakes, it returns nil and all of them as one joined error. It sends no request.
func (b *object[Self, Object]) Create() (client.Object, error) {
	if b.self == nil {
		return nil, errors.New("the builder is a zero value: start with a function of package builders")
	}
	if original, ok := any(b.self).(embedder); ok && !original.holds(b) {
		// It would build the original, without the calls that were made on the copy.
		return nil, errors.New("the builder was copied by value: keep its pointer, or use Clone")
	}
	var obj client.Object
	err := check.Collect(func(p check.Problems) {
		if b.parsed != nil {
			p = p.In("%s", b.parsed.place)
		}
		obj = asObject(b.build(p))
		check.Object(p, b.kind, obj)
	})
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// ToResource returns the builder itself, as a [formation.Resource].
func (b *object[Self, Object]) ToResource() formation.Resource {
	resource, _ := any(b.chain()).(formation.Resource)
	return resource
}

// Health returns the readiness of the live object, as [resources.Health] judges it.
func (b *object[Self, Object]) Health(live client.Object) formation.Health {
	return resources.Health(live)
}

// Policy returns what WithPolicy has set, with the kind's defaults for the rest. For a
// workload whose restart policy is Always, RollOn also lists the ConfigMaps and Secrets
// that its containers use, except through links with [NoRoll].
func (b *object[Self, Object]) Policy() formation.Policy {
	obj, policy := b.Runtime(), b.policy
	if w, ok := any(b.chain()).(podMaker); ok {
		policy = policies.Merge(formation.Policy{RollOn: w.rollOn()}, policy)
	}
	if b.kind == kinds.ConfigMap || b.kind == kinds.Secret { // only their defaults depend on the content
		obj = asObject(b.build(check.Problems{}))
	}
	return resources.New(obj).WithPolicy(policy).Policy()
}

// SetConvergedGroupID sets the resource's group in a formation that is a flat list.
// Adjacent resources with the same positive ID converge together, and a resource with the
// ID 0 is a group by itself. The engine reports a negative ID, and an ID that comes back
// after a gap, as an error.
func (b *object[Self, Object]) SetConvergedGroupID(id int) { b.groupID = id }

// GetConvergedGroupID returns the ID that SetConvergedGroupID has set, or 0.
func (b *object[Self, Object]) GetConvergedGroupID() int { return b.groupID }

// placement returns the namespace, which is empty for the owner's.
func (b *object[Self, Object]) placement() string {
	if b.namespace == "" && b.parent != nil {
		return b.parent.placement()
	}
	return b.namespace
}

// build makes the object, without checking it.
func (b *object[Self, Object]) build(p check.Problems) *Object {
	if builder, ok := any(b.self).(assembler); ok && b.self != nil {
		obj, _ := any(builder.assemble(p)).(*Object)
		return obj
	}
	return b.edit(b.begin(p), p)
}

// begin returns the object as the With methods describe it.
func (b *object[Self, Object]) begin(p check.Problems) *Object {
	obj := new(Object)
	if b.parsed != nil {
		obj, _ = any(asObject(b.parsed.object).DeepCopyObject()).(*Object)
	}
	meta := asObject(obj)
	meta.SetName(b.name)
	meta.SetNamespace(b.placement())
	meta.SetLabels(layer.Map(meta.GetLabels(), b.labels))
	meta.SetAnnotations(layer.Map(meta.GetAnnotations(), b.annotations))
	for _, step := range b.steps {
		step(obj, p)
	}
	return obj
}

func (b *object[Self, Object]) edit(obj *Object, p check.Problems) *Object {
	if len(b.edits) == 0 {
		return obj
	}
	for _, edit := range b.edits {
		if err := edit(obj); err != nil {
			p.Addf("%w", err)
		}
	}
	meta := asObject(obj)
	if meta.GetName() != b.name || meta.GetNamespace() != b.placement() {
		p.Addf("an Edit changed the name or namespace, which references cannot follow: use Clone or WithNamespace")
	}
	// An edit may have put its caller's maps and pointers in, which later layers would change.
	if own, ok := any(meta.DeepCopyObject()).(*Object); ok {
		*obj = *own
	}
	return obj
}

func asObject[Object any](obj *Object) client.Object {
	converted, _ := any(obj).(client.Object)
	return converted
}

// checkBeside reports a reference from one namespace into another.
func checkBeside(p check.Problems, namespace string, other peer) {
	if other == nil || other.placement() == namespace {
		return
	}
	describe := func(namespace string) string {
		if namespace == "" {
			return "the owner's namespace"
		}
		return "namespace " + namespace
	}
	p.Addf("%s %s is in %s, and this is in %s: give both the same WithNamespace",
		other.Type(), other.Name(), describe(other.placement()), describe(namespace))
}
