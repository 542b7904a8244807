package formation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/external"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
)

// An External is a kind of thing outside Kubernetes, such as an account or a bucket. S is what is
// wanted of one, and must encode as JSON. List the kind in [Definition.Externals], and put the
// resources from [External.New] into groups.
//
// The engine records a resource's ID in the owner's annotations before it creates the resource. It
// deletes one that Build no longer returns, and a finalizer deletes the rest with the owner.
//
// The functions are called as a [Task] is, one at a time for each resource, and with
// [Options.CallTimeout] as their deadline. An error is retried with back-off. A plan calls none of them.
type External[S any] struct {
	// Name is the kind in CamelCase, such as "Account". It must not change once resources exist.
	Name string

	// Observe says how the resource stands. It is called at the start, before each change, and
	// at every Interval. If the outside system cannot say, it returns an error, and never ExternalMissing.
	Observe func(ctx context.Context, t TaskContext, id string, spec S) (ExternalState, error)

	// Apply creates the resource, or makes it as wanted. It must be idempotent. It is also called
	// when the spec has changed, whatever Observe says, so that need not compare what cannot be read
	// back, such as a password. Its outputs, which may be nil, are for [ExternalResource.WithOutputs].
	Apply func(ctx context.Context, t TaskContext, id string, spec S) (outputs map[string]string, err error)

	// Delete removes the resource, and succeeds if that is missing. It gets no spec, so the ID or
	// the owner must say all that it needs, such as the server.
	Delete func(ctx context.Context, t TaskContext, id string) error

	// Interval is the time between two checks for drift. The default is five minutes.
	Interval time.Duration
}

// ExternalState is what [External.Observe] finds.
type ExternalState string

// The states of an external resource.
const (
	ExternalMissing ExternalState = external.Missing // the outside system says that there is none
	ExternalDiffers ExternalState = external.Differs // it is not as the spec wants it
	ExternalCurrent ExternalState = external.Current
)

// ExternalKind is an [External] of any spec type.
type ExternalKind interface {
	externalKind() (external.Kind, error)
}

const defaultInterval = 5 * time.Minute

var kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

func (e External[S]) externalKind() (external.Kind, error) {
	kind := external.Kind{Name: e.Name, Interval: cmp.Or(e.Interval, defaultInterval), Delete: func(ctx context.Context, c *call.Context, id string) error {
		return e.Delete(ctx, TaskContext{c}, id)
	}}
	return kind, errors.Join(
		fault.If(!kindPattern.MatchString(e.Name), "the Name %q is not one CamelCase word", e.Name),
		fault.If(e.Observe == nil || e.Apply == nil || e.Delete == nil, "it needs Observe, Apply and Delete"),
		fault.If(e.Interval < 0, "the Interval, %s, is negative", e.Interval),
	)
}

func (def *checked) declareExternal(given ExternalKind) error {
	if object.IsNil(given) {
		return errors.New("it is nil")
	}
	kind, err := given.externalKind()
	_, twice := def.externals[kind.Name]
	def.externals[kind.Name] = kind
	return errors.Join(err, fault.If(twice, "the kind %q is declared twice", kind.Name))
}

// New returns a resource of the kind. The ID names it in the outside system, among those of all
// owners, and is shown in status. Another ID is another resource, so a rename deletes the old one.
func (e External[S]) New(id string, spec S) *ExternalResource {
	r := &ExternalResource{spec: external.Spec{
		Kind: e.Name, ID: id,
		Observe: func(ctx context.Context, c *call.Context) (string, error) {
			state, err := e.Observe(ctx, TaskContext{c}, id, spec)
			return string(state), err
		},
		Apply: func(ctx context.Context, c *call.Context) (map[string]string, error) {
			return e.Apply(ctx, TaskContext{c}, id, spec)
		},
	}}
	r.spec.JSON, r.err = json.Marshal(spec)
	return r
}

// ExternalResource is a resource of an [External] kind, as a member of a group.
type ExternalResource struct {
	ConvergedGroup
	noObject
	spec external.Spec
	err  error
}

// WithPolicy sets the policy, of which OnRemoval, Adopt, RollOn and the OnChange [CreateOnly] apply.
// A resource that exists before the owner has created it is left alone, unless Adopt says otherwise.
// Apply waits for the Secrets and ConfigMaps in RollOn, and is called again when their content changes.
func (r *ExternalResource) WithPolicy(policy Policy) *ExternalResource {
	r.spec.Policy = policy.internal()
	return r
}

// WithOutputs puts the outputs of Apply into a Secret of that name. The Secret
// is a child in the same group, so its kind must be in Owns. If it is lost, Apply is called again.
func (r *ExternalResource) WithOutputs(secret string) *ExternalResource {
	r.spec.Secret = secret
	return r
}

// WithNamespace sets the namespace of the outputs' Secret, which by default is the owner's. A cluster-scoped owner needs it.
func (r *ExternalResource) WithNamespace(namespace string) *ExternalResource {
	r.spec.Namespace = namespace
	return r
}

// Type returns the name of the kind.
func (r *ExternalResource) Type() string { return r.spec.Kind }

// Name returns the ID.
func (r *ExternalResource) Name() string { return r.spec.ID }

func (r *ExternalResource) asExternal() *ExternalResource { return r }

// compileExternal returns the resource's member, and that of its outputs' Secret if it has one.
func (p *pass) compileExternal(info *member.Info, position int, r *ExternalResource) ([]member.Member, error) {
	m, err := p.externals.Add(info, position, r.spec)
	if err := errors.Join(fault.Within("its spec", r.err), err); err != nil {
		return nil, err
	}
	p.children.Precede(info, position, m.Inputs())
	if r.spec.Secret == "" {
		return []member.Member{m}, nil
	}
	secretInfo := member.NewInfo(object.NewID(kinds.Secret, "", r.spec.Secret), info.Group)
	secretInfo.After = []*member.Info{info}
	secret, err := p.children.Add(secretInfo, position, child.Resource{
		Empty: &corev1.Secret{}, Hooks: child.Hooks{Outputs: m.Outputs},
		Create: func() (client.Object, error) {
			return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.spec.Namespace, Name: r.spec.Secret}}, nil
		},
		Policy: func() child.Policy { return child.Policy{OnRemoval: r.spec.Policy.OnRemoval} },
	})
	return []member.Member{m, secret}, fault.Within("its outputs' Secret "+r.spec.Secret, err)
}
