package upkeep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/internal/convert"
)

const (
	// settlingTime is for every API server to take up a changed CRD. Before that, one would find an object
	// to be in its storage version already, and nothing would show that it was not rewritten.
	settlingTime = 5 * time.Second
	pageSize     = 500
)

// MigrationRules returns the permissions that [Migrate] needs for the CRDs.
func MigrationRules(crds []*apiextensionsv1.CustomResourceDefinition) (rules []rbacv1.PolicyRule) {
	if len(crds) == 0 {
		return nil
	}
	var names []string
	for _, crd := range crds {
		names = append(names, crd.Name)
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{crd.Spec.Group}, Resources: []string{crd.Spec.Names.Plural}, Verbs: []string{"list", "patch"}})
	}
	r := crdSubject("").resource
	return append(rules,
		rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, ResourceNames: names, Verbs: []string{"get", "list", "watch"}},
		rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource + "/status"}, ResourceNames: names, Verbs: []string{"patch"}})
}

// Migrate has all of a CRD's objects stored in its storage version, and then says so in status.storedVersions.
// It acts while the installed CRD has the same storage version as the given one, until ctx ends,
// or until check refuses the installed CRD.
func Migrate(ctx context.Context, config *rest.Config, api client.Client, log logr.Logger, own *apiextensionsv1.CustomResourceDefinition,
	check func(installed *apiextensionsv1.CustomResourceDefinition) error,
) (fatal error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log, storage := log.WithValues("crd", own.Name), convert.StorageVersion(own)
	var (
		seen    string // the CRD's UID and generation
		settled time.Time
	)
	err := loop(ctx, config, log, []subject{crdSubject(own.Name)}, func(ctx context.Context) (time.Duration, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := api.Get(ctx, client.ObjectKeyFromObject(own), &crd); err != nil {
			return longestRest, client.IgnoreNotFound(err)
		}
		if fatal = check(&crd); fatal != nil {
			stop()
			return 0, fatal
		}
		if convert.StorageVersion(&crd) != storage || slices.Equal(crd.Status.StoredVersions, []string{storage}) {
			return longestRest, nil
		}
		if now := fmt.Sprint(crd.UID, "/", crd.Generation); now != seen {
			seen, settled = now, time.Now().Add(settlingTime)
		}
		if left := time.Until(settled); left > 0 {
			return left, nil
		}
		if err := checkLossless(&crd); err != nil {
			return 0, err
		}
		rewritten, err := rewriteAll(ctx, api, &crd)
		if err != nil {
			return 0, err
		}
		done := crd.DeepCopy()
		done.Status.StoredVersions = []string{storage}
		if err := api.Status().Patch(ctx, done, client.MergeFromWithOptions(&crd, client.MergeFromWithOptimisticLock{})); err != nil {
			return 0, err
		}
		log.Info("Migrated the stored objects", "version", storage, "objects", rewritten)
		return longestRest, nil
	})
	return errors.Join(fatal, err)
}

// rewriteAll sends each object an empty patch, after which the API server stores it anew if its version has changed.
func rewriteAll(ctx context.Context, api client.Client, crd *apiextensionsv1.CustomResourceDefinition) (n int, _ error) {
	served := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served && v.Storage })
	if served < 0 {
		served = slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	}
	kind := convert.KindOf(crd).WithVersion(crd.Spec.Versions[max(served, 0)].Name)
	var errs []error
	for next, first := "", true; first || next != ""; first = false {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := api.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return n, err
		}
		for i := range page.Items {
			obj := &page.Items[i]
			obj.SetGroupVersionKind(kind)
			name := kind.Kind + " " + client.ObjectKeyFromObject(obj).String()
			// One object that cannot be written does not hold up the others.
			if err := api.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte("{}"))); client.IgnoreNotFound(err) != nil && len(errs) < 3 {
				errs = append(errs, fault.Within(name, err))
			}
		}
		n, next = n+len(page.Items), page.Continue
	}
	return n, errors.Join(errs...)
}

// checkLossless refuses a rewrite without a conversion webhook that would prune a field.
func checkLossless(crd *apiextensionsv1.CustomResourceDefinition) error {
	if convert.UsesWebhook(crd) {
		return nil
	}
	schemas := map[string]*apiextensionsv1.JSONSchemaProps{}
	for _, version := range crd.Spec.Versions {
		if version.Schema != nil {
			schemas[version.Name] = version.Schema.OpenAPIV3Schema
		}
	}
	storage := convert.StorageVersion(crd)
	for _, stored := range crd.Status.StoredVersions {
		if path, lost := firstLost(schemas[stored], schemas[storage]); lost {
			return fmt.Errorf("objects are left in version %s, since %s would lose their field %s: give the Go types a conversion", stored, storage, path)
		}
	}
	return nil
}

// firstLost returns the path of a field of one schema for which the other has no place.
func firstLost(from, to *apiextensionsv1.JSONSchemaProps) (path string, lost bool) {
	switch {
	case from == nil:
		return "", false
	case to == nil, to.Type != from.Type:
		return "", true
	case ptr.Deref(to.XPreserveUnknownFields, false):
		return "", false
	case ptr.Deref(from.XPreserveUnknownFields, false):
		return "", true
	}
	for _, name := range slices.Sorted(maps.Keys(from.Properties)) {
		if path, lost := firstLost(partOf(from, name), partOf(to, name)); lost {
			return "." + name + path, true
		}
	}
	path, lost = firstLost(partOf(from, ""), partOf(to, ""))
	return "[*]" + path, lost
}

// partOf returns the schema of a field, or with no name that of a list's or a map's values.
func partOf(schema *apiextensionsv1.JSONSchemaProps, name string) *apiextensionsv1.JSONSchemaProps {
	if field, found := schema.Properties[name]; found {
		return &field
	}
	switch {
	case schema.Items != nil:
		return schema.Items.Schema
	case schema.AdditionalProperties != nil:
		return schema.AdditionalProperties.Schema
	}
	return nil
}
