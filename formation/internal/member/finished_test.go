package member_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
)

func TestFinishedAnnotationFollowsTheRecords(t *testing.T) {
	const old = `{"Job.batch/ns/a":"1"}`
	job := func(name, hash string, finished bool) []member.Result {
		return []member.Result{{Info: member.NewInfo(object.NewID(kinds.Job, "ns", name), ""), Record: member.Record{Hash: hash, Finished: finished}}}
	}
	for name, c := range map[string]struct {
		before  string
		summary member.Summary
		want    string
	}{
		"a Job succeeds":                    {"", member.Summary{Results: job("a", "1", true)}, old},
		"it runs again":                     {old, member.Summary{Results: job("a", "2", false)}, ""},
		"it is dropped":                     {old, member.Summary{}, ""},
		"it is left out while Build awaits": {old, member.Summary{Results: job("b", "2", true), Incomplete: true}, `{"Job.batch/ns/a":"1","Job.batch/ns/b":"2"}`},
		"it runs again while Build awaits":  {old, member.Summary{Results: job("a", "2", false), Incomplete: true}, ""},
		"someone has spoilt the annotation": {"{", member.Summary{Results: job("a", "1", true), Incomplete: true}, old},
	} {
		owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{ownership.FinishedKey: c.before}}}
		expect.Equal(t, name, member.FinishedAnnotation(owner, c.summary), c.want)
	}
}
