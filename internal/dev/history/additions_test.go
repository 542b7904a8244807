package history

import (
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

const (
	replicasPath  = "spec.replicas"
	claimSizePath = "spec.resources.requests.storage"
	// grownSize is larger than any that a formation asks for.
	grownSize = "5Gi"
)

// An addition is a change by someone else that displaces nothing of the formation's.
type addition struct {
	manager, path string
	patch         string
	patchType     types.PatchType
	subresource   string
}

// additionsFor returns what others may add to a child. The number makes the values differ from earlier ones.
func additionsFor(wanted *object, n int) []addition {
	label := addition{"kubectl-label", "metadata.labels.audited", fmt.Sprintf(`{"metadata":{"labels":{"audited":"%d"}}}`, n), types.MergePatchType, ""}
	annotation := addition{"kubectl-annotate", "metadata.annotations.ticket", fmt.Sprintf(`{"metadata":{"annotations":{"ticket":"%d"}}}`, n), types.MergePatchType, ""}
	if !rollsOut(wanted) {
		return []addition{label, annotation}
	}
	additions := []addition{label, {
		"sidecar-injector", "spec.template.spec.containers[injected]",
		`{"spec":{"template":{"spec":{"containers":[{"name":"injected","image":"example.com/mesh:1"}]}}}}`, types.StrategicMergePatchType, "",
	}, {
		"kubectl-rollout", `spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`,
		fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"2030-01-01T00:00:%02dZ"}}}}}`, n), types.StrategicMergePatchType, "",
	}}
	if wanted.GroupVersionKind() != daemonSetKind && leavesOf(wanted)[replicasPath] == "" {
		additions = append(additions, addition{"kube-controller-manager", replicasPath, fmt.Sprintf(`{"spec":{"replicas":%d}}`, 3+n), types.MergePatchType, "scale"})
	}
	return additions
}

func (h *history) addHarmlessly() {
	child := oneOf(h.random, h.wanted).object
	if h.workload() != nil && h.random.IntN(2) == 0 {
		child = h.workload()
	}
	h.add(child, oneOf(h.random, additionsFor(child, h.random.IntN(60))))
}

// growClaim changes a value of the formation's, but a claim cannot shrink, so the larger size must stay as an addition does.
func (h *history) growClaim() {
	for _, child := range h.wanted {
		if child.GroupVersionKind() == claimKind {
			h.add(child.object, addition{"volume-resizer", claimSizePath, `{"spec":{"resources":{"requests":{"storage":"` + grownSize + `"}}}}`, types.MergePatchType, ""})
		}
	}
}

func (h *history) add(child *object, a addition) {
	result := h.onLive(child, func(live *object) error {
		reply, err := a.send(h, live)
		if err == nil {
			h.ledgerOf(child).noteAddition(a.path, live, reply)
		}
		return err
	})
	h.tell("%s sets %s of %s%s", a.manager, a.path, idOf(child), result)
}

// send returns the server's reply. That of the subresource scale has the UID and the replicas where the workload does.
func (a addition) send(h *history, live *object) (*object, error) {
	locked, err := jsonpatch.MergePatch([]byte(a.patch), fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, live.GetResourceVersion()))
	expect.NoError(h, err)
	reply, patch := live.DeepCopy(), client.RawPatch(a.patchType, locked)
	if a.subresource == "" {
		return reply, h.Patch(h.Context(), reply, patch, client.FieldOwner(a.manager))
	}
	return reply, h.SubResource(a.subresource).Patch(h.Context(), live, patch, client.FieldOwner(a.manager), client.WithSubResourceBody(reply))
}
