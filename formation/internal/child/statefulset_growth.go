package child

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/edit"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// growth is the follow-up that brings a StatefulSet's claims and claim templates to their wanted
// sizes. First the claims grow. Then the owner's status records what others have set on the
// StatefulSet, and it is deleted without its pods. A later pass finds it missing, and creates it
// with the new sizes. What the new object takes over from the old is in statefulset_handover.go.
//
// Growth waits for earlier groups, and stops while the owner is paused. Once the old StatefulSet
// is deleted, the new one is created without waiting.
type growth struct {
	set      *child
	observed *observation
	resizes  []resize

	claims       []member.Result // those that needed an edit
	awaitsStatus bool            // only a write of a status stands before the delete
}

// resize is a claim template whose wanted size is not the live one.
type resize struct {
	template string
	from, to resource.Quantity
}

func (r resize) shrinks() bool { return r.to.Cmp(r.from) < 0 }

func (g *growth) run(ctx context.Context, gate member.Gate, live client.Object, wrote bool) member.Result {
	c := g.set
	if old := c.all.Replaced.get(c.ID); old != nil && old.Growth != nil && old.UID != live.GetUID() {
		if h := c.all.finishHandOver(ctx, gate, c.ID, old, live, &c.memory.handOver); !h.IsReady() {
			return member.Result{Health: h}
		}
	}
	if !c.policy.GrowClaims {
		return member.Result{Health: health.Ready()}
	}
	changing := len(g.resizes) > 0
	switch shrunk := slices.IndexFunc(g.resizes, resize.shrinks); {
	case g.observed.frozen && changing:
		return member.Result{Health: heldByFreeze()}
	case g.observed.frozen:
		return member.Result{Health: health.Ready()}
	case shrunk >= 0:
		r := g.resizes[shrunk]
		return member.Result{Health: health.Failed(status.ReasonCannotShrink,
			"claim template %q cannot shrink from %s to %s, as no volume can: ask for %[2]s or more", r.template, &r.from, &r.to)}
	}
	converted, err := object.As(&appsv1.StatefulSet{}, live)
	set, _ := converted.(*appsv1.StatefulSet)
	if err != nil {
		return member.Result{Health: g.set.env.Explain.Error(err)}
	}
	r := member.Result{Health: g.growClaims(ctx, gate, set)}
	// A write that was made says more than a Replace that still waits for the claims.
	showWrite := wrote && !r.Health.IsReady()
	if !changing || showWrite {
		return r
	}
	r.Action = member.Replace
	switch hold := gate.Hold(member.Replace); {
	case !r.Health.IsReady():
	case hold.IsSet():
		r.Health = hold
	default:
		r.Health, r.Done = g.replaceAroundPods(ctx, live, set)
	}
	return r
}

func (g *growth) describe(d *member.Description) {
	for _, r := range g.claims {
		d.Members = append(d.Members, r.Member.Describe(r))
	}
	onlyShrinks := d.Health.Reason == status.ReasonCannotShrink && d.Action == member.None
	d.Blocked, d.Done = d.Blocked || onlyShrinks, d.Done || g.awaitsStatus
	if d.Action != member.Replace {
		return
	}
	for _, r := range g.resizes {
		path := slices.Concat(templatesPath(), manifest.Path{{Item: true, Name: "name", Value: r.template}}, sizePath())
		d.Changes = append(d.Changes, diff.NewChange(path.String(), r.from.String(), r.to.String()))
	}
}

// maxGap is how many ordinals in a row may lack a claim before the search ends. Claims
// are made in order, and a mistyped number of replicas must not cost a watch for each.
const maxGap = 500

