package formation

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// patchMember merges lists by key where it can, which keeps the fields that our Go types lack.
// Each of its writes is locked to the version before.
func (s *setPass) patchMember(ctx context.Context, seen, next client.Object) (client.Object, error) {
	from := client.MergeFrom
	if _, untyped := seen.(runtime.Unstructured); !untyped && kinds.BuiltIn(s.id.kind.Group) {
		from = func(obj client.Object) client.Patch { return client.StrategicMergeFrom(obj) }
	}
	changed, err := changesIn(from, seen, next)
	if err != nil {
		return nil, err
	}
	status, changesStatus := changed["status"]
	if delete(changed, "status"); changesStatus && !s.find(s.id.kind).memberStatus {
		// The API server would drop that part without a word.
		return nil, verdict{failed(reasonHookFailed, "its Update changes status: set Status in its SetKind")}
	}
	locked := func(part manifest.Object) client.Patch {
		part.Map("metadata")["resourceVersion"] = version(seen)
		data, _ := json.Marshal(part) // it has just been decoded
		return client.RawPatch(from(seen).Type(), data)
	}
	id := s.memberID(seen)
	if len(changed) > 0 {
		if seen, err = s.send(ctx, s.cache, id, locked(changed)); err != nil {
			return nil, err
		}
	}
	if changesStatus {
		return s.sendStatus(ctx, s.cache, id, locked(manifest.Object{"status": status}))
	}
	return seen, nil
}
