package child

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// binding writes a RoleBinding or a ClusterRoleBinding after its role. The API server lets the
// operator bind only a role that exists, and whose rules the operator holds itself.
type binding struct{ plain }

func (binding) link(c *child) {
	kind, _ := c.manifest().Get(manifest.Fields("roleRef", "kind")).(string)
	name, _ := c.manifest().Get(manifest.Fields("roleRef", "name")).(string)
	id := object.NewID(schema.GroupKind{Group: rbacv1.GroupName, Kind: kind}, "", name)
	if kind == "Role" {
		id.Key.Namespace = c.ID.Key.Namespace
	}
	if role := c.all.wanted[id]; role != nil && role.position == c.position && len(role.After) == 0 && role != c {
		c.After = append(c.After, role.Info)
	}
}
