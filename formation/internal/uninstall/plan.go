// Package uninstall removes an operator from a cluster, and leaves what it has made.
package uninstall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/helm"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/convert"
	"github.com/formation-sdk/formation/internal/kinds"
)

// A Target is how to know an operator's objects.
type Target struct {
	// Operator is its name, and Name that of its webhooks' Service.
	Operator, Name string
	// An object is the operator's if it has the Labels and one of the Names of its kind, in any namespace.
	Labels map[string]string
	Names  map[schema.GroupVersionKind]sets.Set[string]
	// Finalizers are the operator's, by the kind of their owners.
	Finalizers map[schema.GroupVersionKind][]string
	CRDs       []string
}

type found = *metav1.PartialObjectMetadata

// A Plan is what an uninstall will do.
type Plan struct {
	target Target
	// running are the webhook configurations and the Deployments, which go first.
	running, rest []found
	owners        []found
	notes         []string
}

// Find reads the cluster. It is an error if the operator is still needed.
func Find(ctx context.Context, c client.Reader, target Target) (*Plan, error) {
	p := &Plan{target: target}
	if err := p.findObjects(ctx, c); err != nil {
		return nil, err
	}
	if err := p.checkCRDs(ctx, c); err != nil {
		return nil, err
	}
	var err error
	if p.owners, err = target.findOwners(ctx, c); err != nil {
		return nil, err
	}
	var errs []error
	for _, owner := range p.owners {
		errs = append(errs, target.checkNotDeleted(owner))
	}
	return p, errors.Join(errs...)
}

func (p *Plan) findObjects(ctx context.Context, c client.Reader) error {
	releases := sets.New[helm.Release]()
	for _, kind := range sorted(p.target.Names) {
		objects, err := list(ctx, c, kind, client.MatchingLabels(p.target.Labels))
		if err != nil {
			return err
		}
		for _, obj := range objects {
			if _, isChild := ownership.ParseMark(obj); isChild || !p.target.Names[kind].Has(obj.Name) {
				continue
			}
			if release, ok := helm.ReleaseOf(obj); ok && !releases.Has(release) {
				releases.Insert(release)
				p.notes = append(p.notes, fmt.Sprintf("Afterwards, have Helm forget its release: helm uninstall %q --namespace %q", release.Name, release.Namespace))
			}
			if kind.GroupKind() == kinds.Deployment || strings.HasSuffix(kind.Kind, "WebhookConfiguration") {
				p.running = append(p.running, obj)
			} else {
				p.rest = append(p.rest, obj)
			}
		}
	}
	return nil
}

// checkCRDs refuses to take away a conversion that stored objects still need.
func (p *Plan) checkCRDs(ctx context.Context, c client.Reader) error {
	for _, name := range p.target.CRDs {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := c.Get(ctx, client.ObjectKey{Name: name}, &crd); client.IgnoreNotFound(err) != nil {
			return err
		}
		if !convert.UsesWebhook(&crd) {
			continue
		}
		if service := crd.Spec.Conversion.Webhook.ClientConfig.Service; service == nil || service.Name != p.target.Name {
			continue
		}
		if len(crd.Status.StoredVersions) > 1 {
			return fmt.Errorf("CRD %s has objects stored in %s, which cannot be read without the operator: "+
				"let that run, for all namespaces, until the CRD's status.storedVersions has one version",
				name, strings.Join(crd.Status.StoredVersions, " and "))
		}
		p.notes = append(p.notes, fmt.Sprintf("Without the operator's conversion, %s can be read only as %s.", name, convert.StorageVersion(&crd)))
	}
	return nil
}

func (t Target) findOwners(ctx context.Context, c client.Reader) (owners []found, _ error) {
	for _, kind := range sorted(t.Finalizers) {
		objects, err := list(ctx, c, kind)
		if err != nil {
			return nil, err
		}
		owners = append(owners, slices.DeleteFunc(objects, func(owner found) bool { return len(t.finalizersOf(owner)) == 0 })...)
	}
	return owners, nil
}

func (t Target) finalizersOf(owner found) []string {
	return slices.DeleteFunc(slices.Clone(owner.Finalizers), func(name string) bool { return !slices.Contains(t.Finalizers[owner.GroupVersionKind()], name) })
}

// checkNotDeleted guards what Finalize saves: without its finalizers the owner would go at once, with its workloads.
func (t Target) checkNotDeleted(owner found) error {
	return fault.If(object.IsDeleting(owner), "%s is being deleted, and waits for the operator: let that end, or to skip it remove the finalizers %s",
		describe(owner), strings.Join(t.finalizersOf(owner), " and "))
}

// list returns nothing for a kind that is not installed.
func list(ctx context.Context, c client.Reader, kind schema.GroupVersionKind, opts ...client.ListOption) (objects []found, _ error) {
	var page metav1.PartialObjectMetadataList
	page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.List(ctx, &page, opts...); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list %s in all namespaces: %w", kind.GroupKind(), err)
	}
	for _, obj := range page.Items {
		obj.SetGroupVersionKind(kind)
		objects = append(objects, &obj)
	}
	return objects, nil
}

// sorted goes by API group, which puts the webhook configurations before the Deployment that serves them.
func sorted[V any](byKind map[schema.GroupVersionKind]V) []schema.GroupVersionKind {
	return slices.SortedFunc(maps.Keys(byKind), func(a, b schema.GroupVersionKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
}

func describe(obj found) string {
	return obj.Kind + " " + strings.TrimPrefix(obj.Namespace+"/"+obj.Name, "/")
}

// IsEmpty reports whether there is nothing to do.
func (p *Plan) IsEmpty() bool { return len(p.running)+len(p.rest)+len(p.owners) == 0 }

func (p *Plan) String() string {
	var b strings.Builder
	for _, obj := range slices.Concat(p.running, p.rest) {
		fmt.Fprintf(&b, "  delete %s\n", describe(obj))
	}
	for _, owner := range p.owners {
		fmt.Fprintf(&b, "  remove from %s: %s\n", describe(owner), strings.Join(p.target.finalizersOf(owner), ", "))
	}
	b.WriteString("The CRDs, your resources, their workloads and all namespaces stay. A change that is under way stops where it is.\n")
	if len(p.owners) > 0 {
		b.WriteString("Deleting a resource afterwards removes its children, but skips what those finalizers did, such as a last backup.\n")
	}
	for _, note := range p.notes {
		b.WriteString(note + "\n")
	}
	return b.String()
}
