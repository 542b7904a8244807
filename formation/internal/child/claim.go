package child

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// claim notes in a PersistentVolumeClaim's mark which generated Secrets its data may depend on,
// and does not wait for a claim that itself waits for a pod.
type claim struct {
	plain
	guards []*child // the generated Secrets of the workloads that mount it
}

func (r *claim) link(c *child) {
	for _, user := range c.usedBy {
		for _, source := range user.sources {
			if !source.generates() {
				continue
			}
			r.guards = append(r.guards, source)
			if source.position == c.position {
				c.After = append(c.After, source.Info) // so that one write makes the claim and marks it
			}
		}
	}
}

// mark never drops a name from GuardedBy: the name matters just when its Secret is gone.
func (r *claim) mark(c *child, live client.Object, m *ownership.Mark) {
	var names []string
	if live != nil {
		names = strings.Fields(c.markOf(live).GuardedBy)
	}
	for _, guard := range r.guards {
		if found := c.env.Read.Peek(guard.ID); found != nil {
			relation, _ := c.env.Judge.Relation(ownership.MarkOf(guard.ID, found), found)
			if relation == ownership.Ours || relation == ownership.Returning {
				names = append(names, guard.ID.Key.Name)
			}
		}
	}
	slices.Sort(names)
	m.GuardedBy = strings.Join(slices.Compact(names), " ")
}

// want leaves the size to whoever has made the claim larger, since no volume can shrink.
func (*claim) want(c *child, o *observation) error {
	size := o.want.Get(sizePath())
	if o.live == nil || size == nil {
		return nil
	}
	converted, err := object.As(&corev1.PersistentVolumeClaim{}, o.live)
	live, ok := converted.(*corev1.PersistentVolumeClaim)
	if err != nil || !ok {
		return err
	}
	if wanted, err := resource.ParseQuantity(fmt.Sprint(size)); err != nil || live.Spec.Resources.Requests.Storage().Cmp(wanted) <= 0 {
		return nil //nolint:nilerr // the API server names a size that is no quantity
	}
	// If the live size is our own earlier one, the API server tells the author that it cannot shrink.
	owners, err := managed.Read(o.live, c.env.Manager())
	ourOwn := err == nil && owners.MustCarry(sizePath())
	if applied, _ := readApplied(o.live); applied != nil {
		ourOwn = applied.Had(o.tree().Get(sizePath()), "spec", "resources", "requests", "storage")
	}
	if !ourOwn || o.relation == ownership.Unowned {
		o.yielded = append(o.yielded, sizePath())
	}
	return err
}

func (*claim) allocatedFields() []string { return []string{"storageClassName", "volumeName"} }

// judge counts a claim as ready if it is pending only because no pod uses it yet. Waiting
// for it would hold back the very pod that it waits for. Only its StorageClass shows this.
func (*claim) judge(ctx context.Context, c *child, live client.Object, h health.Health) health.Health {
	if h.State != status.Waiting {
		return h
	}
	switch awaits, err := awaitsFirstConsumer(ctx, c, live); {
	case err != nil:
		return c.env.Explain.Error(err)
	case awaits:
		return health.Ready()
	}
	return h
}

func awaitsFirstConsumer(ctx context.Context, c *child, live client.Object) (bool, error) {
	var claim corev1.PersistentVolumeClaim
	if err := object.CopyInto(&claim, live); err != nil || claim.Spec.StorageClassName == nil || claim.Spec.VolumeName != "" {
		return false, err
	}
	found, err := c.env.Read.Object(ctx, object.NewID(kinds.StorageClass, "", *claim.Spec.StorageClassName))
	if found == nil {
		return false, err
	}
	var class storagev1.StorageClass
	err = object.CopyInto(&class, found)
	return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer, err
}