// growClaims raises the requests that are below their template's. It is ready once they
// are raised: a volume may not grow until its pod restarts, or ever.
//
// It finds the claims by name. One without the selector's labels is a stranger's, and counts
// only while the templates are changing, and only if a pod is to mount it.
func (g *growth) growClaims(ctx context.Context, gate member.Gate, set *appsv1.StatefulSet) health.Health {
	c, env := g.set, g.set.env
	if err := env.Caches.Kinds[kinds.Claim].Check(c.ID.Key.Namespace); err != nil {
		return env.Explain.Error(fault.Within("reading its claims", err))
	}
	selector := labels.Set(ptr.Deref(set.Spec.Selector, metav1.LabelSelector{}).MatchLabels)
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	end := first + int(ptr.Deref(set.Spec.Replicas, 1))
	var claims []member.Member
	for _, t := range c.claimSizes {
		for ordinal, gap := first, 0; gap < maxGap; ordinal++ {
			if gap > 0 && ordinal >= end { // claims that a scale-down has left follow without a gap
				break
			}
			id := c.ID.Beside(kinds.Claim, fmt.Sprintf("%s-%s-%d", t.name, set.Name, ordinal))
			found := env.Read.Peek(id)
			if found == nil {
				gap++
				continue
			}
			gap = 0
			labelled := len(selector) > 0 && selector.AsSelectorPreValidated().Matches(labels.Set(found.GetLabels()))
			toBeMounted := len(g.resizes) > 0 && ordinal < end
			counts := labelled || toBeMounted
			if counts && !c.all.Has(id) { // a child has a size of its own
				claims = append(claims, &growingClaim{Info: member.NewInfo(id, c.Group), env: env, size: t.size, labelled: labelled, memory: c.memory.edits[id]})
			}
		}
	}

	results := member.ConvergeGroup(ctx, claims, gate)
	c.memory.edits = map[object.ID]*edit.Memory{}
	for _, r := range results {
		if claim, _ := r.Member.(*growingClaim); r.Action != member.None {
			c.memory.edits[r.ID], g.claims = claim.memory, append(g.claims, r)
		}
	}
	if member.FirstUnready(results) == nil {
		return health.Ready()
	}
	return member.Summarize(results).Health
}

// growingClaim is a claim that a StatefulSet uses, or would if it were scaled up.
type growingClaim struct {
	*member.Info
	env  *member.Env
	size resource.Quantity // its template's
	// labelled is set if it has the selector's labels, as those made from the template do.
	labelled bool
	memory   *edit.Memory
	edit     member.Member
}

func (c *growingClaim) Converge(ctx context.Context, gate member.Gate) member.Result {
	r := member.Result{Info: c.Info, Health: health.Ready()}
	claim := &corev1.PersistentVolumeClaim{}
	live, err := c.env.Read.Object(ctx, c.ID)
	if live != nil {
		err = object.CopyInto(claim, live)
	}
	largeEnough := claim.Spec.Resources.Requests.Storage().Cmp(c.size) >= 0 || claim.Status.Capacity.Storage().Cmp(c.size) >= 0
	switch {
	case err != nil:
		r.Health = c.env.Explain.Error(err)
		c.env.Wake.Repeat(pace.BackOff(3))
	case live == nil, object.IsDeleting(live), largeEnough:
	case claim.Status.Phase == corev1.ClaimBound:
		if c.memory == nil {
			c.memory = &edit.Memory{}
		}
		c.edit = edit.New(c.env, c.Info, edit.Spec{Seen: claim, Change: c.raise, Use: catalog.Edit}, c.memory)
		r = c.edit.Converge(ctx, gate)
		if r.Health.IsFailed() {
			r.Health = health.Failed(status.ReasonCannotGrow, "it cannot grow to %s in class %q: %s", &c.size, ptr.Deref(claim.Spec.StorageClassName, ""), r.Health.Message)
		}
	case !c.labelled: // only a bound claim can grow, and a labelled one is found again when it is
		r.Health = health.Waiting(status.ReasonGrowing, "waiting for it to be bound, so that it can grow to %s", &c.size)
	}
	return r
}

func (c *growingClaim) raise(obj client.Object) {
	claim, _ := obj.(*corev1.PersistentVolumeClaim)
	if claim.Spec.Resources.Requests == nil {
		claim.Spec.Resources.Requests = corev1.ResourceList{}
	}
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = c.size
}

func (c *growingClaim) Describe(r member.Result) member.Description { return c.edit.Describe(r) }

