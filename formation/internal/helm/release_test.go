package helm

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
)

func TestOnlyTheNamedObjectsLeaveARecord(t *testing.T) {
	const (
		ours      = "\n# Source: a.yaml\napiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
		elsewhere = "\napiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: other}\nstringData:\n  text: |\n    ---\n"
		otherKind = "\n{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}\n"
		gone      = "\n# Secret shop/db has been taken over by an operator.\n"
	)
	for name, c := range map[string]struct{ manifest, want string }{
		"a document":   {"---" + otherKind + "---" + ours + "---" + elsewhere, "---" + otherKind + "---" + gone + "---" + elsewhere},
		"none of them": {"---" + otherKind + "--- \n: not YAML", ""},
		"a List": {
			"---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: db}}, {kind: Pod}]}\n",
			"---\n# Some items have been taken over by an operator.\n" + `{"apiVersion":"v1","items":[{"kind":"Pod"}],"kind":"List"}` + "\n",
		},
	} {
		manifest, _ := json.Marshal(c.manifest)
		data, err := encode(map[string]json.RawMessage{"manifest": manifest, "future": json.RawMessage("12345678901234567890")})
		expect.NoError(t, err)
		revision := &corev1.Secret{Data: map[string][]byte{recordKey: data}}
		changed, err := Release{Namespace: "shop", Name: "db"}.Remove(revision, []object.ID{object.NewID(kinds.Secret, "shop", "db")})
		expect.NoError(t, err)
		expect.Equal(t, name+" has changed", changed, c.want != "")
		record, err := decode(revision.Data[recordKey])
		expect.NoError(t, err)
		var got string
		expect.NoError(t, json.Unmarshal(record["manifest"], &got))
		if changed {
			expect.Equal(t, name, got, c.want)
		}
		expect.Equal(t, "an unknown field", string(record["future"]), "12345678901234567890")
	}
	_, err := Release{}.Remove(&corev1.Secret{Data: map[string][]byte{recordKey: []byte("text")}}, nil)
	expect.Equal(t, "a broken record is an error", err != nil && strings.Contains(err.Error(), "not a record of Helm's"), true)
}
