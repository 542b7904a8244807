package statefulset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/internal/history"
)

func TestRevisionsHaveTheBuiltInControllersBytesAndHash(t *testing.T) {
	data, err := history.TemplateData(&corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "a"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	})
	const want = `{"spec":{"template":{"$patch":"replace","metadata":{"labels":{"app":"a"}},"spec":{"containers":[{"image":"i","name":"c","resources":{}}]}}}}`
	if err != nil || string(data) != want {
		t.Fatalf("got %s and %v", data, err)
	}
	if first, second := revisionHash(data, 0), revisionHash(data, 1); first != "5f466b7d5b" || second != "5f466b7d5c" {
		t.Errorf("got the hashes %s and %s", first, second)
	}
}

func TestOnlyOneNameStandsForAnOrdinal(t *testing.T) {
	for name, want := range map[string]bool{
		"web-0": true, "a-b-10": true,
		"web": false, "web-": false, "-1": false, "7": false, "web-01": false, "web-+1": false, "web-1a": false, "web-99999999999": false, "": false,
	} {
		if _, _, _, got := splitOrdinal(name); got != want {
			t.Errorf("%q: got %t", name, got)
		}
	}
}
