package offline_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
)

var (
	gadgets = []fs.FS{os.DirFS("testdata")}
	cluster = formationtest.Shared(formationtest.Options{CRDs: gadgets, Nodes: 1})
)

func read(t *testing.T, text string) []input.Document {
	t.Helper()
	documents, err := input.Read("in.yaml", strings.NewReader(text))
	expect.NoError(t, err)
	return documents
}

func admit(t *testing.T, documents []input.Document) error {
	t.Helper()
	files, err := crds.Read("gadgets", gadgets)
	expect.NoError(t, err)
	api, err := offline.NewAPI(nil, files)
	expect.NoError(t, err)
	return api.Admit(t.Context(), documents, "default")
}

func gadget(metadata, rest string) string {
	return "{apiVersion: test.formation-sdk.io/v1, kind: Gadget, metadata: {" + metadata + "}, " + rest + "}"
}

func createDry(t *testing.T, text string) (*unstructured.Unstructured, error) {
	obj := read(t, text)[0].Object
	obj.SetNamespace("default")
	return obj, cluster(t).Client().Create(t.Context(), obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
}

func TestDefaultsAreTheAPIServers(t *testing.T) {
	for _, rest := range []string{
		``,
		`spec: null`,
		`spec: {replicas: null, note: null, code: null}`,
		`spec: {replicas: 0, max: 2.0, ratio: 0.5, mode: fast, note: ""}`,
		`spec: {ports: [{port: 53}, {port: 53, protocol: UDP}], limits: {a: {}, b: {hard: false}}}`,
		`spec: {port: http, size: 5Mi, fixed: now, since: 2030-01-01T00:00:00Z}`,
		`spec: {free: {any: [thing, null]}, template: {apiVersion: v1, kind: Pod, metadata: {labels: {a: b}}, spec: {x: 1}}}`,
		`status: {replicas: -1}`,
	} {
		text := gadget("name: g, labels: {a: b}", rest)
		want, err := createDry(t, text)
		expect.NoError(t, err)
		got := read(t, text)
		expect.NoError(t, admit(t, got))
		offline.AsNew(want)
		offline.AsNew(got[0].Object)
		if diff := cmp.Diff(want, got[0].Object); diff != "" {
			t.Errorf("%s (-server +offline):\n%s", rest, diff)
		}
	}
}

// complaints returns the fields that the API server refuses.
func complaints(err error) (fields []string) {
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) && apierrors.IsInvalid(err) {
		for _, cause := range refusal.ErrStatus.Details.Causes {
			if !strings.Contains(cause.Message, "some validation rules were not checked") {
				fields = append(fields, strings.Trim(cause.Field, "."))
			}
		}
	}
	return append(fields, regexp.MustCompile(`unknown field "[^"]*"`).FindAllString(err.Error(), -1)...)
}

