package collaset

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
)

// An instance is an ID, its pod, and what is to become of them.
type instance struct {
	v1alpha1.InstanceContext
	key       string
	allocated bool // in this pass

	pod *corev1.Pod // nil unless it has one that is neither terminating nor ended
	// occupied is true until the last of its pods is gone. The ID and its claims are not freed before.
	occupied bool
	// from is what its pod runs, or else what is recorded. Goal is what it should run.
	from, goal version
	change     change
	successor  *instance
	// spared is true if a user wants it excluded, and excluded if that is allowed.
	spared, excluded bool

	claims []*corev1.PersistentVolumeClaim // of its next version, which may not exist yet
	hold   formation.Health
}

func (in *instance) leaving() bool {
	return in.Role == v1alpha1.InstanceScalingIn || in.Role == v1alpha1.InstanceRetired
}

// lost is what the instance comes back as. One that is being replaced keeps to what is known to work.
func (in *instance) lost() version {
	if in.successor != nil || in.change.how == byReplacing {
		return in.from
	}
	return in.goal
}

// next is what its slot wants.
func (in *instance) next() version {
	if in.pod == nil {
		return in.lost()
	}
	return in.goal
}

// roster is a set's instances and pods.
type roster struct {
	stored    v1alpha1.ResourceContextSpec
	instances []*instance // by ID
	byID      map[int32]*instance
	members   map[string]*member
	// reserved has the IDs on pods that are not members, or are yet to be. They may be using the IDs' claims.
	reserved      sets.Set[int32]
	strangersRead bool
	lowest        int32       // no ID below it is free
	incoming      int         // pods that are being included
	order         []*instance // the replicas, as an update takes them
}

func idOf(pod *corev1.Pod) (int32, bool) {
	id, err := strconv.ParseUint(cmp.Or(pod.Annotations[v1alpha1.InstanceIDKey], pod.Labels[v1alpha1.InstanceIDKey]), 10, 31)
	return int32(id), err == nil
}

func live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !workload.Ended(pod) }

