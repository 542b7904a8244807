package child

import (
	"context"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// kindRules is all that is special about one kind of child. The methods are in the order in
// which a pass calls them. A value serves one child for one pass, so it may keep state between them.
//
// To give a kind a rule, add a type to a file named after the kind. Embed workload if the kind
// makes pods, and otherwise plain. Override the methods that it needs, and return it from rulesFor,
// above the case for workloads. The rules only add facts to the observation. If decide should act
// on a new sort of fact, give the observation a field that names no kind.
//
// Readiness that can be read from the object alone does not belong here, but in package resources.
type kindRules interface {
	// compile checks and completes the child's draft. The draft is kept while the wanted object
	// and the policy stay the same, so compile is not called in every pass.
	compile(c *child) error
	// link is called once all children are known, with their sources and usedBy.
	link(c *child)
	// lookAhead is called before the first group, while no child is converging. It may add to the waits of any child.
	lookAhead(ctx context.Context, c *child)
	// mark adjusts the mark that the child should have. Live may be nil.
	mark(c *child, live client.Object, m *ownership.Mark)
	// want adjusts what is wanted, given the live object, before that is hashed. It must
	// replace o.want rather than change it.
	want(c *child, o *observation) error
	// withoutSecrets returns a copy of obj that digests for others' eyes may be made of, or nil if obj itself will do.
	withoutSecrets(obj manifest.Object) manifest.Object
	// inspect adds to the observation, after the live object has been compared. o.live may
	// be nil, and for a child that runs once it may be terminating.
	inspect(ctx context.Context, c *child, o *observation) error
	// settles reports whether an observation that needs no action depends on nothing but the draft,
	// the inputs, and the live object without its status. If so, later passes call resume in place of want and inspect.
	settles(c *child, o *observation) bool
	// resume completes the observation of a settled child, or reports false if a whole one is needed after all.
	resume(c *child, o *observation) bool
	// fill changes the body of a write. With Replace it is that of the new object's dry run.
	fill(c *child, o *observation, action member.Action, body manifest.Object) error
	// judge corrects the verdict of the resource's Health hook, with what the object does not show.
	judge(ctx context.Context, c *child, live client.Object, h health.Health) health.Health
	// allocatedFields names the fields whose values the API server picks, and that must then stay.
	allocatedFields() []string
	// restarts counts, for a plan, the pods that replacing or changing the live object would restart.
	restarts(c *child, o *observation, replaced bool, changes []managed.Change) int
	// dataFields are the top-level fields that are kept out of the owner's status while the child is replaced.
	dataFields() []string
}

func rulesFor(kind schema.GroupKind) kindRules {
	switch {
	case kind == kinds.Secret:
		return &secret{}
	case kind == kinds.ConfigMap:
		return configMap{}
	case kind == kinds.Service:
		return service{}
	case kind == kinds.Claim:
		return &claim{}
	case kind == kinds.Job:
		return &job{}
	case kind == kinds.StatefulSet:
		return statefulSet{}
	case kind == kinds.Pod:
		return pod{}
	case kind.Group == rbacv1.GroupName && strings.HasSuffix(kind.Kind, "RoleBinding"):
		return binding{}
	case kinds.MakesPods(kind):
		return workload{}
	}
	return plain{}
}

// plain is a kind with nothing special about it.
type plain struct{}

func (plain) compile(*child) error                                            { return nil }
func (plain) link(*child)                                                     {}
func (plain) lookAhead(context.Context, *child)                               {}
func (plain) dataFields() []string                                            { return nil }
func (plain) mark(*child, client.Object, *ownership.Mark)                     {}
func (plain) want(*child, *observation) error                                 { return nil }
func (plain) withoutSecrets(manifest.Object) manifest.Object                  { return nil }
func (plain) inspect(context.Context, *child, *observation) error             { return nil }
func (plain) settles(*child, *observation) bool                               { return true }
func (plain) resume(*child, *observation) bool                                { return true }
func (plain) fill(*child, *observation, member.Action, manifest.Object) error { return nil }

func (plain) judge(_ context.Context, _ *child, _ client.Object, h health.Health) health.Health {
	return h
}

func (plain) restarts(*child, *observation, bool, []managed.Change) int { return 0 }
func (plain) allocatedFields() []string                                 { return nil }
