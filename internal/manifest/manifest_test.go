package manifest_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

func build(t *testing.T, obj runtime.Object, kind schema.GroupKind) manifest.Object {
	t.Helper()
	m, err := manifest.New(obj, kind.WithVersion("v1"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func text(t *testing.T, m manifest.Object) string {
	t.Helper()
	data, err := json.Marshal(m.Plain())
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decode(t *testing.T, document string) manifest.Object {
	t.Helper()
	var m manifest.Object
	if err := json.Unmarshal([]byte(document), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func web() *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "1", ResourceVersion: "2", Annotations: map[string]string{"note": "<a> \"é\"\n"}},
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(0)), Selector: &metav1.LabelSelector{}, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "web", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{}}}},
			Volumes:    []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		}}},
		Status: appsv1.DeploymentStatus{Replicas: 1},
	}
}

// The hashes below are stored in clusters. If this test fails, every user's children are rewritten.
func TestHashIsPinned(t *testing.T) {
	const canonical = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"note":"<a> \"é\"\u000a"},"name":"web"},` +
		`"spec":{"replicas":0,"selector":{},"template":{"spec":{"containers":[{"name":"web"}],"volumes":[{"emptyDir":{},"name":"tmp"}]}}}}`
	got := build(t, web(), kinds.Deployment).Hash()
	for _, want := range []string{fmt.Sprintf("v1:%x", sha256.Sum256([]byte(canonical))), "v1:371b771379a7ca184b3a8288d175dbe3a267223ff0481e9bbb6cebaebd97a1dc"} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	numbers := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"a": 1, "b": 2.0, "c": 1e-7, "d": true, "e": nil, "f": []any{nil}}}}
	const canonicalNumbers = `{"apiVersion":"x/v1","kind":"K","metadata":{},"spec":{"a":1,"b":2,"c":0.0000001,"d":true,"f":[null]}}`
	if got, want := build(t, numbers, schema.GroupKind{Group: "x", Kind: "K"}).Hash(), fmt.Sprintf("v1:%x", sha256.Sum256([]byte(canonicalNumbers))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !manifest.Comparable(got) || manifest.Comparable("v2"+got[2:]) || manifest.Comparable("") {
		t.Error("Comparable does not tell this scheme's hashes from others")
	}
}

type thing[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

func (t *thing[Spec]) DeepCopyObject() runtime.Object { return t }

func TestHashIgnoresFieldsThatANewerTypeAdds(t *testing.T) {
	type (
		older struct {
			Size int `json:"size"`
		}
		newer struct {
			Enable   bool                        `json:"enable"`
			Size     int                         `json:"size"`
			Optional string                      `json:"optional,omitempty"`
			Struct   corev1.ResourceRequirements `json:"struct,omitempty"`
			Required struct{ Name string }       `json:"required"`
			Time     metav1.Time                 `json:"time"`
			List     []string                    `json:"list"`
		}
	)
	kind, meta := schema.GroupKind{Group: "x", Kind: "Thing"}, metav1.ObjectMeta{Name: "a"}
	before := build(t, &thing[older]{ObjectMeta: meta, Spec: older{Size: 1}}, kind)
	after := build(t, &thing[newer]{ObjectMeta: meta, Spec: newer{Size: 1}}, kind)
	if before.Hash() != after.Hash() || after.Hash() != after.Clone().Hash() {
		t.Errorf("the hash moved: %s became %s", text(t, before), text(t, after))
	}
	if want := `"spec":{"enable":false,"required":{"Name":""},"size":1}`; !strings.Contains(text(t, after), want) {
		t.Errorf("got %s, want the required fields sent as %s", text(t, after), want)
	}
	if set := build(t, &thing[newer]{ObjectMeta: meta, Spec: newer{Size: 1, Enable: true}}, kind); set.Hash() == after.Hash() {
		t.Error("setting a field does not move the hash")
	}
}

func TestStringDataIsFoldedIntoData(t *testing.T) {
	got := text(t, build(t, &corev1.Secret{Data: map[string][]byte{"a": []byte("old"), "b": {}}, StringData: map[string]string{"a": "new"}}, kinds.Secret))
	if want := `{"apiVersion":"v1","data":{"a":"bmV3","b":""},"kind":"Secret","metadata":{}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func path(t *testing.T, s string) manifest.Path {
	t.Helper()
	p, err := manifest.ParsePath(s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPathsGetSetAndRemove(t *testing.T) {
	const document = `{"a":{"b.c":1},"list":[{"name":"x","v":1},{"port":80}]}`
	for _, c := range []struct {
		path         string
		get          any
		set, without string
	}{
		{`a["b.c"]`, 1.0, `{"a":{"b.c":"new"},"list":[{"name":"x","v":1},{"port":80}]}`, `{"list":[{"name":"x","v":1},{"port":80}]}`},
		{`list[name=x].v`, 1.0, `{"a":{"b.c":1},"list":[{"name":"x","v":"new"},{"port":80}]}`, `{"a":{"b.c":1},"list":[{"name":"x"},{"port":80}]}`},
		{`list[port=80]`, map[string]any{"port": 80.0}, `{"a":{"b.c":1},"list":[{"name":"x","v":1},"new"]}`, `{"a":{"b.c":1},"list":[{"name":"x","v":1}]}`},
		{`list[name=y].v`, nil, document, document},
		{`d.e`, nil, `{"a":{"b.c":1},"d":{"e":"new"},"list":[{"name":"x","v":1},{"port":80}]}`, document},
	} {
		p, m := path(t, c.path), decode(t, document)
		got := []any{p.String(), m.Get(p), text(t, m.Without([]manifest.Path{p})), text(t, m)}
		m.Set(p, "new")
		if diff := cmp.Diff([]any{c.path, c.get, c.without, document, c.set}, append(got, text(t, m))); diff != "" {
			t.Errorf("%s: text, value, without, original and set (-want +got):\n%s", c.path, diff)
		}
	}
}

func TestBadPathsAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "malformed",
		"spec.":                         `malformed at "."`,
		"spec.containers[0]":            `malformed at "[0]"`,
		"spec.containers[*].image":      "malformed",
		"spec.container":                `there is no field "container" (there are: volumes, initContainers, containers,`,
		"spec.containers.image":         "spec.containers is a list",
		"spec.containers[nick=a].image": `have no field "nick"`,
		"spec[name=a]":                  "spec is not a list",
		"spec.nodeName.x":               `no field "x"`,
	} {
		p, err := manifest.ParsePath(text)
		if err == nil {
			err = p.Check(reflect.TypeFor[*corev1.Pod]())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for _, text := range []string{`metadata.labels["a.b/c"]`, "spec.volumes[name=a].emptyDir.sizeLimit", "spec.containers[name=a].resources.limits.cpu"} {
		if err := path(t, text).Check(reflect.TypeFor[*corev1.Pod]()); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzPathSurvivesPrinting(f *testing.F) {
	for _, seed := range []string{`a.b`, `a["b.c\"d"]`, `a[b=c.d].e`, `a["\xff"]`, `[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := manifest.ParsePath(text)
		if err != nil {
			return
		}
		if diff := cmp.Diff(p, path(t, p.String())); diff != "" {
			t.Errorf("%q printed as %q (-before +after):\n%s", text, p, diff)
		}
	})
}

func FuzzIgnoredPathIsRemovedFromACopy(f *testing.F) {
	for _, seed := range []string{`metadata.labels["a.b"]`, `spec.containers[name=a].image`, `spec.containers[name=a].ports[containerPort=80]`, `spec.containers.name`} {
		f.Add(seed, `{"metadata":{"labels":{"a.b":"c"}},"spec":{"containers":[{"name":"a","image":"v1","ports":[{"containerPort":80}]},null]}}`)
	}
	f.Fuzz(func(t *testing.T, written, document string) {
		var m manifest.Object
		p, err := manifest.ParsePath(written)
		if err != nil || json.Unmarshal([]byte(document), &m) != nil || m == nil {
			return
		}
		if err := p.Check(reflect.TypeFor[*corev1.Pod]()); err != nil && !strings.Contains(err.Error(), strconv.Quote(p.String())) {
			t.Errorf("the error does not name the path: %v", err)
		}
		before := text(t, m)
		if without := text(t, m.Without([]manifest.Path{p})); text(t, m) != before || (len(without) < len(before)) != (m.Get(p) != nil) {
			t.Errorf("%s without %s is %s, and the original is then %s", before, p, without, text(t, m))
		}
	})
}

func TestUsesFindsEveryReference(t *testing.T) {
	cron := decode(t, `{"spec":{"jobTemplate":{"spec":{"template":{"spec":{
		"volumes":[{"configMap":{"name":"a"}},{"secret":{"secretName":"b","optional":true}},{"persistentVolumeClaim":{"claimName":"c"}},
			{"projected":{"sources":[{"configMap":{"name":"d"}},{"secret":{"name":"e"}}]}}],
		"initContainers":[{"envFrom":[{"configMapRef":{"name":"f"}},{"secretRef":{"name":"g"}}]}],
		"containers":[{"env":[{"valueFrom":{"configMapKeyRef":{"name":"h"}}},{"valueFrom":{"secretKeyRef":{"name":"i"}}},{"value":"x"}]}]}}}}}}`)
	var got []string
	for _, use := range cron.Uses(kinds.CronJob) {
		got = append(got, fmt.Sprintf("%.6s/%s/%v", use.Kind.Kind, use.Name, use.Optional))
	}
	want := "Config/a/false Secret/b/true Persis/c/false Config/d/false Secret/e/false Config/f/false Secret/g/false Config/h/false Secret/i/false"
	if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
