package write

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func pod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web", ResourceVersion: "7", Labels: map[string]string{"a": "1"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "1"}, {Name: "b", Image: "1"}}},
	}
}

func newPatch(t *testing.T, group string, before, after client.Object, lists Lists) Patch {
	t.Helper()
	k := &cache.Kind{}
	k.GVK.Group = group
	p, err := NewPatch(k, before, after, lists)
	expect.NoError(t, err)
	return p
}

// sent returns the type and the body of the patch's request.
func sent(t *testing.T, p Patch) (types.PatchType, string) {
	t.Helper()
	locked, err := p.locked()
	expect.NoError(t, err)
	body, err := locked.Data(nil)
	expect.NoError(t, err)
	return locked.Type(), string(body)
}

func TestPatchHasOnlyTheChangesAndIsLockedToTheVersionBefore(t *testing.T) {
	for want, change := range map[string]func(*corev1.Pod){
		`{"metadata":{"labels":{"b":"2"},"resourceVersion":"7"}}`:                                func(p *corev1.Pod) { p.Labels["b"] = "2" },
		`{"metadata":{"labels":null,"resourceVersion":"7"}}`:                                     func(p *corev1.Pod) { p.Labels = nil },
		`{"metadata":{"resourceVersion":"7"}}`:                                                   func(p *corev1.Pod) { p.ResourceVersion = "8" },
		`{"metadata":{"resourceVersion":"7"},"spec":{"activeDeadlineSeconds":9007199254740993}}`: func(p *corev1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(1<<53 + 1)) },
	} {
		before, after := pod(), pod()
		change(after)
		wanted := after.DeepCopy()
		for _, lists := range []Lists{Merge, MergeByKey} {
			_, body := sent(t, newPatch(t, "", before, after, lists))
			expect.Equal(t, "the body", body, want)
		}
		expect.Equal(t, "the objects afterwards", []*corev1.Pod{before, after}, []*corev1.Pod{pod(), wanted})
	}
	expect.Equal(t, "empty with no change", newPatch(t, "", pod(), pod(), Merge).Empty(), true)
}

func TestListsAreMergedByKeyOnlyInTypedBuiltInKinds(t *testing.T) {
	changed := pod()
	changed.Spec.Containers[1].Image = "2"
	untyped := func(p *corev1.Pod) client.Object {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p)
		expect.NoError(t, err)
		return &unstructured.Unstructured{Object: content}
	}
	bodies := map[types.PatchType]string{
		types.MergePatchType:          `"containers":[{"image":"1","name":"a","resources":{}},{"image":"2","name":"b","resources":{}}]`,
		types.StrategicMergePatchType: `"$setElementOrder/containers":[{"name":"a"},{"name":"b"}],"containers":[{"image":"2","name":"b"}]`,
	}
	for name, c := range map[string]struct {
		patch Patch
		want  types.PatchType
	}{
		"by key":        {newPatch(t, "", pod(), changed, MergeByKey), types.StrategicMergePatchType},
		"not asked for": {newPatch(t, "", pod(), changed, Merge), types.MergePatchType},
		"a custom kind": {newPatch(t, "example.com", pod(), changed, MergeByKey), types.MergePatchType},
		"unstructured":  {newPatch(t, "", untyped(pod()), untyped(changed), MergeByKey), types.MergePatchType},
	} {
		t.Run(name, func(t *testing.T) {
			patchType, body := sent(t, c.patch)
			expect.Equal(t, "the type", patchType, c.want)
			expect.Equal(t, "the body", body, `{"metadata":{"resourceVersion":"7"},"spec":{`+bodies[c.want]+`}}`)
		})
	}
}

func TestSplitSendsStatusToItsSubresourceAndTheRestToTheObject(t *testing.T) {
	bound, running, both := pod(), pod(), pod()
	bound.Spec.NodeName, running.Status.Phase = "n1", corev1.PodRunning
	both.Spec, both.Status = bound.Spec, running.Status

	main, status := newPatch(t, "", pod(), both, Merge).Split()
	expect.Equal(t, "for the subresource", []bool{main.Status, status.Status}, []bool{false, true})
	_, body := sent(t, main)
	expect.Equal(t, "the object's part", body, `{"metadata":{"resourceVersion":"7"},"spec":{"nodeName":"n1"}}`)
	_, body = sent(t, status)
	expect.Equal(t, "the status part", body, `{"metadata":{"resourceVersion":"7"},"status":{"phase":"Running"}}`)

	main, status = newPatch(t, "", pod(), bound, Merge).Split()
	expect.Equal(t, "empty parts of a change of spec", []bool{main.Empty(), status.Empty()}, []bool{false, true})
	whole := newPatch(t, "", pod(), running, Merge)
	main, status = whole.Split()
	expect.Equal(t, "empty parts of a change of status", []bool{main.Empty(), status.Empty()}, []bool{true, false})
	expect.Equal(t, "the whole is empty afterwards", whole.Empty(), false)
}
