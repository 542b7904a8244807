package daemonset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// setting gives the nodes with a label some CPU.
func setting(name, set, label, cpu string) *v1alpha1.ExtendedDaemonsetSetting {
	return &v1alpha1.ExtendedDaemonsetSetting{ObjectMeta: harness.Named(name), Spec: v1alpha1.ExtendedDaemonsetSettingSpec{
		Reference:    v1alpha1.SettingReference{Name: set},
		NodeSelector: metav1.LabelSelector{MatchLabels: map[string]string{label: "yes"}},
		Containers: []v1alpha1.SettingContainer{{Name: "app", Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)},
		}}},
	}}
}

func (w extendedWorld) annotateNode(node, container, value string) {
	w.Helper()
	w.Patch(w.node(node), `{"metadata":{"annotations":{"formation/resources.%s.agent.%s":%s}}}`, w.Ours.Namespace, container, orNull(value))
}

// cpus waits for the ready pods' requests and settings, such as "a=0 b=2(big)".
func (w extendedWorld) cpus(want string) {
	w.Helper()
	w.await(func(s state) error {
		var got []string
		for i := range s.Pods {
			pod := &s.Pods[i]
			if word := fmt.Sprintf("%s=%s(%s)", nodeOf(pod), pod.Spec.Containers[0].Resources.Requests.Cpu(), pod.Labels["formation/setting"]); serves(pod) {
				got = append(got, strings.TrimSuffix(word, "()"))
			}
		}
		slices.Sort(got)
		return harness.Differ("requests", strings.Join(got, " "), want)
	})
}

func (w extendedWorld) judged(name string, state v1alpha1.SettingState, parts ...string) {
	w.Helper()
	w.Eventually(func() error {
		s := harness.Get(w.Ours, &v1alpha1.ExtendedDaemonsetSetting{ObjectMeta: harness.Named(name)}).Status
		if s.Status != state || !harness.ContainsAll(s.Error, parts...) || meta.IsStatusConditionTrue(s.Conditions, "Ready") != (state == v1alpha1.SettingValid) {
			return fmt.Errorf("setting %s: want %s and %q, got %+v", name, state, parts, s)
		}
		return nil
	})
}

func TestAnnotationBeatsSettingBeatsTemplateWithinTheBudgetAndWithNoCanary(t *testing.T) {
	w := extended(t, "a b c")
	w.begin(canary)
	w.label("a b", w.pool, "yes")
	w.Create(setting("big", "agent", w.pool, "2"))
	w.cpus("a=2(big) b=2(big) c=0")
	w.kept(2, 3)

	w.annotateNode("a", "app", `{"requests":{"cpu":"3"}}`)
	w.cpus("a=3(big) b=2(big) c=0")
	w.pass()
	w.did("-a:v1 +a:v1")

	w.Delete(setting("big", "agent", w.pool, "2"))
	w.cpus("a=3 b=0 c=0")
	w.did("-b:v1 +b:v1")
	w.annotateNode("a", "app", "")
	w.cpus("a=0 b=0 c=0")
	w.counts("3 3 3 3 3, active 3 3 3 3")
}

func TestMalformedAnnotationIsReportedAndHarmsNoNode(t *testing.T) {
	w := extended(t, "a b")
	w.annotateNode("a", "app", `{"requests":{"cpu":"3"}}`)
	w.begin(plain)
	for value, complaint := range map[string]string{
		`{"requests":`:                                   "unexpected end",
		`{"request":{"cpu":"1"}}`:                        `unknown field "request"`,
		`{"requests":{"cpu":"lots"}}`:                    "quantities must match",
		`{"limits":{"hugepages-2Mi":"4Mi"}}`:             "needs cpu or memory",
		`{"requests":{"cpus":"1"}}`:                      `"cpus" is no resource`,
		`{"requests":{"cpu":"-1"}}`:                      "cpu is negative",
		`{"requests":{"cpu":"2"},"limits":{"cpu":"1"}}`:  "requests.cpu is above its limit",
		`{"requests":{"example.com/gpu":"1"}}`:           "needs a whole number as its limit",
		`{"claims":[{"name":"x"}],"limits":{"cpu":"1"}}`: "claims cannot be set",
		`{"requests":{"cpu":"1e-999999999"}}`:            "at most 1000 digits",
	} {
		w.annotateNode("a", "app", value)
		w.condition(v1alpha1.ConditionInvalidOverrides, "InvalidOverrides", "Node "+w.node("a").Name, "formation/resources.", complaint)
	}
	w.event(corev1.EventTypeWarning, "InvalidOverrides", w.node("a").Name)
	w.annotateNode("b", "app", `{"requests":{"cpu":"4"}}`)
	w.cpus("a=3 b=4")
	w.did("-b:v1 +b:v1")
	w.image("v2")
	w.pods("a:v2 b:v2")
	w.cpus("a=0 b=4")

	w.annotateNode("a", "app", "")
	w.annotateNode("b", "typo", `{}`)
	w.condition(v1alpha1.ConditionInvalidOverrides, "InvalidOverrides", `no container "typo"`)
	w.annotateNode("b", "typo", "")
	w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		return harness.Differ("the condition", fmt.Sprint(meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionInvalidOverrides)), "nil")
	})
}

func TestSettingsAreJudgedAgainWhenNodesOrOtherSettingsChange(t *testing.T) {
	w := extended(t, "a b")
	w.Start(daemonset.Settings())
	first, second := w.pool+"-first", w.pool+"-second"
	w.label("a", first, "yes")
	w.label("b", second, "yes")
	newer := setting("newer", "agent", second, "2")
	w.Create(setting("earlier", "agent", first, "1"), newer, setting("unrelated", "other", first, "9"), setting("negative", "agent", first, "-1"))
	w.begin(plain)
	w.cpus("a=1(earlier) b=2(newer)")
	w.judged("earlier", v1alpha1.SettingValid)
	w.judged("unrelated", v1alpha1.SettingValid)
	w.judged("negative", v1alpha1.SettingError, "spec.containers[0].resources", "negative")

	w.label("b", first, "yes")
	w.judged("earlier", v1alpha1.SettingError, "the newer setting newer", w.node("b").Name)
	w.cpus("a=0 b=2(newer)")
	w.Delete(newer)
	w.judged("earlier", v1alpha1.SettingValid)
	w.cpus("a=1(earlier) b=1(earlier)")
}