func (c *collaSet) readRoster() error {
	records, err := formation.Members(c.ctx, c.view, &v1alpha1.ResourceContext{}, c.ownLabel())
	if err != nil {
		return err
	}
	pods, err := formation.Members(c.ctx, c.view, &corev1.Pod{}, nil)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(records, func(r *v1alpha1.ResourceContext) bool { return r.Name == c.Name }); i >= 0 {
		c.stored = records[i].Spec
	}
	c.byID, c.reserved = make(map[int32]*instance, len(c.stored.Contexts)), sets.New[int32]()
	for _, entry := range c.stored.Contexts {
		if c.byID[entry.ID] == nil && entry.ID >= 0 {
			c.add(entry)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	for _, pod := range pods {
		if c.selects(pod) {
			c.enlist(pod, c.seat(pod))
		}
	}
	c.drop(func(in *instance) bool { return !in.occupied && c.isReserved(in.ID) })
	slices.SortFunc(c.instances, byID)
	for _, in := range c.instances {
		if origin := c.byID[ptr.Deref(in.Replaces, -1)]; origin != nil && origin.Replaces == nil && origin.successor == nil {
			origin.successor = in
		}
	}
	return nil
}

func byID(a, b *instance) int { return cmp.Compare(a.ID, b.ID) }

func (c *collaSet) add(entry v1alpha1.InstanceContext) *instance {
	in := &instance{InstanceContext: entry, key: strconv.Itoa(int(entry.ID)), from: version{entry.Revision, entry.Decorations}}
	in.goal = in.from
	c.instances, c.byID[in.ID] = append(c.instances, in), in
	return in
}

// seat returns a pod's instance, and records its ID again if that is missing. It returns nil for a pod that has no ID of its own.
func (c *collaSet) seat(pod *corev1.Pod) *instance {
	id, valid := idOf(pod)
	in, runs := c.byID[id], versionOf(pod)
	switch {
	case !valid:
		return nil
	case in == nil && pod.DeletionTimestamp != nil:
		c.reserved.Insert(id)
		return nil
	case in == nil:
		in = c.add(v1alpha1.InstanceContext{ID: id, Revision: runs.revision, Decorations: runs.decorations, Role: when(has(pod, surgeLabel), v1alpha1.InstanceSpare)})
	}
	in.occupied, in.New = true, false
	if live(pod) && in.pod != nil {
		return nil
	}
	if live(pod) {
		in.pod, in.from, in.goal = pod, runs, runs
	}
	return in
}

// isReserved looks for the pods that were released, or orphaned, and still run. That takes a
// second list of pods, which a pass is spared while every ID has its pod and none is added.
func (c *collaSet) isReserved(id int32) bool {
	if !c.strangersRead {
		c.strangersRead = true
		labelled, err := c.podsOf(c.Name)
		c.note(err)
		for _, pod := range labelled {
			// One of ours that the roster lacks has only just arrived.
			if held, valid := idOf(pod); valid && c.members[pod.Name] == nil && !workload.Ended(pod) && (!metav1.IsControlledBy(pod, c) || !c.selects(pod)) {
				c.reserved.Insert(held)
			}
		}
	}
	return c.reserved.Has(id)
}

func (c *collaSet) podsOf(set string) ([]*corev1.Pod, error) {
	return formation.ListShared(c.ctx, c.view, &corev1.Pod{}, client.InNamespace(c.Namespace), client.MatchingLabels{v1alpha1.CollaSetKey: set})
}

func (c *collaSet) drop(which func(*instance) bool) {
	c.instances = slices.DeleteFunc(c.instances, which)
	maps.DeleteFunc(c.byID, func(_ int32, in *instance) bool { return which(in) })
}

func (c *collaSet) taken(id int32) bool { return c.byID[id] != nil || c.isReserved(id) }

// allocate takes the lowest ID that is free. A successor must start on empty claims, and a
// spare must not take retained ones with it, so these pass over the IDs that have any.
func (c *collaSet) allocate(role v1alpha1.InstanceRole, v version) *instance {
	for c.taken(c.lowest) {
		c.lowest++
	}
	id := c.lowest
	if role != v1alpha1.InstanceReplica && (role != v1alpha1.InstanceSpare || c.retention().WhenScaled == v1alpha1.DeleteClaims) {
		id = c.unusedFrom(id)
	}
	in := c.add(v1alpha1.InstanceContext{ID: id, Revision: v.revision, Decorations: v.decorations, Role: role, New: true})
	in.allocated = true
	return in
}

// unusedFrom returns the next ID that is free, and has no retained claims.
func (c *collaSet) unusedFrom(id int32) int32 {
	for c.taken(id) || len(c.claims.byID[strconv.Itoa(int(id))]) > 0 {
		id++
	}
	return id
}

func (c *collaSet) withRole(role v1alpha1.InstanceRole) (found []*instance) {
	for _, in := range c.instances {
		if in.Role == role {
			found = append(found, in)
		}
	}
	return found
}

// freeIDs drops those that have left, once no claim of theirs is waiting to be deleted.
func (c *collaSet) freeIDs() {
	gone := map[*instance]bool{}
	for _, in := range c.instances {
		gone[in] = in.leaving() && !in.occupied && c.claims.release(in)
	}
	c.drop(func(in *instance) bool { return gone[in] })
	slices.SortFunc(c.instances, byID)
	c.lowest = 0
}

func (c *collaSet) record() (spec v1alpha1.ResourceContextSpec) {
	spec.Contexts = make([]v1alpha1.InstanceContext, len(c.instances))
	for i, in := range c.instances {
		lost, entry := in.lost(), in.InstanceContext
		entry.Revision, entry.Decorations = lost.revision, lost.decorations
		entry.Updating = c.limited() && (lost.revision != in.from.revision || in.Updating && in.pod == nil)
		spec.Contexts[i] = entry
	}
	for _, name := range c.Spec.ScaleStrategy.PodToDelete {
		uid, bound := c.stored.Deletions[name]
		if m := c.members[name]; !bound && m != nil {
			uid = m.UID
		}
		if spec.Deletions == nil {
			spec.Deletions = map[string]types.UID{}
		}
		spec.Deletions[name] = uid
	}
	return spec
}

// recordSet keeps the record, while there is something in it.
func (c *collaSet) recordSet() formation.Resource {
	spec := c.record()
	// In a scale-out that flag would cost a write in each pass, so it waits for the last pod.
	lazy := slices.ContainsFunc(spec.Contexts, func(entry v1alpha1.InstanceContext) bool { return entry.New })
	same := func(stored, wanted v1alpha1.InstanceContext) bool {
		return stored.ID == wanted.ID && stored.Revision == wanted.Revision && slices.Equal(stored.Decorations, wanted.Decorations) &&
			stored.Role == wanted.Role && ptr.Equal(stored.Replaces, wanted.Replaces) && stored.Updating == wanted.Updating &&
			(stored.New == wanted.New || stored.New && lazy)
	}
	return formation.Set[*v1alpha1.ResourceContext]{
		Name: "ids", Strategy: rollout.Budgeted{}, Adopt: c.ownLabel(), Silent: true,
		Slots: when(len(spec.Contexts)+len(spec.Deletions) > 0, []formation.Slot{{Key: c.Name}}),
		Identify: func(r *v1alpha1.ResourceContext) (formation.Instance, bool) {
			stale := !slices.EqualFunc(r.Spec.Contexts, spec.Contexts, same) || !maps.Equal(r.Spec.Deletions, spec.Deletions)
			return formation.Instance{Key: r.Name, Health: formation.Ready(), Stale: stale}, true
		},
		Build: func(formation.Slot) (*v1alpha1.ResourceContext, error) {
			return &v1alpha1.ResourceContext{ObjectMeta: metav1.ObjectMeta{Name: c.Name, Labels: map[string]string{v1alpha1.CollaSetKey: c.Name}}, Spec: spec}, nil
		},
		Update: func(_ formation.Slot, r *v1alpha1.ResourceContext) error {
			r.Spec = spec
			return nil
		},
	}.ToResource()
}
