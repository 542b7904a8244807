package child

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// statefulSet implements Policy.GrowClaims. The API server refuses any change to a claim template,
// so the StatefulSet is first converged with its live sizes, which lets every other change
// through. The new sizes are left to a follow-up, in statefulset_growth.go.
type statefulSet struct{ workload }

func templatesPath() manifest.Path { return manifest.Fields("spec", "volumeClaimTemplates") }
func sizePath() manifest.Path      { return manifest.Fields("spec", "resources", "requests", "storage") }

func whenDeletedPath() manifest.Path {
	return manifest.Fields("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
}

func whenScaledPath() manifest.Path {
	return manifest.Fields("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
}

// deletesClaims reports whether deleting an object deletes its claims. It goes by the field, and
// not the kind, since other operators' StatefulSets have the field too.
func deletesClaims(obj manifest.Object) bool {
	return obj.Get(whenDeletedPath()) == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
}

// checkReplaceable refuses a Replace that would delete claims.
func checkReplaceable(o *observation) error {
	if deletesClaims(o.tree()) {
		return health.Failed(status.ReasonImmutableField, "%s cannot change in place, and replacing the object would delete its claims: "+
			"first set %s to Retain", strings.Join(o.immutable, ", "), whenDeletedPath()).Err()
	}
	return nil
}

// claimTemplate is a claim template that asks for a size.
type claimTemplate struct {
	name string
	size resource.Quantity
	tree manifest.Object // part of the StatefulSet's
}

// claimSize is a claimTemplate that does not keep the manifest alive.
type claimSize struct {
	name string
	size resource.Quantity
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
		if t.size, err = manifest.ParseQuantity(fmt.Sprint(size)); err != nil {
			return nil, fmt.Errorf("claim template %q: the size %q is not a quantity", t.name, fmt.Sprint(size))
		}
		templates = append(templates, t)
	}
	return templates, nil
}

func (r statefulSet) compile(c *child) error {
	errs := []error{r.workload.compile(c)}
	if c.policy.HasMemberHooks {
		errs = append(errs, compileMemberHooks(c))
	}
	if c.policy.GrowClaims {
		errs = append(errs, compileGrowth(c))
	}
	return errors.Join(errs...)
}

func compileGrowth(c *child) error {
	c.dependsOnLive = true
	templates, err := claimTemplates(c.manifest())
	for _, t := range templates {
		t.tree.Set(sizePath(), t.size.String()) // as the API server spells it, or a live size would hash differently
		c.claimSizes = append(c.claimSizes, claimSize{t.name, t.size})
	}
	yieldWhatRollsPods(c)

	_, undeclared := c.env.Caches.For(kinds.Claim.WithVersion("v1"), catalog.Own|catalog.Edit, "Edits")
	replacesForAnyChange := c.policy.OnChange == replace && len(c.immutable) == 0
	errs := []error{
		err, undeclared,
		fault.If(!c.env.KeepsRecords, "a crash could lose what others have set on the StatefulSet, "+
			"as only a whole formation of an owner with a FormationStatus records that"),
		fault.If(c.hooks.Update != nil || c.policy.OnChange == createOnly || replacesForAnyChange,
			"it goes with none of an Update hook, CreateOnly, and Replace without Policy.Immutable"),
	}
	for _, path := range c.ignored {
		n := min(len(path), len(templatesPath()))
		errs = append(errs, fault.If(slices.Equal(path[:n], templatesPath()[:n]), "Policy.Ignore leaves %s to others", path))
	}
	return fault.Within("Policy.GrowClaims", errors.Join(errs...))
}

// yieldWhatRollsPods keeps the parts of the pod template that a new StatefulSet would lack or
// default differently.
func yieldWhatRollsPods(c *child) {
	restarted := append(manifest.Fields("spec", "template"), manifest.Annotation("kubectl.kubernetes.io/restartedAt")...)
	if c.manifest().Get(restarted) == nil {
		c.yielded = append(c.yielded, restarted)
	}
	// This default may be that of an earlier image, and must stay until the image changes.
	for _, list := range [...]string{"initContainers", "containers"} {
		path := manifest.Fields("spec", "template", "spec", list)
		containers, _ := c.manifest().Get(path).([]any)
		for _, item := range containers {
			if container, _ := item.(map[string]any); container["imagePullPolicy"] == nil {
				c.yielded = append(c.yielded, append(slices.Clip(path),
					manifest.Step{Item: true, Name: "name", Value: fmt.Sprint(container["name"])}, manifest.Step{Name: "imagePullPolicy"}))
			}
		}
	}
}

// releasePullPolicies ends that for the containers whose image changes, as their pods roll anyway.
func releasePullPolicies(c *child, o *observation) {
	o.yielded = slices.DeleteFunc(slices.Clone(o.yielded), func(path manifest.Path) bool {
		container := path[:len(path)-1]
		if path[len(container)].Name != "imagePullPolicy" || slices.ContainsFunc(c.ignored, path.HasPrefix) {
			return false
		}
		image := append(slices.Clip(container), manifest.Step{Name: "image"})
		return !slices.ContainsFunc(c.ignored, image.HasPrefix) && o.want.Get(image) != o.tree().Get(image)
	})
}

func (statefulSet) want(c *child, o *observation) error {
	if c.policy.GrowClaims && o.live != nil {
		releasePullPolicies(c, o)
	}
	if err := wantLiveSizes(c, o); err != nil || c.hooks.Members == nil {
		return err
	}
	o.followUp = &steps{set: c, observed: o, growth: o.followUp, wanted: number(c.manifest(), "spec", "replicas")}
	o.want = o.want.Clone()
	o.want.Set(replicasPath(), int64(grantedReplicas(c, o)))
	return nil
}

// wantLiveSizes puts the live sizes into what is wanted, and leaves those that differ to the follow-up.
func wantLiveSizes(c *child, o *observation) error {
	g := &growth{set: c, observed: o}
	if old := c.all.Replaced.get(c.ID); old != nil && old.Growth != nil {
		o.followUp, o.record.Kept = g, old.kept
		for _, added := range old.Growth.Added { // ours until they are given back
			if c.manifest().Get(added.Path) == nil {
				o.yielded = append(o.yielded, added.Path)
			}
		}
	}
	o.ungated = o.record.Kept != "" // growth has deleted it, and nothing looks after its pods
	if !c.policy.GrowClaims {
		return nil
	}
	o.followUp = g
	// The live sizes mislead if they were made from the wanted ones, by a webhook.
	if o.live == nil || slices.Contains(strings.Fields(o.live.GetAnnotations()[ownership.ImmutableKey]), immutableEntry(o.want, templatesPath())) {
		return nil
	}
	o.want = o.want.Clone()
	wanted, wantedErr := claimTemplates(o.want)
	existing, existingErr := claimTemplates(o.tree())
	for _, t := range wanted {
		i := slices.IndexFunc(existing, func(e claimTemplate) bool { return e.name == t.name })
		if i >= 0 && !existing[i].size.Equal(t.size) {
			g.resizes = append(g.resizes, resize{t.name, existing[i].size, t.size})
			t.tree.Set(sizePath(), existing[i].size.String())
		}
	}
	// Orphaning frees the claims too, but a sync of the StatefulSet controller that is
	// under way could tie one to the old object again, and it would be collected.
	if len(g.resizes) > 0 && c.env.Stored[c.ID].Kept != "" && deletesClaims(c.manifest()) {
		o.want.Set(whenDeletedPath(), string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType))
	}
	return errors.Join(wantedErr, existingErr)
}

