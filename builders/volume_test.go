package builders_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestOneSourceIsOneVolumeAndTwoEmptyDirsAreTwo(t *testing.T) {
	files, shared := builders.ConfigMap("files"), builders.EmptyDir()
	web := webWith(webContainer().WithMount("/a", files).WithMount("/a", files).WithMount("/b", builders.ExistingConfigMap("files")).
		WithMount("/shared", shared).WithMount("/tmp", builders.EmptyDir())).
		WithSidecar(builders.Container("proxy", "p").WithMount("/in", shared).WithMount("/tmp", builders.EmptyDir()))
	source := decode[corev1.VolumeSource](t, "configMap: {name: files}")
	web.AddVolumeToContainer("proxy", corev1.VolumeMount{Name: "mine", MountPath: "/c"}, source)
	web.AddVolumeToContainer("proxy", corev1.VolumeMount{Name: "mine", MountPath: "/d"}, corev1.VolumeSource{})

	expect.Equal(t, "mounts", mountsOf(t, web), []string{
		"web /a configmap-files", "web /b configmap-files", "web /shared emptydir-shared", "web /tmp emptydir-tmp",
		"proxy /in emptydir-shared", "proxy /tmp emptydir-tmp-2", "proxy /c configmap-files", "proxy /d configmap-files",
	})
	expect.Equal(t, "volumes", len(partsOf(t, web).Spec.Volumes), 4)

	web.AddVolumeToContainer("web", corev1.VolumeMount{Name: "mine", MountPath: "/e"}, decode[corev1.VolumeSource](t, "emptyDir: {}"))
	failsWith(t, web, `mount /e: the pod has another volume named "mine"`)
}

func TestMountTakesAClaimTemplateAsItIsThen(t *testing.T) {
	data := builders.ClaimTemplate("data", "1Gi").WithStorageClass("slow")
	db := builders.StatefulSet("db").WithContainer(webContainer().WithMount("/data", data))
	data.WithStorageClass("fast")
	expect.Equal(t, "class", *(*partsOf(t, db).Templates)[0].Spec.StorageClassName, "slow")

	for _, template := range []*builders.ClaimTemplateBuilder{nil, {}} {
		failsWith(t, newDB().WithSidecar(webContainer().WithMount("/d", template.WithStorageClass("fast"))), "mount /d: the claim template is not from ClaimTemplate")
	}
	failsWith(t, newDB().WithSidecar(webContainer().WithMount("/d", builders.ClaimTemplate("d", "1Gi").WithAccessModes("Shared"))), `"Shared" is not one of`)
}

func TestVisibilityPicksContainersAcrossWorkloads(t *testing.T) {
	for visibility, want := range map[string][]string{
		"*.*":                {"web", "proxy", "postgres", "v"},
		"*/proxy":            {"proxy"},
		"web.*":              {"web", "proxy"},
		"shop-web.web":       {"web"},
		"shop-db/postgres":   {"postgres"},
		"api.v2.v":           {"v"},
		"web.web', 'db.*":    {"web", "postgres"},
		"web.web', 'web/web": {"web"},
	} {
		all := []builders.Workload{
			newWeb().WithSidecar(builders.Container("proxy", "p")), newDB(), builders.Job("shop-api.v2").WithContainer(builders.Container("v", "v")),
		}
		builders.Configure("shop", links(t, "[{visibility: ['"+visibility+"'], envFromSource: {configMapRef: {name: c}}}]", all...))
		var got []string
		for _, w := range all {
			for c := range partsOf(t, w).Containers() {
				for range c.EnvFrom {
					got = append(got, c.Name)
				}
			}
		}
		expect.Equal(t, visibility, got, want)
	}
}

