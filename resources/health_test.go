package resources_test

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/resources"
)

// forms returns an object of generation 2 as unstructured, and if its kind is built
// in, typed and without TypeMeta, as a client returns it.
func forms(t *testing.T, kind, fields string) []client.Object {
	t.Helper()
	at := strings.LastIndex(kind, "/")
	u := &unstructured.Unstructured{}
	document := "{apiVersion: " + kind[:at] + ", kind: " + kind[at+1:] + ", metadata: {name: a, generation: 2}, " + fields + "}"
	if err := yaml.Unmarshal([]byte(document), u); err != nil {
		t.Fatal(err)
	}
	scheme := kinds.NewScheme()
	if err := apiextensionsv1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	typed, err := scheme.New(u.GroupVersionKind())
	if err != nil {
		return []client.Object{u}
	}
	content := u.DeepCopy().Object
	delete(content, "apiVersion")
	delete(content, "kind")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(content, typed, true); err != nil {
		t.Fatal(err)
	}
	obj, _ := typed.(client.Object)
	return []client.Object{u, obj}
}

func verdict(h formation.Health) string { return strings.TrimSpace(string(h.State) + " " + h.Reason) }

func TestReadyMeansThisGenerationHasRolledOut(t *testing.T) {
	const (
		two      = "spec: {replicas: 2}, "
		all      = "replicas: 2, updatedReplicas: 2, availableReplicas: 2"
		deadline = `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`
		size     = "spec: {resources: {requests: {storage: 2Gi}}}, "
	)
	for kind, cases := range map[string]map[string]string{
		"apps/v1/Deployment": {
			two + "status: {observedGeneration: 2, " + all + "}":                                                                "Ready",
			two + "status: {observedGeneration: 1, " + all + "}":                                                                "Waiting RollingOut",
			two + "status: {observedGeneration: 2, replicas: 3, updatedReplicas: 2, availableReplicas: 2}":                      "Waiting RollingOut",
			two + "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, readyReplicas: 2}":                          "Waiting RollingOut",
			two + "status: {observedGeneration: 2, " + deadline + "}":                                                           "Failed ProgressDeadlineExceeded",
			two + "status: {observedGeneration: 1, " + deadline + "}":                                                           "Waiting RollingOut",
			two + `status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}`: "Waiting FailedCreate",
			"spec: {paused: true}, status: {observedGeneration: 2, replicas: 1}":                                                "Waiting RolloutPaused",
			"spec: {replicas: 0}, status: {observedGeneration: 2}":                                                              "Ready",
		},
		"apps/v1/StatefulSet": {
			two + "status: {observedGeneration: 2, " + all + "}":                                                                                         "Ready",
			two + "status: {observedGeneration: 1, " + all + "}":                                                                                         "Waiting RollingOut",
			two + "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 2}":                                               "Waiting RollingOut",
			two + "status: {observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3}":                                               "Waiting RollingOut",
			"spec: {updateStrategy: {rollingUpdate: {partition: 1}}}, status: {observedGeneration: 2, replicas: 1, availableReplicas: 1}":                "Ready",
			"spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, replicas: 1, availableReplicas: 1}":                               "Waiting AwaitingPodDeletion",
			"spec: {replicas: 2, updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, currentRevision: a, updateRevision: b, " + all + "}": "Ready",
		},
		"apps/v1/DaemonSet": {
			"status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}": "Ready",
			"status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}": "Waiting RollingOut",
			"status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}": "Waiting RollingOut",
			"status: {}": "Waiting RollingOut",
		},
		"batch/v1/Job": {
			`status: {conditions: [{type: Complete, status: "True"}]}`: "Ready",
			`status: {conditions: [{type: Failed, status: "True"}]}`:   "Failed JobFailed",
			"status: {active: 1, succeeded: 1, failed: 1}":             "Waiting JobRunning",
			"spec: {suspend: true}":                                    "Waiting JobSuspended",
		},
		"v1/Pod": {
			`status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`:                               "Ready",
			`status: {phase: Running, observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`:        "Waiting PodNotReady",
			`spec: {restartPolicy: Never}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`: "Waiting PodRunning",
			"status: {phase: Succeeded}": "Ready",
			"status: {phase: Failed}":    "Failed PodFailed",
			"status: {initContainerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}":        "Waiting ImagePullBackOff",
			"status: {containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}":        "Waiting CrashLoopBackOff",
			`status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`: "Waiting Unschedulable",
		},
		"v1/Service": {
			"spec: {}":                   "Ready",
			"spec: {type: LoadBalancer}": "Waiting LoadBalancerPending",
			"spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: a}]}}": "Ready",
		},
		"v1/PersistentVolumeClaim": {
			size + "status: {phase: Pending}":                                                                 "Waiting ClaimPending",
			size + "status: {phase: Lost}":                                                                    "Failed ClaimLost",
			size + "status: {phase: Bound, capacity: {storage: 3Gi}}":                                         "Ready",
			size + "status: {phase: Bound, capacity: {storage: 1Gi}}":                                         "Waiting Resizing",
			size + `status: {phase: Bound, conditions: [{type: FileSystemResizePending, status: "True"}]}`:    "Ready",
			size + "status: {phase: Bound, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}": "Failed ResizeInfeasible",
		},
		"apiextensions.k8s.io/v1/CustomResourceDefinition": {
			"status: {}": "Waiting NotEstablished",
			`status: {conditions: [{type: Established, status: "True"}]}`:                          "Ready",
			`status: {conditions: [{type: NamesAccepted, status: "False", reason: KindConflict}]}`: "Failed KindConflict",
		},
		"v1/ConfigMap":     {"data: {}": "Ready"},
		"v1/Secret":        {"data: {}": "Ready"},
		"batch/v1/CronJob": {"spec: {}": "Ready"},
		"apps/v1/ReplicaSet": {
			two + "status: {observedGeneration: 2, replicas: 2, fullyLabeledReplicas: 2}": "Waiting LessAvailable",
		},
		"example.com/v1/Gadget": {
			"spec: {}":                        "Ready",
			"status: {observedGeneration: 1}": "Waiting LatestGenerationNotObserved",
			`status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`: "Ready",
			`status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`: "Waiting",
			`status: {conditions: [{type: Ready, status: "False", reason: Warming}]}`:      "Waiting Warming",
			`status: {conditions: [{type: Stalled, status: "True", reason: Jammed}]}`:      "Failed Jammed",
			"status: {conditions: 5}": "Failed UnreadableStatus",
		},
	} {
		for fields, want := range cases {
			for _, live := range forms(t, kind, fields) {
				if got := resources.Health(live); verdict(got) != want {
					t.Errorf("%T %s {%s}: got %+v, want %s", live, kind, fields, got, want)
				}
			}
		}
	}
}

func TestConditionWaitsForTheCurrentGeneration(t *testing.T) {
	check := resources.Condition[client.Object]("Available")
	for fields, want := range map[string]string{
		"spec: {}": "Waiting",
		`status: {conditions: [{type: Available, status: "True"}]}`:                        "Ready",
		`status: {observedGeneration: 1, conditions: [{type: Available, status: "True"}]}`: "Waiting",
		`status: {conditions: [{type: Available, status: "True", observedGeneration: 1}]}`: "Waiting",
		`status: {conditions: [{type: Available, status: "False", reason: Cold}]}`:         "Waiting Cold",
		`status: {conditions: [{type: Stalled, status: "True", reason: Jammed}]}`:          "Failed Jammed",
	} {
		if got := check(forms(t, "example.com/v1/Gadget", fields)[0]); verdict(got) != want {
			t.Errorf("{%s}: got %+v, want %s", fields, got, want)
		}
	}
}
