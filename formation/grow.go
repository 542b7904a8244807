package formation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// Policy.GrowClaims works round a StatefulSet's normal converge, which is given the
// live sizes so that the API server takes every other change. Then the claims grow, the
// owner's status records what others have set, and the object is deleted without its
// pods. A later pass finds it missing, and creates it with the new sizes.

func templatesPath() manifest.Path { return manifest.Fields("spec", "volumeClaimTemplates") }
func sizePath() manifest.Path      { return manifest.Fields("spec", "resources", "requests", "storage") }

func whenDeletedPath() manifest.Path {
	return manifest.Fields("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
}

// claimTemplate is a claim template that asks for a size.
type claimTemplate struct {
	name string
	size resource.Quantity
	tree manifest.Object // part of the StatefulSet's
}

func claimTemplates(set manifest.Object) (templates []claimTemplate, err error) {
	items, _ := set.Get(templatesPath()).([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		t := claimTemplate{tree: fields}
		t.name, _ = t.tree.Get(manifest.Fields("metadata", "name")).(string)
		size := t.tree.Get(sizePath())
		if size == nil {
			continue
		}
		if t.size, err = resource.ParseQuantity(fmt.Sprint(size)); err != nil {
			return nil, fmt.Errorf("claim template %q: the size %q is not a quantity", t.name, fmt.Sprint(size))
		}
		templates = append(templates, t)
	}
	return templates, nil
}

// resolveGrowth checks Policy.GrowClaims, once the rest of the policy is resolved.
func (p *pass) resolveGrowth(c *child) error {
	if c.id.kind != kinds.StatefulSet {
		return errors.New("only a StatefulSet has claim templates")
	}
	templates, err := claimTemplates(c.manifest)
	for _, t := range templates {
		t.tree.Set(sizePath(), t.size.String()) // as the API server spells it, or a live size would hash differently
	}
	c.templates = templates
	restarted := append(manifest.Fields("spec", "template"), annotationPath("kubectl.kubernetes.io/restartedAt")...)
	if c.manifest.Get(restarted) == nil {
		c.yielded = append(c.yielded, restarted) // ours once we have created it, and dropping it would roll the pods
	}
	// This default depends on the image that the object was created with, and then stays.
	for _, list := range [...]string{"initContainers", "containers"} {
		path := manifest.Fields("spec", "template", "spec", list)
		containers, _ := c.manifest.Get(path).([]any)
		for _, item := range containers {
			if container, _ := item.(map[string]any); container["imagePullPolicy"] == nil {
				c.yielded = append(c.yielded, append(slices.Clip(path),
					manifest.Step{Item: true, Name: "name", Value: fmt.Sprint(container["name"])}, manifest.Step{Name: "imagePullPolicy"}))
			}
		}
	}

	_, undeclared := p.cacheOf(kinds.Claim.WithVersion("v1"), useOwn|useEdit, "Edits")
	errs := []error{err, undeclared}
	if p.solo || !p.keepsStatus() {
		errs = append(errs, errors.New("a crash could lose what others have set on the StatefulSet, "+
			"as only a whole formation of an owner with a FormationStatus records that"))
	}
	if c.update != nil || c.onChange == CreateOnly || c.onChange == Replace && len(c.immutable) == 0 {
		errs = append(errs, errors.New("it goes with none of an Update hook, CreateOnly, and Replace without Policy.Immutable"))
	}
	for _, path := range c.ignored {
		if n := min(len(path), len(templatesPath())); slices.Equal(path[:n], templatesPath()[:n]) {
			errs = append(errs, fmt.Errorf("Policy.Ignore leaves %s to others", path))
		}
	}
	return errors.Join(errs...)
}

// resize is a claim template whose wanted size is not the live one.
type resize struct {
	template string
	from, to resource.Quantity
}

func (r resize) shrinks() bool { return r.to.Cmp(r.from) < 0 }

// holdSizes puts the live sizes into what is wanted, and notes those that differ.
func (p *pass) holdSizes(c *child, o *observation) error {
	// The live sizes mislead if they were made from the wanted ones, by a webhook.
	if o.live == nil || slices.Contains(strings.Fields(o.live.GetAnnotations()[immutableKey]), immutableEntry(o.want, templatesPath())) {
		return nil
	}
	live, err := manifest.Decode(o.live)
	if err != nil {
		return err
	}
	o.want = o.want.Clone()
	wanted, wantedErr := claimTemplates(o.want)
	existing, existingErr := claimTemplates(live)
	for _, t := range wanted {
		i := slices.IndexFunc(existing, func(e claimTemplate) bool { return e.name == t.name })
		if i >= 0 && !existing[i].size.Equal(t.size) {
			o.resizes = append(o.resizes, resize{t.name, existing[i].size, t.size})
			t.tree.Set(sizePath(), existing[i].size.String())
		}
	}
	// Orphaning frees the claims too, but a sync of the StatefulSet controller that is
	// under way could tie one to the old object again, and it would be collected.
	if len(o.resizes) > 0 && p.stored[c.id].kept != "" && c.deletesClaims() {
		o.want.Set(whenDeletedPath(), string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType))
	}
	return errors.Join(wantedErr, existingErr)
}

func (c *child) deletesClaims() bool {
	return c.manifest.Get(whenDeletedPath()) == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
}

// grow goes on from the converge that observed o, and has left the step as it is.
func (p *pass) grow(ctx context.Context, c *child, o observation, gate string, step *Step) {
	// Behind a gate or a pause nothing below is written, but a plan shows it. Whatever
	// else kept the other changes from being applied keeps the sizes too.
	held := step.Reason == reasonGated && gate != "" || step.Reason == reasonPaused && p.readOnly
	if !o.settled && !held || o.live == nil || o.want == nil || o.sealed {
		return
	}
	health := p.growth(ctx, c, o, gate, step)
	if health.State == status.Failed || health.State != status.Ready && step.State != status.Failed {
		step.Health = health
	}
}

func (p *pass) growth(ctx context.Context, c *child, o observation, gate string, step *Step) Health {
	switch shrunk := slices.IndexFunc(o.resizes, resize.shrinks); {
	case o.frozen && len(o.resizes) > 0:
		return heldByFreeze()
	case o.frozen:
		return ready()
	case shrunk >= 0:
		if p.rehearsal != nil {
			p.rehearsal.note(c.id).Blocked = step.Action == ActionNone
		}
		r := o.resizes[shrunk]
		return failed(reasonCannotShrink, "claim template %q cannot shrink from %s to %s, as no volume can: ask for %[2]s or more", r.template, &r.from, &r.to)
	}
	var set appsv1.StatefulSet
	if err := copyInto(&set, o.live); err != nil {
		return p.explain(err)
	}
	health := p.growClaims(ctx, c, &set, len(o.resizes) > 0, gate)
	if len(o.resizes) == 0 {
		return health
	}
	if !step.Done || health.State == status.Ready {
		step.Action, step.Done = ActionReplace, false
		p.planResizes(c, o)
	}
	switch {
	case health.State != status.Ready:
		return health
	case gate != "":
		return waiting(reasonGated, "waiting for %s", gate)
	case p.readOnly:
		return paused(ActionReplace)
	}
	health, step.Done = p.replaceAroundPods(ctx, c, o, &set)
	return health
}

func (p *pass) planResizes(c *child, o observation) {
	if p.rehearsal == nil {
		return
	}
	note := p.rehearsal.note(c.id)
	for _, r := range o.resizes {
		path := slices.Concat(templatesPath(), manifest.Path{{Item: true, Name: "name", Value: r.template}}, sizePath())
		note.Changes = append(note.Changes, Change{path.String(), jsonText(r.from.String()), jsonText(r.to.String())})
	}
}

// replaceAroundPods deletes the StatefulSet and leaves its pods, once nothing would be lost with it.
func (p *pass) replaceAroundPods(ctx context.Context, c *child, o observation, set *appsv1.StatefulSet) (health Health, deleted bool) {
	kept, err := p.keptValues(c, o)
	if err != nil {
		return p.explain(err), false
	}
	growing := waiting(reasonGrowing, "it is being replaced for its larger claim templates, while its pods keep running")
	if p.rehearsal != nil {
		return growing, true
	}
	c.memory.record.kept = kept
	switch recorded := p.stored[c.id].kept == kept; {
	case !recorded && storedRecords(p.memory.sent.owner)[c.id].kept == kept:
		return failed(reasonCannotGrow, "its claims have grown, but the API server drops status.resources[].kept, which replacing it needs: "+
			"update the CRD of %s, and restart the operator", p.self.kind.Kind), false
	case !recorded, c.deletesClaims() && set.Status.ObservedGeneration < set.Generation:
		return growing, false // the write of either status starts the next pass
	}
	again, problem := p.attempt(ctx, c.id, c.memory, o.live, ActionReplace, o.hash, func() error {
		if err := p.confirmOnce(); err != nil {
			return err
		}
		next := o
		next.want, next.record = c.manifest, c.memory.record
		if err := p.tryCreate(ctx, c, next); err != nil {
			return err
		}
		return p.delete(ctx, c.cache, o.live, metav1.DeletePropagationOrphan)
	})
	switch {
	case again:
		p.wakeIn(0)
		return growing, false
	case problem != nil:
		return p.explain(problem), false
	}
	p.announce(c.id, ActionReplace, nil)
	return growing, true
}

// keptValues returns, as JSON by path, the live values that are left to others. A null
// is one that is absent, and must stay so.
func (p *pass) keptValues(c *child, o observation) (string, error) {
	owners, err := managed.Read(o.live, fieldManager(p.name))
	if err != nil {
		return "", err
	}
	if added := owners.Added(manifest.Fields("spec", "template"), c.yielded); len(added) > 0 {
		return "", verdict{failed(reasonCannotGrow, "its claims have grown, but replacing it would restart its pods, as someone has added %s: "+
			"remove that, or name it in Policy.Ignore", shorten(strings.Join(added, ", "), maxMessage/2))}
	}
	live, err := manifest.Decode(o.live)
	if err != nil {
		return "", err
	}
	values := map[string]any{}
	for _, path := range c.yielded {
		values[path.String()] = live.Get(path)
	}
	text, err := json.Marshal(values)
	return string(text), err
}

// restoreKept puts what keptValues returned into the object that is about to be created.
func (c *child) restoreKept(body manifest.Object, kept string) error {
	if kept == "" {
		return nil
	}
	var values map[string]any
	if err := kjson.Unmarshal([]byte(kept), &values); err != nil {
		return verdict{failed(reasonInvalid, "its entry in the owner's status.resources has a malformed kept: %v", err)}
	}
	for _, path := range c.yielded {
		if value, ok := values[path.String()]; ok {
			body.Set(path, value)
		}
	}
	return nil
}