func TestLinkedTemplateGoesOnlyToStatefulSets(t *testing.T) {
	web, db := newWeb().WithSidecar(builders.Container("proxy", "p")).WithAllowed(config.FieldSecrets), newDB().WithAllowed(config.FieldSecrets)
	builders.Configure("shop", links(t, `
- {visibility: ["*.*"], volumeMount: {name: wal, mountPath: /wal}, template: {resources: {requests: {storage: 1Gi}}}, envFromSource: {secretRef: {name: s}}}
- {visibility: [web.*], volumeMount: {mountPath: /run}, volumeSource: {emptyDir: {}}}`, web, db))

	expect.Equal(t, "web", mountsOf(t, web), []string{"web /run emptydir-run", "proxy /run emptydir-run"})
	expect.Equal(t, "db", mountsOf(t, db), []string{"postgres /data data", "postgres /wal wal"})
	expect.Equal(t, "templates", len(*partsOf(t, db).Templates), 2)
	expect.Equal(t, "the env source beside the template", len(containerOf(t, web).EnvFrom), 1)
}

func TestEveryKindOfLinkRollsUnlessItOptsOut(t *testing.T) {
	configMap, secret, quiet := builders.ExistingConfigMap, builders.ExistingSecret, builders.NoRoll()
	projected := decode[corev1.VolumeSource](t, "projected: {sources: [{configMap: {name: projected}}, {secret: {name: projected}}]}")
	web := webWith(webContainer().
		WithMount("/a", builders.ConfigMap("built")).WithMount("/b", builders.VolumeFrom("p", projected)).
		WithEnvFrom(secret("env-from")).WithEnvFromKey("A", configMap("key"), "k", builders.Optional()).
		WithMount("/c", configMap("quiet"), quiet).WithEnvFrom(secret("quiet"), quiet).WithEnvFromKey("B", secret("quiet"), "k", quiet).
		WithMount("/d", secret("one-of-two"), quiet).WithMount("/e", secret("one-of-two")).
		WithEnvFromKey("C", secret("replaced"), "k", quiet).WithEnvFromKey("D", secret("replaced"), "k").
		Edit(func(c *corev1.Container) {
			c.EnvFrom = append(c.EnvFrom, decode[corev1.EnvFromSource](t, "configMapRef: {name: edited}"))
		})).
		WithInitContainer(builders.Container("init", "i").WithEnvFrom(configMap("init"))).WithAllowed(config.FieldSecrets)
	web.AddEnvFromSourceToContainer("web", decode[corev1.EnvFromSource](t, "secretRef: {name: override}"))
	builders.Configure("shop",
		links(t, `
- {visibility: [web.web], volumeMount: {mountPath: /f}, volumeSource: {secret: {secretName: linked}}}
- {visibility: [web.web], volumeMount: {mountPath: /g}, volumeSource: {secret: {secretName: quiet}}, envFromSource: {configMapRef: {name: quiet}}, rollOnChange: false}`, web),
		settings(t, "spec.web", `
containers: [{name: web, env: [{name: C, valueFrom: {secretKeyRef: {name: user, key: k}}}, {name: D, value: plain}]}]
storage:
- {name: a, mountPath: /h, source: {configMap: {name: storage}}}
- {name: b, mountPath: /i, source: {configMap: {name: quiet}}, rollOnChange: false}`, web))

	partsOf(t, web)
	expect.Equal(t, "inputs", web.Policy().RollOn, formation.Inputs{
		ConfigMaps: []string{"built", "edited", "init", "key", "projected", "storage"},
		Secrets:    []string{"env-from", "linked", "one-of-two", "override", "projected", "user"},
	})
}

func TestWhatRunsToAnEndDoesNotRollUnlessAsked(t *testing.T) {
	c := webContainer().WithEnvFrom(builders.ExistingSecret("s"))
	rolls := map[string]bool{}
	for _, w := range everyKind(c) {
		rolls[w.Type()] = len(w.(formation.PolicyProvider).Policy().RollOn.Secrets) > 0
	}
	expect.Equal(t, "rolls", rolls, map[string]bool{"deployment": true, "statefulset": true, "daemonset": true, "pod": true, "job": false, "cronjob": false})
	expect.Equal(t, "a pod that ends", builders.Pod("p").WithContainer(c).WithRestartPolicy(corev1.RestartPolicyNever).Policy().RollOn.Secrets, nil)

	asked := formation.Policy{RollOn: formation.Inputs{Secrets: []string{"s"}}}
	expect.Equal(t, "a Job that asks", builders.Job("j").WithContainer(c).WithPolicy(asked).Policy().RollOn, asked.RollOn)
}