func (statefulSet) settles(c *child, o *observation) bool {
	g, _ := o.followUp.(*growth)
	isGrowing := o.record.Kept != "" || g != nil && len(g.resizes) > 0
	return c.hooks.Members == nil && !isGrowing
}

// resume has the claims looked at in every pass, since a small one may turn up at any time.
func (statefulSet) resume(c *child, o *observation) bool {
	if c.policy.GrowClaims {
		o.followUp = &growth{set: c, observed: o}
	}
	return c.all.Replaced.get(c.ID) == nil
}

// fill gives a new StatefulSet the values that were kept of the one that was deleted to grow.
func (statefulSet) fill(c *child, o *observation, action member.Action, body manifest.Object) error {
	if c.hooks.Members != nil && !o.keepsContent(action) {
		body.Map("metadata", "annotations")[ownership.MembersKey] = strconv.Itoa(number(o.want, "spec", "replicas"))
	}
	isNew := action == member.Create || action == member.Replace
	if action == member.Create && c.policy.GrowClaims {
		spareClaims(c, body)
	}
	if !isNew || o.record.Kept == "" {
		return nil
	}
	k, err := parseKept(o.record.Kept)
	if err != nil {
		return health.Failed(status.ReasonInvalid, "its entry in the owner's status.resources has a malformed kept: %v", err).Err()
	}
	for _, path := range c.yielded {
		if value, ok := k.values[path.String()]; ok {
			body.Set(path, value)
		}
	}
	passedOn := o.growth // in the dry run
	if k.old != nil {
		passedOn = k.old.Growth
	}
	if passedOn == nil {
		return nil
	}
	for _, added := range passedOn.Added {
		if fitsBeside(added.Path, c.manifest()) {
			body.Set(added.Path, added.Value)
		}
	}
	return nil
}

// spareClaims is for a StatefulSet that leaves its replicas to others, and deletes the claims that a
// scale-down frees. Should the record of its replicas be lost, it would start with one, and delete
// the claims of the others. So it starts with a replica for each claim.
func spareClaims(c *child, body manifest.Object) {
	replicas, whenScaled := replicasPath(), whenScaledPath()
	leftToOthers := slices.ContainsFunc(c.yielded, func(path manifest.Path) bool { return slices.Equal(path, replicas) })
	if !leftToOthers || body.Get(whenScaled) != string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType) {
		return
	}
	first, _ := body.Get(manifest.Fields("spec", "ordinals", "start")).(int64)
	count, _ := body.Get(replicas).(int64)
	hasClaim := func(template string) bool {
		claim := c.env.Read.Peek(c.ID.Beside(kinds.Claim, fmt.Sprintf("%s-%s-%d", template, c.ID.Key.Name, first+count)))
		return claim != nil && claim.GetDeletionTimestamp() == nil
	}
	for slices.ContainsFunc(body.ClaimTemplates(), hasClaim) {
		count++
		body.Set(replicas, count)
	}
}

// fitsBeside reports whether what someone had added at a path can go on a wanted StatefulSet.
func fitsBeside(path manifest.Path, want manifest.Object) bool {
	strategy := manifest.Fields("spec", "updateStrategy")
	inStrategy := path.HasPrefix(strategy)
	takesNoSettings := want.Get(append(strategy, manifest.Step{Name: "type"})) == string(appsv1.OnDeleteStatefulSetStrategyType)
	displaced := inStrategy && takesNoSettings
	return want.Get(path) == nil && !displaced
}
