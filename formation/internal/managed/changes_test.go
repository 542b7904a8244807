package managed_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Each test makes objects of one of these shapes, by putting its fields at the %s.
const (
	configMap  = `{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, %s}`
	metadata   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: x, %s}}`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: x}, spec: {%s}}`
	policy     = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {%s}}`
	pod        = `{apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {%s}}}`
	container  = `{apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {containers: [{name: c, image: "i:1", %s}]}}}`
	containerC = "template.spec.containers[name=c]"
)

func TestChangesAreWhatTheAPIServerThenDoes(t *testing.T) {
	cluster := formationtest.Shared(formationtest.Options{Nodes: 1})
	for name, c := range map[string]struct {
		shape, before, theirs, after string
		want                         []string
	}{
		"keys": {configMap, `data: {a: "1", b: "1", c.d: "1"}`, `data: {theirs: "1"}`, `data: {a: "1", b: "2", e: ""}`, []string{
			`data.b: "1" "2"`, `data["c.d"]: "1" null`, `data.e: null ""`,
		}},
		"a false that is not the default": {pod, `containers: [{name: c, image: i}]`, ``, `containers: [{name: c, image: i}], automountServiceAccountToken: false`, []string{
			`template.spec.automountServiceAccountToken: null false`,
		}},
		"a whole map goes":          {configMap, `data: {a: "1"}`, ``, ``, []string{`data.a: "1" null`}},
		"a shared key stays":        {configMap, `data: {a: "1", b: "1"}`, `data: {a: "1"}`, `data: {b: "1"}`, nil},
		"a taken key is taken back": {configMap, `data: {a: "1"}`, `data: {a: "2"}`, `data: {a: "1"}`, []string{`data.a: "2" "1"`}},
		"their finalizer stays":     {metadata, `finalizers: [x.io/a]`, `finalizers: [x.io/theirs]`, `finalizers: [x.io/a]`, nil},
		"our finalizer goes": {metadata, `finalizers: [x.io/a]`, `finalizers: [x.io/theirs]`, ``, []string{
			`metadata.finalizers: ["x.io/a","x.io/theirs"] ["x.io/theirs"]`,
		}},
		"defaults are no change": {container, `ports: [{containerPort: 80}], env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: ""}]`, ``, "=", nil},
		"items": {container, `env: [{name: A, value: a}, {name: B, value: b}]`, `env: [{name: THEIRS}]`, `env: [{name: B, value: c}, {name: C}]`, []string{
			containerC + `.env[name=B].value: "b" "c"`, containerC + `.env[name=C]: null {"name":"C"}`, containerC + `.env[name=A]: {"name":"A","value":"a"} null`,
		}},
		"order": {container, `env: [{name: A}, {name: B}]`, ``, `env: [{name: B}, {name: A}]`, []string{
			containerC + `.env: ["name=A","name=B"] ["name=B","name=A"]`,
		}},
		"an atomic list":  {container, `args: [a, b]`, ``, `args: [a]`, []string{containerC + `.args: ["a","b"] ["a"]`}},
		"a sidecar stays": {pod, `containers: [{name: c, image: "i:1"}]`, `containers: [{name: sidecar, image: s}]`, `containers: [{name: c, image: "i:2"}]`, []string{containerC + `.image: "i:1" "i:2"`}},
		"one port in two protocols": {
			service, `ports: [{name: udp, port: 53, protocol: UDP, targetPort: 1}, {name: tcp, port: 53, targetPort: 1}]`, ``,
			`ports: [{name: tcp, port: 53, targetPort: 2}]`,
			[]string{`spec.ports[name=tcp].targetPort: 1 2`, `spec.ports[name=udp]: {"name":"udp","port":53,"protocol":"UDP","targetPort":1} null`},
		},
		"an atomic map": {service, `ports: [{port: 80}], selector: {a: b, c: d}`, ``, `ports: [{port: 80}], selector: {a: b}`, []string{
			`spec.selector: {"a":"b","c":"d"} {"a":"b"}`,
		}},
		"a selector is emptied":      {policy, `podSelector: {matchLabels: {a: b}}`, ``, `podSelector: {}`, []string{`spec.podSelector: {"matchLabels":{"a":"b"}} {}`}},
		"defaults in an atomic list": {policy, `podSelector: {}, ingress: [{ports: [{port: 80}]}]`, ``, "=", nil},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := cluster(t).Namespace(t)
			apply := func(manager, fields string) (sent, stored *unstructured.Unstructured) {
				documents, err := input.Read(name, strings.NewReader(fmt.Sprintf(c.shape, fields)))
				if err != nil {
					t.Fatal(err)
				}
				sent = documents[0].Object
				sent.SetNamespace(namespace)
				stored = sent.DeepCopy()
				if err := cluster(t).Client().Patch(t.Context(), stored, client.RawPatch(types.ApplyPatchType, []byte(text(sent))), client.FieldOwner(manager), client.ForceOwnership); err != nil {
					t.Fatal(err)
				}
				return sent, stored
			}
			_, live := apply("us", c.before)
			if c.theirs != "" {
				_, live = apply("them", c.theirs)
			}
			if c.after == "=" {
				c.after = c.before
			}
			want, result := apply("us", c.after)
			owners, err := managed.Read(live, "us")
			if err != nil {
				t.Fatal(err)
			}

			var got []string
			predicted := manifest.Object(live.DeepCopy().Object)
			unforeseen := []manifest.Path{manifest.Fields("metadata", "managedFields"), manifest.Fields("metadata", "resourceVersion"), manifest.Fields("metadata", "generation")}
			for _, change := range owners.Changes(want.Object, live.Object, false) {
				got = append(got, fmt.Sprintf("%s: %s %s", change.Path, text(change.From), text(change.To)))
				switch {
				case change.Reorders:
				case change.To == nil:
					predicted = predicted.Without([]manifest.Path{change.Path}) // also drops a map that is left empty
				default:
					predicted.Set(change.Path, change.To)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			byText := cmpopts.SortSlices(func(a, b any) bool { return text(a) < text(b) })
			if diff := cmp.Diff(manifest.Object(result.Object).Without(unforeseen), predicted.Without(unforeseen), byText); diff != "" {
				t.Errorf("(-server +predicted):\n%s", diff)
			}
		})
	}
}

func text(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func TestWithNoManagedFieldsEverythingCountsAsOurs(t *testing.T) {
	want := decode(t, `{"env":[{"name":"B","value":"2"}],"args":["a"]}`)
	live := decode(t, `{"env":[{"name":"A"},{"name":"B","value":"1"}],"args":["a"],"old":{"a":1}}`)
	var got []string
	for _, change := range (managed.Owners{}).Changes(want, live, true) {
		got = append(got, fmt.Sprintf("%s: %s %s", change.Path, text(change.From), text(change.To)))
	}
	if diff := cmp.Diff([]string{`env[name=B].value: "1" "2"`, `env[name=A]: {"name":"A"} null`, `old: {"a":1} null`}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
