package kinds

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Mapper gives the resource and scope of any kind without a cluster. It knows the
// built-in kinds and those that are added. Any other is taken to be namespaced,
// under its regular plural.
type Mapper struct {
	meta.RESTMapper
	added map[schema.GroupKind]added
}

type added struct {
	plural        string
	clusterScoped bool
}

// NewMapper returns a Mapper that knows the built-in kinds.
func NewMapper() *Mapper {
	return &Mapper{RESTMapper: meta.NewDefaultRESTMapper(nil), added: map[schema.GroupKind]added{}}
}

// Add makes a kind known. An empty plural is the regular one.
func (m *Mapper) Add(kind schema.GroupKind, plural string, clusterScoped bool) {
	m.added[kind] = added{plural, clusterScoped}
}

// RESTMapping answers for the first of the versions.
func (m *Mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) == 0 {
		return nil, &meta.NoKindMatchError{GroupKind: kind}
	}
	known, ok := m.added[kind]
	if known.plural == "" {
		known.plural = plural(kind.Kind)
	}
	gvk := kind.WithVersion(versions[0])
	mapping := &meta.RESTMapping{GroupVersionKind: gvk, Resource: gvk.GroupVersion().WithResource(known.plural), Scope: meta.RESTScopeNamespace}
	if known.clusterScoped || !ok && clusterScoped(kind) {
		mapping.Scope = meta.RESTScopeRoot
	}
	return mapping, nil
}

// IsClusterScoped reports whether a resource is known to have no namespace.
func (m *Mapper) IsClusterScoped(resource schema.GroupResource) bool {
	known := slices.Collect(maps.Keys(m.added))
	for kind := range NewScheme().AllKnownTypes() {
		known = append(known, kind.GroupKind())
	}
	for _, kind := range known {
		if mapping, _ := m.RESTMapping(kind, "any"); mapping.Resource.GroupResource() == resource {
			return mapping.Scope.Name() == meta.RESTScopeNameRoot
		}
	}
	return clusterScoped(schema.GroupKind{Group: resource.Group})
}

// plural is not meta.UnsafeGuessKindToResource, which makes "gatewaies".
func plural(kind string) string {
	name := strings.ToLower(kind)
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(name, s) })
	}
	switch {
	case name == "endpoints":
		return name
	case ends("s", "x", "z", "ch", "sh"):
		return name + "es"
	case ends("y") && !ends("ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}

func clusterScoped(kind schema.GroupKind) bool {
	switch kind.Group {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io",
		"flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "node.k8s.io", "storagemigration.k8s.io":
		return true
	case "storage.k8s.io":
		return kind.Kind != "CSIStorageCapacity"
	case "authorization.k8s.io":
		return kind.Kind != "LocalSubjectAccessReview"
	}
	return BuiltIn(kind.Group) && slices.Contains([]string{
		"CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ClusterTrustBundle", "ComponentStatus",
		"DeviceClass", "DeviceTaintRule", "IPAddress", "IngressClass", "Namespace", "Node", "PersistentVolume",
		"PriorityClass", "ResourceSlice", "ServiceCIDR",
	}, kind.Kind)
}