// replaceAroundPods deletes the StatefulSet and leaves its pods, once nothing would be lost with it.
func (g *growth) replaceAroundPods(ctx context.Context, live client.Object, set *appsv1.StatefulSet) (h health.Health, deleted bool) {
	c, env := g.set, g.set.env
	kept, err := g.keptValues(ctx, live)
	if err != nil {
		return env.Explain.Error(err), false
	}
	passedOn, err := g.newHandOver(live, set)
	if err != nil {
		return env.Explain.Error(err), false
	}
	growing := health.Waiting(status.ReasonGrowing, "it is being replaced for its larger claim templates, while its pods keep running")
	c.memory.record.Kept = kept
	recorded := valuesIn(env.Stored[c.ID].Kept) == kept
	if !recorded && member.RecordsOf(env.SentStatus)[c.ID].Kept == kept {
		return health.Failed(status.ReasonCannotGrow, "its claims have grown, but the API server drops status.resources[].kept, which replacing it needs: "+
			"update the CRD of %s, and restart the operator", env.Owner.GVK.Kind), false
	}
	mayStillDeleteClaims := deletesClaims(c.manifest()) && set.Status.ObservedGeneration < set.Generation
	if !recorded {
		c.all.Replaced.forget(c.ID) // that of a delete which failed has other values
	}
	if !recorded || mayStillDeleteClaims {
		g.awaitsStatus = true // the write of either status starts the next pass
		return growing, false
	}
	next := *g.observed
	next.want, next.record, next.growth = c.manifest(), c.memory.record, passedOn
	next.live, next.decoded = live, nil
	attempt := member.Attempt{ID: c.ID, Kind: c.cache, Seen: live, Action: member.Replace, Token: next.hash, Retry: &c.memory.retry}
	err = env.Attempt(ctx, attempt, func() error {
		if err := passedOn.tryRevision(ctx, c, set); err != nil {
			return err
		}
		return c.deleteForReplace(ctx, &next, write.Delete{Kind: c.cache, Object: live, Propagation: metav1.DeletePropagationOrphan})
	})
	switch {
	case errors.Is(err, member.ErrStale):
		env.Wake.RetryIn(0)
		return growing, false
	case err != nil:
		return env.Explain.Error(err), false
	}
	env.Announce(c.ID, member.Replace)
	return growing, true
}

// checkTemplateStays refuses to replace a StatefulSet whose pod template has what others have added.
func (g *growth) checkTemplateStays(ctx context.Context, live client.Object) error {
	c, template := g.set, manifest.Fields("spec", "template")
	owners, err := managed.Read(live, c.env.Manager())
	if err != nil {
		return err
	}
	added := owners.Added(template, c.yielded)
	if len(added) == 0 {
		return nil
	}
	// Whoever has restored or updated the object holds the API server's defaults too, which a new one gets again.
	first, err := c.env.Write.FirstInstall(ctx, c.manifest())
	if err != nil {
		return err
	}
	if first != nil {
		tree, _ := manifest.Decode(live) // it has been decoded before
		added = managed.Surplus(template, tree.Without(c.yielded), first.Without(c.yielded))
	}
	if len(added) == 0 {
		return nil
	}
	return health.Failed(status.ReasonCannotGrow, "its claims have grown, but replacing it would restart its pods, as someone has added %s: "+
		"remove that, or name it in Policy.Ignore", health.Shorten(strings.Join(added, ", "), health.MaxMessage/2)).Err()
}

// keptValues returns, as JSON by path, the live values that are left to others. A null
// is a value that is absent, and must stay so.
func (g *growth) keptValues(ctx context.Context, live client.Object) (string, error) {
	if err := g.checkTemplateStays(ctx, live); err != nil {
		return "", err
	}
	tree, err := manifest.Decode(live)
	if err != nil {
		return "", err
	}
	var paths []manifest.Path
	values, want := map[string]any{}, g.set.manifest().Plain()
	for _, path := range g.set.yielded {
		value := tree.Get(path)
		secretFromBuild := reflect.DeepEqual(value, want.Get(path)) && quotesSecret(value, g.set.env.Secrets.Redact)
		if !secretFromBuild { // Build will give that again
			values[path.String()], paths = value, append(paths, path)
		}
	}
	return kept{values: values}.String(), g.checkFitForStatus(tree, paths)
}
