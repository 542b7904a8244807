package managed

import (
	"encoding/json"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

func TestOutcomeDropsOurOldFieldsAndKeepsOthers(t *testing.T) {
	for name, c := range map[string]struct{ ours, others, live, body, want string }{
		"fields":              {`{"f:a":{},"f:b":{}}`, `{"f:c":{}}`, `{"a":1,"b":1,"c":1,"d":1}`, `{"a":2}`, `{"a":2,"c":1,"d":1}`},
		"a shared field":      {`{"f:a":{}}`, `{"f:a":{}}`, `{"a":1}`, `{}`, `{"a":1}`},
		"an atomic map":       {`{"f:m":{}}`, `{}`, `{"m":{"a":1}}`, `{"m":{"b":1}}`, `{"m":{"b":1}}`},
		"another's atomic":    {`{}`, `{"f:m":{}}`, `{"m":{"a":1}}`, `{"m":{"b":1}}`, `{"m":{"b":1}}`},
		"an item's other key": {`{"f:l":{"k:{\"port\":1}":{".":{},"f:port":{}}}}`, `{}`, `{"l":[{"port":1}]}`, `{"l":[{"port":2}]}`, `{"l":[{"port":2}]}`},
		"an injected item": {
			`{"f:l":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:x":{}}}}`, `{}`,
			`{"l":[{"name":"a","x":1,"y":1},{"name":"b"}]}`, `{"l":[{"name":"a"}]}`, `{"l":[{"name":"a","y":1},{"name":"b"}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			owners, err := Read(&metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
				{Manager: "us", Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(c.ours)},
				{Manager: "them", Operation: metav1.ManagedFieldsOperationUpdate, FieldsV1: metav1.NewFieldsV1(c.others)},
			}}, "us")
			expect.NoError(t, err)
			decode := func(text string) (tree manifest.Object) {
				expect.NoError(t, json.Unmarshal([]byte(text), &tree))
				return tree
			}
			expect.Equal(t, "outcome", owners.Outcome(decode(c.live), decode(c.body)), decode(c.want))
		})
	}
}