func TestRefusalsAreTheAPIServers(t *testing.T) {
	for _, text := range []string{
		gadget("name: Upper", ``),
		gadget("name: bad-one", ``),
		gadget("labels: {a: b}", ``),
		gadget("name: g, labels: {a: not valid}", ``),
		gadget("name: g, lables: {a: b}", ``),
		gadget("name: g", `sepc: {}`),
		gadget("name: g", `spec: {Replicas: 1, ports: [{port: 1, label: a}]}`),
		gadget("name: g", `spec: {max: "2", code: 1}`),
		gadget("name: g", `spec: {ratio: half}`),
		gadget("name: g", `spec: {replicas: -1}`),
		gadget("name: g", `spec: {replicas: 6}`),
		gadget("name: g", `spec: {replicas: 6, code: UP}`),
		gadget("name: g", `spec: {replicas: 6, code: toolong}`),
		gadget("name: g", `spec: {replicas: 6, mode: slow}`),
		gadget("name: g", `spec: {max: 101, since: yesterday, port: true}`),
		gadget("name: g", `spec: {size: 2Gi, fixed: later}`),
		gadget("name: g", `spec: {size: big}`),
		gadget("name: g", `spec: {tags: [a, a], ports: [{port: 1}, {port: 1, protocol: TCP}]}`),
		gadget("name: g", `spec: {tags: [null], ports: [{}]}`),
		gadget("name: g", `spec: {template: {kind: Pod}}`),
		gadget("name: g", `spec: {template: {apiVersion: v1, kind: Pod, metadata: {lables: {}}}}`),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: g}, date: {}}`,
	} {
		_, refusal := createDry(t, text)
		err := admit(t, read(t, text))
		if refusal == nil || err == nil {
			t.Errorf("%s:\n server: %v\noffline: %v", text, refusal, err)
			continue
		}
		want, got := complaints(refusal), strings.Split(err.Error(), "\n")
		if len(want) != len(got) || slices.ContainsFunc(want, func(field string) bool { return field != "<nil>" && !strings.Contains(err.Error(), ": "+field) }) {
			t.Errorf("%s:\n server: %v\noffline: %v", text, refusal, err)
		}
	}
}

func TestMistakesNameTheDocumentTheObjectAndTheField(t *testing.T) {
	const (
		secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, "
		pod    = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: "
	)
	for text, want := range map[string]string{
		gadget("name: g", "spec: {replicas: 6}"):                           "Gadget default/g: spec.replicas: Invalid value: at most 5",
		gadget("name: g, labels: {a.io/b: 1}", ""):                         `Gadget g: metadata.labels["a.io/b"]: must be of type string, not number`,
		gadget("name: g, labels: [a]", ""):                                 "Gadget g: metadata.labels: must be of type object, not array",
		gadget("", ""):                                                     "Gadget: metadata.name: Required value: name or generateName is required",
		secret + "data: {a: aGk=, b: hunter2!}}":                           "Secret default/s: data.b: illegal base64 data at input byte 7",
		secret + "stringData: {pin: 123456}}":                              "Secret default/s: stringData.pin: must be of type string, not number",
		pod + "{containers: [{}, {ports: [{containerPort: http}]}]}}":      "Pod default/p: spec.containers[1].ports[0].containerPort: must be of type int32, not string",
		pod + "{containers: {name: a}}}":                                   "Pod default/p: spec.containers: must be of type array, not object",
		pod + "{overhead: {cpu: lots}}}":                                   "Pod default/p: spec.overhead.cpu: quantities must match",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}":       "ConfigMap default/first: it is also in in.yaml: document 1 (line 1)",
		"{apiVersion: v1, kind: Deployment}":                               `Deployment: the kind "Deployment" of "v1" is unknown (there is: Deployment of apps/v1)`,
		"{apiVersion: test.formation-sdk.io/v1, kind: Gaget}":              `Gaget: the kind "Gaget" of "test.formation-sdk.io/v1" is unknown (there is: Gadget of test.formation-sdk.io/v1)`,
		"{apiVersion: test.formation-sdk.io/v0, kind: Gadget}":             "Gadget: its CRD in gadgets.yaml does not serve version v0",
		"{apiVersion: v1, kind: Namespace, metadata: {name: not.a.label}}": "Namespace not.a.label: metadata.name: Invalid value",
	} {
		err := admit(t, read(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}\n---\n"+text))
		if want = "in.yaml: document 2 (line 3): " + want; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWhatWouldHangOrOverwhelmTheAPIServerIsRefused(t *testing.T) {
	const huge = `"1e-999999999"`
	claim := func(annotation, size string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, annotations: {a: " + annotation + "}}, spec: {resources: {requests: {storage: " + size + "}}}}"
	}
	for want, text := range map[string]string{
		"spec.resources.requests.storage: must be a quantity with at most": claim(huge, huge),
		"spec.size: Invalid value":                   gadget("name: g", "spec: {size: "+huge+"}"),
		"it is over the API server's limit of 3 MiB": gadget("name: g", "spec: {note: "+strings.Repeat("x", 3<<20)+"}"),
	} {
		if err := admit(t, read(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
	lookalikes := read(t, gadget("name: g", "spec: {size: 5Mi, note: "+huge+"}")+"\n---\n"+claim(huge, "1Gi"))
	expect.NoError(t, admit(t, lookalikes))
	note, _, _ := unstructured.NestedString(lookalikes[0].Object.Object, "spec", "note")
	expect.Equal(t, "the note", note, "1e-999999999")
}

func TestLongListOfWrongItemsIsRefusedForItsFirstOnes(t *testing.T) {
	err := admit(t, read(t, gadget("name: g", "spec: {ports: ["+strings.Repeat("{port: x},", 2000)+"]}")))
	expect.Equal(t, "items of the wrong type", strings.Count(fmt.Sprint(err), "must be of type integer"), 500)
}
