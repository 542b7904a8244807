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
	// later are the claims that the formation makes only after the Secret, and
	// mounted are all that the workload mounts by name.
	later, mounted []string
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
		if claim := p.wanted[workload.beside(kinds.Claim, use.Name)]; claim != nil && claim.need(secret) == nil {
			c.later = append(c.later, use.Name)
		}
	}
	if len(c.templates)+len(c.mounted) > 0 {
		secret.consumers = append(secret.consumers, c)
	}
}

// guardedClaim returns a claim that was in use with the Secret's earlier values, if
// there is one. A claim that merely exists proves nothing: it may be a user's empty
// one, or the Secret may be new to a workload that has run for years.
func (p *pass) guardedClaim(ctx context.Context, secret *child) (string, error) {
	for _, c := range secret.consumers {
		live, err := c.workload.cache.Refresh(ctx, c.workload.id.key)
		if err != nil {
			return "", err
		}
		names := c.later
		if live != nil {
			tree, err := manifest.Decode(live)
			if err != nil {
				return "", err
			}
			if !slices.ContainsFunc(tree.Uses(c.workload.id.kind), func(u manifest.Use) bool {
				return u.Kind == kinds.Secret && u.Name == secret.id.key.Name
			}) {
				continue
			}
			names = c.mounted
		}
		if claim, err := p.findClaim(ctx, secret.id.key.Namespace, names, c.templates); claim != "" || err != nil {
			return claim, err
		}
	}
	return "", nil
}

func (p *pass) findClaim(ctx context.Context, namespace string, names, templates []string) (string, error) {
	if len(names)+len(templates) == 0 {
		return "", nil
	}
	if p.caches[kinds.Claim] == nil { // we may not look, so what a workload mounts is taken to exist
		return append(names, templates...)[0], nil
	}
	p.readers.add(p.memory, p.number, read{kind: kinds.Claim, namespace: namespace}, nil)
	claims := &metav1.PartialObjectMetadataList{}
	claims.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kinds.Claim.Kind + "List"))
	if err := p.reader.List(ctx, claims, client.InNamespace(namespace)); err != nil {
		return "", err
	}
	for _, claim := range claims.Items {
		fromTemplate := slices.ContainsFunc(templates, func(prefix string) bool {
			ordinal, ok := strings.CutPrefix(claim.Name, prefix)
			_, err := strconv.ParseUint(ordinal, 10, 32)
			return ok && err == nil
		})
		if fromTemplate || slices.Contains(names, claim.Name) {
			_, err := p.consult(ctx, kinds.Claim) // to be woken if the claim is deleted
			return claim.Name, err
		}
	}
	return "", nil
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
	if _, err := p.consult(ctx, kinds.StorageClass); err != nil {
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
