package daemonset_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

const container = `template: {spec: {containers: [{name: app, image: v1}]}}`

func submit(t *testing.T, kind, name, spec string) (*unstructured.Unstructured, error) {
	t.Helper()
	obj := &unstructured.Unstructured{}
	expect.NoError(t, yaml.Unmarshal(fmt.Appendf(nil,
		`{apiVersion: apps.formation-sdk.io/v1alpha1, kind: %s, metadata: {name: %s, namespace: default}, spec: {%s}}`, kind, name, spec), obj))
	return obj, ourCluster(t).Client().Create(t.Context(), obj, client.DryRunAll, client.FieldValidation("Strict"))
}

func TestImpossibleSpecIsRefusedWithAClearMessage(t *testing.T) {
	t.Parallel()
	for strategy, want := range map[string]string{
		`rollingUpdate: {maxUnavailable: 0}`:                              "maxUnavailable and maxSurge cannot both be 0",
		`rollingUpdate: {maxUnavailable: 0%, maxSurge: 00%}`:              "maxUnavailable and maxSurge cannot both be 0",
		`rollingUpdate: {maxUnavailable: -1, maxSurge: 1}`:                "rollingUpdate.maxUnavailable: Invalid value",
		`rollingUpdate: {maxUnavailable: "2"}`:                            "must be a number from 0 to 1000000, or a percentage up to 100%",
		`rollingUpdate: {maxSurge: 101%}`:                                 "or a percentage up to 100%",
		`rollingUpdate: {maxPodSchedulerFailure: 99999999999}`:            "must be a number from 0 to 1000000",
		`rollingUpdate: {maxParallelPodCreation: 0}`:                      "should be greater than or equal to 1",
		`rollingUpdate: {slowStartIntervalDuration: 0s}`:                  "must be a duration above 0",
		`rollingUpdate: {slowStartAdditiveIncrease: 0%}`:                  "a percentage from 1% to 100%",
		`reconcileFrequency: often`:                                       "must be a duration, such as 90s",
		`canary: {replicas: 0}`:                                           "must be a number from 1",
		`canary: {duration: -1m}`:                                         "must be a duration",
		`canary: {duration: 1d}`:                                          "must be a duration",
		`canary: {duration: 99999999h}`:                                   "must be a duration",
		`canary: {validationMode: later}`:                                 `supported values: "auto", "manual"`,
		`canary: {validationMode: manual, duration: 1m}`:                  "no meaning with validationMode manual",
		`canary: {validationMode: manual, noRestartsDuration: 1m}`:        "no meaning with validationMode manual",
		`canary: {autoFail: {maxRestarts: 1}}`:                            "autoFail.maxRestarts must not be below autoPause.maxRestarts",
		`canary: {autoFail: {canaryTimeout: 10m}}`:                        "must be longer than duration, whose default is 10m",
		`canary: {duration: 1h, autoFail: {canaryTimeout: 30m}}`:          "must be longer than duration",
		`canary: {validationMode: manual, autoFail: {canaryTimeout: 0s}}`: "must be a duration above 0",

		`rollingUpdate: {maxUnavailable: 0, maxSurge: 10%}`:                 "",
		`canary: {validationMode: manual, autoFail: {canaryTimeout: 1m}}`:   "",
		`canary: {autoPause: {enabled: false}, autoFail: {maxRestarts: 0}}`: "",
		`canary: {replicas: 100%, duration: 1h30m0.5s}`:                     "",
	} {
		_, err := submit(t, "ExtendedDaemonSet", "agent", container+", strategy: {"+strategy+"}")
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", strategy, err, want)
		}
	}
	for _, c := range []struct{ kind, name, spec, want string }{
		{"ExtendedDaemonSet", strings.Repeat("a", 64), container, "at most 63 characters"},
		{"ExtendedDaemonSet", "agent", "template: {}", "the template needs a container"},
		{"ExtendedDaemonSet", "agent", "template: {spec: {restartPolicy: Never, containers: [{name: app}]}}", "restartPolicy must be Always"},
		{"ExtendedDaemonSet", "agent", "template: {spec: {containers: [{name: app}]}}", "each container needs an image"},
		{"ExtendedDaemonSet", "agent", "template: {spec: {containers: [{name: app, image: v1}], initContainers: [{name: a}]}}", "each init container needs an image"},
		{"ExtendedDaemonsetSetting", "big", "reference: {}", "spec.reference.name: Required"},
	} {
		if _, err := submit(t, c.kind, c.name, c.spec); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.spec, err, c.want)
		}
	}
}

func TestSchemaHasTheDefaults(t *testing.T) {
	t.Parallel()
	set, err := submit(t, "ExtendedDaemonSet", "agent", container+", strategy: {canary: {}}")
	expect.NoError(t, err)
	strategy, _, _ := unstructured.NestedMap(set.Object, "spec", "strategy")
	got, err := json.Marshal(strategy)
	expect.NoError(t, err)
	expect.Equal(t, "strategy", string(got), `{"canary":{"autoFail":{"enabled":true,"maxRestarts":5},"autoPause":{"enabled":true,"maxRestarts":2},`+
		`"replicas":1,"validationMode":"auto"},"rollingUpdate":{"maxParallelPodCreation":250,"maxPodSchedulerFailure":0,"maxSurge":0,"maxUnavailable":1,`+
		`"slowStartAdditiveIncrease":1,"slowStartIntervalDuration":"1m"}}`)
}

// A client-side apply keeps a copy in an annotation, which has a limit that a large CRD can exceed.
func TestPlainKubectlApplyInstallsTheCRDs(t *testing.T) {
	t.Parallel()
	out, err := ourCluster(t).Kubectl(t.Context(), "apply", "--dry-run=server", "-f", "../api/v1alpha1").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "extendeddaemonsets.apps.formation-sdk.io configured") {
		t.Errorf("%v: %s", err, out)
	}
}
