package member

import (
	"encoding/json"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/ownership"
)

// A backup loses an owner's status. So the records of finished children, whose loss would have
// them run again, are also in an annotation on the owner: a JSON object of hashes by object.ID.Ref.

// maxFinished leaves half of the room for annotations to others. It holds about 1,000 children.
const maxFinished = 120 << 10

// FinishedOf reads the annotation.
func FinishedOf(owner client.Object) map[string]string {
	var hashes map[string]string
	if text := owner.GetAnnotations()[ownership.FinishedKey]; text == "" || json.Unmarshal([]byte(text), &hashes) != nil {
		return nil // a spoilt annotation is written again from the status
	}
	return hashes
}

// FinishedAnnotation returns what the owner's annotation should be after a pass, or "" for none.
func FinishedAnnotation(owner client.Object, s Summary) string {
	hashes := map[string]string{}
	if s.Incomplete {
		maps.Copy(hashes, FinishedOf(owner))
	}
	for _, r := range s.Results {
		switch {
		case r.Record.Finished:
			hashes[r.ID.Ref()] = r.Record.Hash
		case s.Incomplete && r.Record.Hash != "":
			delete(hashes, r.ID.Ref())
		}
	}
	size := 0
	for _, ref := range slices.Sorted(maps.Keys(hashes)) {
		if size += len(ref) + len(hashes[ref]); size > maxFinished {
			delete(hashes, ref)
		}
	}
	if len(hashes) == 0 {
		return ""
	}
	text, _ := json.Marshal(hashes) // it has only strings
	return string(text)
}
