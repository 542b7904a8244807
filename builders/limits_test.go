package builders_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestHugeQuantityIsAMistake(t *testing.T) {
	const huge, refusal = "1e-999999999", `"1e-999999999" must be a quantity with at most 1000 digits`
	failsWith(t, webWith(webContainer().WithRequests(huge, "")), refusal)
	failsWith(t, builders.PersistentVolumeClaim("data", huge), refusal)
	failsWith(t, builders.StatefulSet("db").WithContainer(webContainer().WithMount("/data", builders.ClaimTemplate("data", huge))), refusal)
	web := newWeb()
	web.AddResourceRequirements("web", corev1.ResourceRequirements{Limits: corev1.ResourceList{
		"memory": resource.MustParse("1Gi"), "hugepages-" + huge: resource.MustParse("1"),
	}})
	failsWith(t, web, "must be a multiple of a page size")
}

func TestLayerOverALimitIsAMistake(t *testing.T) {
	terms := config.ResourceConfig{Pod: config.PodConfig{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: slices.Repeat([]corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpExists}},
		}}, 400)},
	}}}}
	for want, upper := range map[string]config.ResourceConfig{
		"spec.web.containers has 257 entries, and the limit is 256": {Containers: make([]config.ContainerConfig, 257)},
		"spec.web.storage has 257 entries, and the limit is 256":    {Storage: make([]config.StorageConfig, 257)},
		"spec.web.pod.affinity: its required node terms":            terms,
	} {
		web := newWeb()
		builders.Configure("shop", builders.Settings("spec.all", terms, web), builders.Settings("spec.web", upper, web))
		failsWith(t, web, want)
	}
	web := newWeb()
	builders.Configure("shop", builders.Links("spec.volumes", make([]config.LinkVolumeData, 257), web))
	failsWith(t, web, "spec.volumes has 257 entries, and the limit is 256")
}

// Bytes allocated stand in for time, which a busy machine would blur.
func TestCostOfALongListIsLinear(t *testing.T) {
	allocated := func(n int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		container, users := webContainer(), config.ContainerConfig{Name: "web"}
		for i := range n {
			name := fmt.Sprint("v", i)
			container.WithEnv(name, "author")
			users.Env = append(users.Env, corev1.EnvVar{Name: name, Value: "user"})
			users.EnvFrom = append(users.EnvFrom, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}})
		}
		web := webWith(container)
		builders.Configure("shop", builders.Settings("spec.web", config.ResourceConfig{Containers: []config.ContainerConfig{users}}, web))
		expect.Equal(t, "variables", len(containerOf(t, web).Env), n)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if ratio := allocated(3000) / allocated(300); ratio > 20 {
		t.Errorf("ten times the variables took %.0f times the memory", ratio)
	}
}
