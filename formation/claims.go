package formation

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// consumer is a workload that uses a generated Secret, and has claims. What it
// stored there may open only with the values that it had then.
type consumer struct {
	workload *child
	// templates are the prefixes of a StatefulSet's claims, before the ordinal.
	templates []string
	// mounted are the claims that the workload mounts by name.
	mounted []string
}

func (p *pass) guardClaims(secret, workload *child, uses []manifest.Use) {
	if slices.ContainsFunc(secret.consumers, func(c consumer) bool { return c.workload == workload }) {
		return
	}
	c := consumer{workload: workload}
	for _, template := range workload.manifest.ClaimTemplates() {
		c.templates = append(c.templates, template+"-"+workload.id.key.Name+"-")
	}
	for _, use := range uses {
		if use.Kind != kinds.Claim {
			continue
		}
		c.mounted = append(c.mounted, use.Name)
		if claim := p.wanted[workload.beside(kinds.Claim, use.Name)]; claim != nil {
			claim.guards = append(claim.guards, secret)
			if claim.order == secret.order {
				claim.needs = append(claim.needs, secret) // so that one write makes it and marks it
			}
		}
	}
	if len(c.templates)+len(c.mounted) > 0 {
		secret.consumers = append(secret.consumers, c)
	}
}

// guardsOf returns the GuardedBy of a claim's mark. A name that is there stays: it
// matters just when its Secret is gone.
func (p *pass) guardsOf(claim *child, live client.Object) string {
	var names []string
	if live != nil {
		m, _ := claim.memory.markOf(claim.id, live)
		names = strings.Fields(m.GuardedBy)
	}
	for _, secret := range claim.guards {
		p.watch(readOf(secret.id), nil)
		if found := secret.cache.Peek(secret.id.key); found != nil {
			if standing, _ := p.standingOf(secret.id, found); standing == ours || standing == returning {
				names = append(names, secret.id.key.Name)
			}
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// guardedData names a claim that was in use with the Secret's earlier values, and its
// workload. A claim that merely exists proves nothing: it may be a user's empty one,
// or the Secret may be new to a workload that has run for years. Known says that the
// owner has had the Secret.
func (p *pass) guardedData(ctx context.Context, secret *child, known bool) (claim string, workload identity, err error) {
	if len(secret.consumers) == 0 {
		return "", workload, nil
	}
	p.readers.add(p.memory, p.number, read{kind: kinds.Claim, namespace: secret.id.key.Namespace}, nil)
	claims := &metav1.PartialObjectMetadataList{}
	claims.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kinds.Claim.Kind + "List"))
	if err := p.reader.List(ctx, claims, client.InNamespace(secret.id.key.Namespace)); err != nil {
		return "", workload, err
	}
	for _, c := range secret.consumers {
		exists, uses, err := c.usesLive(ctx, secret)
		if err != nil {
			return "", workload, err
		}
		for i, claim := range claims.Items {
			m, _ := markOf(secret.beside(kinds.Claim, claim.Name), &claims.Items[i])
			mounted := slices.Contains(c.mounted, claim.Name)
			if mounted && (uses || known || slices.Contains(strings.Fields(m.GuardedBy), secret.id.key.Name)) ||
				c.fromTemplate(claim.Name) && (uses || known || !exists) {
				err := p.consult(ctx, kinds.Claim) // to be woken if the claim is deleted
				return claim.Name, c.workload.id, err
			}
		}
	}
	return "", workload, nil
}

// usesLive reports whether the workload exists, and whether it uses the Secret as it runs now.
func (c consumer) usesLive(ctx context.Context, secret *child) (exists, uses bool, err error) {
	live, err := c.workload.cache.Refresh(ctx, c.workload.id.key)
	if live == nil {
		return false, false, err
	}
	tree, err := manifest.Decode(live)
	return true, slices.ContainsFunc(tree.Uses(c.workload.id.kind), func(u manifest.Use) bool {
		return u.Kind == kinds.Secret && u.Name == secret.id.key.Name
	}), err
}

func (c consumer) fromTemplate(claim string) bool {
	return slices.ContainsFunc(c.templates, func(prefix string) bool {
		ordinal, ok := strings.CutPrefix(claim, prefix)
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return ok && err == nil
	})
}

// awaitsConsumer reports whether a claim is pending only because no pod uses it yet.
// Waiting for such a claim would hold back the very pod that it waits for. The claim
// does not show this, so a HealthChecker cannot tell.
func (p *pass) awaitsConsumer(ctx context.Context, live client.Object) (bool, error) {
	var claim corev1.PersistentVolumeClaim
	if err := copyInto(&claim, live); err != nil {
		return false, err
	}
	name := claim.Spec.StorageClassName
	if name == nil || claim.Spec.VolumeName != "" {
		return false, nil
	}
	if err := p.consult(ctx, kinds.StorageClass); err != nil {
		return false, err
	}
	found, err := p.get(ctx, identity{kinds.StorageClass, client.ObjectKey{Name: *name}})
	if found == nil {
		return false, err
	}
	var class storagev1.StorageClass
	err = copyInto(&class, found)
	return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer, err
}
