package builders_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestBuilderAndServerAgreeOnWhatIsRestricted(t *testing.T) {
	t.Parallel()
	namespace := restrictedNamespace(t)
	container := func(fields string) string { return "containers: [{name: web, image: i, " + fields + "}]" }
	for change, allowed := range map[string]bool{
		"initContainers: [{name: added, image: i}]":                                 true,
		"securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: '1'}]}": true,
		container("securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}"):     true,
		container("securityContext: {readOnlyRootFilesystem: true}"):                true,
		"hostNetwork: true":                                                      false,
		"hostPID: true":                                                          false,
		"securityContext: {runAsNonRoot: false}":                                 false,
		"securityContext: {seccompProfile: {type: Unconfined}}":                  false,
		"securityContext: {seLinuxOptions: {type: spc_t}}":                       false,
		"securityContext: {sysctls: [{name: net.core.somaxconn, value: '1'}]}":   false,
		"volumes: [{name: a, nfs: {server: nfs.invalid, path: /}}]":              false,
		container("securityContext: {allowPrivilegeEscalation: true}"):           false,
		container("securityContext: {capabilities: {add: [NET_ADMIN]}}"):         false,
		container("ports: [{name: http, containerPort: 8080, hostPort: 8080}]"):  false,
		container("livenessProbe: {tcpSocket: {host: db.invalid, port: 5432}}"):  false,
		container("lifecycle: {preStop: {httpGet: {host: a.invalid, port: 1}}}"): false,
	} {
		t.Run(change, func(t *testing.T) {
			edit := func(pod *corev1.Pod) { expect.NoError(t, yaml.Unmarshal([]byte(change), &pod.Spec)) }
			builder := builders.Pod("pod").WithContainer(webContainer())
			if allowed {
				expect.NoError(t, dryRun(t, namespace, build[*corev1.Pod](t, builder.Edit(edit))))
				return
			}
			pod := build[*corev1.Pod](t, builder)
			edit(pod)
			if err := dryRun(t, namespace, pod); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
				t.Errorf("the server answers %v", err)
			}
			failsWith(t, builder.Edit(edit), "is against the restricted Pod Security Standard")
			build[*corev1.Pod](t, builder.WithoutRestrictions())
		})
	}
}

func TestAnnotationCannotLiftTheRestrictions(t *testing.T) {
	t.Parallel()
	namespace := restrictedNamespace(t)
	for profile, allowed := range map[string]bool{"runtime/default": true, "localhost/own": true, "unconfined": false} {
		annotations := map[string]string{"container.apparmor.security.beta.kubernetes.io/web": profile}
		pod := build[*corev1.Pod](t, builders.Pod("pod").WithContainer(webContainer()))
		pod.Annotations = annotations
		_, err := newWeb().WithPodAnnotations(annotations).Create()
		expect.Equal(t, profile+" for the server and the builder", []bool{dryRun(t, namespace, pod) == nil, err == nil}, []bool{allowed, allowed})
	}
}
