package builders_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// arguments are YAML values of one type.
type arguments struct {
	usual, odd []string
}

func readArguments(t *testing.T) map[string]arguments {
	t.Helper()
	file, err := os.ReadFile("testdata/arguments.yaml")
	expect.NoError(t, err)
	all := map[string]arguments{}
	for name, text := range decode[map[string]string](t, string(file)) {
		usual, odd, _ := strings.Cut(strings.TrimSpace(text), "\n\n")
		all[name] = arguments{strings.Split(usual, "\n"), strings.Split(odd, "\n")}
	}
	return all
}

// With no other mistake to hide behind, each argument is tried once. The property
// test cannot tell whether a builder refuses too much; this one can.
func TestUsualArgumentsAreAcceptedAndOddOnesNeverReachTheServer(t *testing.T) {
	t.Parallel()
	namespace := restrictedNamespace(t)
	for name, values := range readArguments(t) {
		for _, text := range slices.Concat(values.usual, values.odd) {
			obj, err := withArgument(t, name, text).Create()
			if err == nil {
				err = dryRun(t, namespace, obj)
			} else if slices.Contains(values.odd, text) {
				continue
			}
			if err != nil {
				t.Errorf("%s %s: %v", name, text, err)
			}
		}
	}
}

func withArgument(t *testing.T, name, text string) formation.Resource {
	t.Helper()
	main := builders.Container("main", "i").WithLivenessProbe(builders.ExecProbe("true"))
	w, mount := builders.StatefulSet("a").WithContainer(main), corev1.VolumeMount{Name: "v", MountPath: "/v"}
	w.WithAllowed(config.FieldServiceAccount, config.FieldHostPath, config.FieldSecrets)
	switch name {
	case "env":
		w.AddEnv("main", decode[corev1.EnvVar](t, text))
	case "envFrom":
		w.AddEnvFromSourceToContainer("main", decode[corev1.EnvFromSource](t, text))
	case "resources":
		w.AddResourceRequirements("main", decode[corev1.ResourceRequirements](t, text))
	case "probe":
		w.SetLivenessProbeConfiguration("main", probeSettings(t, text))
	case "toleration":
		w.AddTolerations(decode[corev1.Toleration](t, text))
	case "spread":
		w.AddTopologySpreadConstraints(decode[corev1.TopologySpreadConstraint](t, text))
	case "affinity":
		w.AddAffinity(decode[corev1.Affinity](t, text))
	case "volume":
		w.AddVolumeToContainer("main", mount, decode[corev1.VolumeSource](t, text))
	case "claim":
		w.AddTemplateVolumeToContainer("main", mount, decode[corev1.PersistentVolumeClaimSpec](t, text))
	case "settings":
		builders.Configure("shop", settings(t, "spec", text, w))
	case "links":
		builders.Configure("shop", links(t, text, w))
	case "rule":
		return builders.ServiceAccount("a").Role().WithRules(decode[rbacv1.PolicyRule](t, text))
	case "schedule":
		return builders.CronJob("a", decode[string](t, text)).WithContainer(main)
	default:
		t.Fatalf("nothing takes the arguments %q", name)
	}
	return w
}
