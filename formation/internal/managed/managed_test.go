package managed_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/manifest"
)

func decode(t *testing.T, document string) (m manifest.Object) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func owners(t *testing.T, ours, theirs string) managed.Owners {
	t.Helper()
	o, err := managed.Read(&metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
		{Manager: "us", Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(ours)},
		{Manager: "us", Operation: metav1.ManagedFieldsOperationUpdate, FieldsV1: metav1.NewFieldsV1(theirs)},
	}}, "us")
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestDriftIsWhatLeftOurFields(t *testing.T) {
	const (
		ports = `{"ports":[{"port":53},{"port":53,"protocol":"UDP"}]}`
		tcp   = `"k:{\"port\":53,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}`
		udp   = `"k:{\"port\":53,\"protocol\":\"UDP\"}":{".":{},"f:port":{},"f:protocol":{}}`
	)
	for name, c := range map[string]struct {
		want, live, ours, theirs string
		drift                    []string
	}{
		"identity is never listed":     {`{"kind":"K","metadata":{"name":"a"}}`, `{}`, `{}`, `{}`, nil},
		"a key was taken":              {`{"data":{"a":1,"b.c":2}}`, `{}`, `{"f:data":{"f:a":{}}}`, `{}`, []string{`data["b.c"]`}},
		"an atomic map":                {`{"m":{"a":1}}`, `{"m":{"a":2}}`, `{"f:m":{}}`, `{}`, nil},
		"a map whose key was taken":    {`{"m":{"a":1}}`, `{"m":{"a":2}}`, `{"f:m":{}}`, `{"f:m":{"f:a":{}}}`, []string{"m.a"}},
		"a map whose key was removed":  {`{"m":{"a":1}}`, `{"m":{}}`, `{"f:m":{}}`, `{}`, []string{"m.a"}},
		"an atomic list":               {`{"l":[1,2]}`, `{}`, `{"f:l":{}}`, `{}`, nil},
		"an atomic list was taken":     {`{"l":[1,2]}`, `{}`, `{}`, `{"f:l":{}}`, []string{"l"}},
		"an empty list":                {`{"l":[]}`, `{}`, `{}`, `{}`, nil},
		"an empty list was filled":     {`{"l":[]}`, `{}`, `{}`, `{"f:l":{}}`, []string{"l"}},
		"a set lost a value":           {`{"l":["a","b"]}`, `{}`, `{"f:l":{"v:\"a\"":{}}}`, `{}`, []string{"l"}},
		"a defaulted key":              {ports, `{}`, `{"f:ports":{` + tcp + `,` + udp + `}}`, `{}`, nil},
		"the defaulted twin went":      {ports, `{}`, `{"f:ports":{` + udp + `}}`, `{}`, []string{"ports"}},
		"a field of an item was taken": {`{"ports":[{"port":53,"name":"dns"}]}`, `{}`, `{"f:ports":{` + tcp + `}}`, `{}`, []string{"ports[port=53].name"}},
	} {
		if diff := cmp.Diff(c.drift, owners(t, c.ours, c.theirs).Drift(decode(t, c.want), decode(t, c.live))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLiveValueIsCarriedOnlyWhereOmittingItWouldChangeIt(t *testing.T) {
	o := owners(t, `{"f:spec":{"f:ours":{},"f:list":{"k:{\"name\":\"a\"}":{"f:ours":{}}}}}`, `{"f:spec":{"f:theirs":{},"f:atomic":{}}}`)
	for text, want := range map[string]bool{
		"spec.ours": true, "spec.list[name=a].ours": true, "spec.atomic[name=a].inner": true,
		"spec.theirs": false, "spec.defaulted": false, "spec.list[name=b].ours": false,
	} {
		path, err := manifest.ParsePath(text)
		if got := o.MustCarry(path); err != nil || got != want {
			t.Errorf("%s: got %v, %v, want %v", text, got, err, want)
		}
	}
}
