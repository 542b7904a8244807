package builders_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func probeSettings(t *testing.T, text string) config.ProbeConfiguration {
	t.Helper()
	return decode[config.ProbeConfiguration](t, text)
}

func TestMoreSpecificLayerWinsEvenWithZero(t *testing.T) {
	probe := builders.TCPProbe("http")
	probe.InitialDelaySeconds, probe.TimeoutSeconds = 10, 2
	web := webWith(webContainer().WithRequests("1", "1Gi").WithEnv("A", "author").WithEnv("B", "author").WithReadinessProbe(probe)).
		WithReplicas(new(int32(2))).WithServiceAccount(builders.ServiceAccount("author")).WithNodeSelector(map[string]string{"disk": "ssd"}).
		WithAllowed(config.FieldServiceAccount, config.FieldSecrets)
	db := newDB().WithAllowed(config.FieldSecrets)
	builders.Configure("shop",
		settings(t, "spec.all", `
replicas: 3
pod: {terminationGracePeriodSeconds: 60, priorityClassName: high, labels: {team: a, tier: x}, nodeSelector: {zone: a}}
containers:
- {name: web, image: "shop:2", readinessProbe: {initialDelaySeconds: 5, periodSeconds: 7}}
- {name: "*", image: "any:1", resources: {requests: {cpu: 2}}, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
storage: [{name: ca, source: {secret: {secretName: ca}}, mountPath: /ca, readOnly: true, subPath: a}]`, web, db),
		settings(t, "spec.web", `
replicas: 0
pod: {terminationGracePeriodSeconds: 0, priorityClassName: "", serviceAccountName: "", labels: {tier: ""}}
containers: [{name: web, resources: {requests: {cpu: 0}}, env: [{name: B, value: ""}], readinessProbe: {initialDelaySeconds: 0}}]
storage: [{name: ca, readOnly: false, subPath: ""}]`, web),
		builders.Defaults(decode[config.ResourceConfig](t, "{replicas: 9, containers: [{name: web, imagePullPolicy: Never}]}"), web),
	)

	got := partsOf(t, web)
	got.Spec.SecurityContext, got.Spec.Containers[0].SecurityContext = nil, nil
	expect.Equal(t, "web", *got.Spec, decode[corev1.PodSpec](t, `
terminationGracePeriodSeconds: 0
nodeSelector: {disk: ssd, zone: a}
volumes: [{name: ca, secret: {secretName: ca}}]
containers:
- name: web
  image: shop:2
  imagePullPolicy: Never
  ports: [{name: http, containerPort: 8080, protocol: TCP}]
  env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B}]
  resources: {requests: {cpu: 0, memory: 1Gi}}
  readinessProbe: {tcpSocket: {port: http}, periodSeconds: 7, timeoutSeconds: 2}
  volumeMounts: [{name: ca, mountPath: /ca}]`))
	expect.Equal(t, "web's replicas", **got.Replicas, 0)
	expect.Equal(t, "labels", []string{got.Pod.Labels["team"], got.Pod.Labels["tier"], got.Pod.Labels["app.kubernetes.io/version"]}, []string{"a", "", "2"})

	shared := partsOf(t, db)
	expect.Equal(t, "db", []any{**shared.Replicas, shared.Spec.PriorityClassName, shared.Spec.Containers[0].Image, shared.Spec.Containers[0].VolumeMounts[1].ReadOnly},
		[]any{int32(3), "high", "any:1", true})
}

func TestMostSpecificLayerDecidesWhetherAProbeIsOn(t *testing.T) {
	for _, c := range []struct {
		all, web string
		on       bool
	}{
		{"null", "{periodSeconds: 5}", true},
		{"null", "{enable: false}", false},
		{"{enable: false}", "null", false},
		{"{enable: false}", "{periodSeconds: 5}", true},
		{"{periodSeconds: 5}", "{enable: false}", false},
	} {
		web := webWith(webContainer().WithLivenessProbe(builders.TCPProbe("http")))
		builders.Configure("shop",
			settings(t, "spec.all", "containers: [{name: '*', startupProbe: {enable: false}, livenessProbe: "+c.all+"}]", web, newDB()),
			settings(t, "spec.web", "containers: [{name: web, livenessProbe: "+c.web+"}]", web))
		expect.Equal(t, c.all+" under "+c.web, containerOf(t, web).LivenessProbe != nil, c.on)
	}
}

func TestUsersRequiredAffinityOnlyNarrows(t *testing.T) {
	const a, b = "{key: zone, operator: In, values: [a]}", "{key: gpu, operator: Exists}"
	const x, y = "{key: disk, operator: Exists}", "{key: spot, operator: DoesNotExist}"
	const host, zone = "{topologyKey: host, labelSelector: {}}", "{topologyKey: zone, labelSelector: {}}"
	affinity := func(terms, podTerms string) string {
		return "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}, " +
			"podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + podTerms + "]}}"
	}
	term := func(expressions string) string { return "{matchExpressions: [" + expressions + "]}," }
	under := func(user string) *builders.DeploymentBuilder {
		web := newWeb().WithAffinity(decode[corev1.Affinity](t, affinity(term(a)+term(b), host)))
		builders.Configure("shop", settings(t, "spec.web", "pod: {affinity: "+user+"}", web))
		return web
	}

	expect.Equal(t, "both", *partsOf(t, under(affinity(term(x)+term(y), zone))).Spec.Affinity,
		decode[corev1.Affinity](t, affinity(term(a+","+x)+term(a+","+y)+term(b+","+x)+term(b+","+y), host+","+zone)))
	expect.Equal(t, "an empty affinity", partsOf(t, under("{nodeAffinity: {}, podAntiAffinity: {}}")).Spec.Affinity, partsOf(t, under("null")).Spec.Affinity)
	failsWith(t, under(affinity("{}", "")), "a term is empty")
	failsWith(t, under(affinity("", "")), "nodeSelectorTerms is empty")
}

var inWords = map[config.Field]string{
	config.FieldReplicas: "replicas", config.FieldMetadata: "labels and annotations", config.FieldServiceAccount: "the service account",
	config.FieldScheduling: "scheduling", config.FieldImage: "images", config.FieldEnv: "the environment", config.FieldResources: "resources",
	config.FieldProbes: "probes", config.FieldStorage: "storage", config.FieldHostPath: "host paths", config.FieldSecrets: "references to Secrets",
}

func TestForbiddenFieldsBindUsersButNotTheAuthor(t *testing.T) {
	for text, field := range map[string]config.Field{
		"replicas: 2":                                               config.FieldReplicas,
		"pod: {annotations: {a: b}}":                                config.FieldMetadata,
		"pod: {serviceAccountName: admin}":                          config.FieldServiceAccount,
		"pod: {tolerations: [{key: a}]}":                            config.FieldScheduling,
		"containers: [{name: '*', image: x}]":                       config.FieldImage,
		"containers: [{name: web, env: [{name: A}]}]":               config.FieldEnv,
		"containers: [{name: web, resources: {limits: {cpu: 1}}}]":  config.FieldResources,
		"containers: [{name: web, livenessProbe: {enable: false}}]": config.FieldProbes,
		"containers: [{name: web, env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]": config.FieldSecrets,
		"containers: [{name: web, envFrom: [{secretRef: {name: s}}]}]":                              config.FieldSecrets,
		"storage: [{name: a, mountPath: /a, source: {secret: {secretName: s}}}]":                    config.FieldSecrets,
		"storage: [{name: a, mountPath: /a, claimName: c}]":                                         config.FieldStorage,
		"storage: [{name: a, mountPath: /a, source: {hostPath: {path: /}}}]":                        config.FieldHostPath,
		"storage: [{name: logs, mountPath: /writable}]":                                             config.FieldHostPath,
	} {
		t.Run(text, func(t *testing.T) {
			logs := builders.VolumeFrom("logs", decode[corev1.VolumeSource](t, "hostPath: {path: /var/log}"))
			allowed := webWith(webContainer().WithMount("/logs", logs, builders.ReadOnly())).WithoutRestrictions().WithAllowed(field)
			forUsers, forAuthor := allowed.Clone("a").WithForbidden(field), allowed.Clone("b").WithForbidden(field)
			builders.Configure("shop", settings(t, "spec.all", text, allowed, forUsers), builders.Defaults(decode[config.ResourceConfig](t, text), forAuthor))

			failsWith(t, forUsers, "the operator does not let users set "+inWords[field]+" here")
			expect.Equal(t, "the author's defaults", partsOf(t, forAuthor).Spec, partsOf(t, allowed).Spec)
		})
	}
	web := newWeb().WithoutRestrictions().WithForbidden(config.FieldHostPath)
	builders.Configure("shop", links(t, "[{visibility: ['*.*'], volumeMount: {mountPath: /a}, volumeSource: {hostPath: {path: /}}}]", web))
	failsWith(t, web, "spec.volumes[0]: the operator does not let users set host paths")
}

func TestStorageComesFromWhereItsTypeSays(t *testing.T) {
	const rwo = "ReadWriteOnce"
	for name, c := range map[string]struct {
		all, db string
		want    []string // of the database and then the web server: templates, volumes, and created claims
	}{
		"resizes the author's template": {db: "{name: data, size: 5Gi, storageClassName: fast}", want: []string{"template data 5Gi fast " + rwo}},
		"changes only what is set":      {db: "{name: data, accessModes: [ReadWriteOncePod]}", want: []string{"template data 1Gi ReadWriteOncePod"}},
		"existing claim in its place":   {db: "{name: data, claimName: old}", want: []string{"volume data old"}},
		"emptyDir in its place":         {db: "{name: data, source: {emptyDir: {}}}", want: []string{"volume data"}},
		"created claim in its place":    {db: "{name: data, type: create, size: 2Gi}", want: []string{"volume data shop-db-data", "shop-db-data 2Gi " + rwo}},
		"template passes a Deployment over": {
			all:  "{name: wal, type: template, size: 2Gi, mountPath: /wal}",
			want: []string{"template data 1Gi " + rwo, "template wal 2Gi " + rwo},
		},
		"inferred by kind, merged by name": {
			all: "{name: tmp, size: 2Gi, mountPath: /tmp}", db: "{name: tmp, size: 3Gi}",
			want: []string{"template data 1Gi " + rwo, "template tmp 3Gi " + rwo, "volume tmp shop-web-tmp", "shop-web-tmp 2Gi " + rwo},
		},
		"one named claim for all": {
			all:  "{name: tmp, size: 2Gi, claimName: both, accessModes: [ReadWriteMany], mountPath: /tmp}",
			want: []string{"template data 1Gi " + rwo, "volume tmp both", "volume tmp both", "both 2Gi ReadWriteMany"},
		},
		"another source on top": {
			all: "{name: tmp, source: {emptyDir: {}}, mountPath: /tmp, visibility: [db.*]}", db: "{name: tmp, claimName: old}",
			want: []string{"template data 1Gi " + rwo, "volume tmp old"},
		},
		"the same type on top keeps the source": {
			all: "{name: tmp, claimName: old, mountPath: /tmp, visibility: [db.*]}", db: "{name: tmp, type: existing, readOnly: true}",
			want: []string{"template data 1Gi " + rwo, "volume tmp old"},
		},
		"another type on top keeps the mount": {
			all: "{name: tmp, type: create, size: 2Gi, mountPath: /tmp, visibility: [db.*]}", db: "{name: tmp, claimName: old}",
			want: []string{"template data 1Gi " + rwo, "volume tmp old"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			web, db := newWeb(), newDB()
			claims := builders.Configure("shop", settings(t, "spec.all", "storage: ["+c.all+"]", db, web), settings(t, "spec.database", "storage: ["+c.db+"]", db))

			var got []string
			for _, template := range *partsOf(t, db).Templates {
				got = append(got, "template "+describeClaim(&template))
			}
			for _, v := range append(partsOf(t, db).Spec.Volumes, partsOf(t, web).Spec.Volumes...) {
				text := "volume " + v.Name
				if v.PersistentVolumeClaim != nil {
					text += " " + v.PersistentVolumeClaim.ClaimName
				}
				got = append(got, text)
			}
			for _, claim := range claims {
				got = append(got, describeClaim(build[*corev1.PersistentVolumeClaim](t, claim)))
			}
			expect.Equal(t, "storage", got, c.want)
			expect.Equal(t, "the author's mount", mountsOf(t, db)[0], "postgres /data data")
			expect.Equal(t, "mounts", len(mountsOf(t, db))+len(mountsOf(t, web)), len(got)-len(claims))
		})
	}
}

func describeClaim(claim *corev1.PersistentVolumeClaim) string {
	text := claim.Name + " " + claim.Spec.Resources.Requests.Storage().String()
	if class := claim.Spec.StorageClassName; class != nil {
		text += " " + *class
	}
	return text + " " + string(claim.Spec.AccessModes[0])
}

func TestCreatedClaimGoesToItsWorkloadsNamespace(t *testing.T) {
	web := builders.Deployment("shop-web")
	claims := builders.Configure("shop", settings(t, "spec.web", "storage: [{name: a, size: 1Gi, mountPath: /a}]", web))
	web.WithContainer(webContainer()).WithNamespace("other")

	expect.Equal(t, "namespace", build[*corev1.PersistentVolumeClaim](t, claims[0]).Namespace, "other")
	expect.Equal(t, "mounts", mountsOf(t, web), []string{"web /a a"})
}

func TestLinksTakeTheirTurnAmongTheLayers(t *testing.T) {
	envFrom := func(name string) string {
		return "containers: [{name: web, envFrom: [{configMapRef: {name: " + name + "}}]}]"
	}
	web := newWeb()
	builders.Configure("shop",
		settings(t, "spec.all", envFrom("all"), web),
		links(t, "[{visibility: ['*.*'], envFromSource: {configMapRef: {name: link}}}]", web),
		settings(t, "spec.web", envFrom("web"), web),
		builders.Defaults(decode[config.ResourceConfig](t, envFrom("defaults")), web))
	var got []string
	for _, source := range containerOf(t, web).EnvFrom {
		got = append(got, source.ConfigMapRef.Name)
	}
	expect.Equal(t, "sources, of which the last wins", got, []string{"defaults", "all", "link", "web"})

	web = newWeb()
	builders.Configure("shop",
		builders.Defaults(decode[config.ResourceConfig](t, "storage: [{name: a, claimName: c, mountPath: /a}]"), web),
		links(t, "[{visibility: ['*.*'], volumeMount: {name: a, mountPath: /b}, volumeSource: {emptyDir: {}}}]", web))
	failsWith(t, web, `spec.volumes[0]: the pod has another volume named "a"`)
}

func TestForbiddenFieldHasNoSideDoor(t *testing.T) {
	defaults := decode[config.ResourceConfig](t, `storage:
- {name: logs, source: {hostPath: {path: /var/log}}, mountPath: /logs, readOnly: true}
- {name: keys, source: {secret: {secretName: s}}, mountPath: /keys}`)
	for link, field := range map[string]config.Field{
		"volumeMount: {name: logs, mountPath: /a}":                                                        config.FieldHostPath,
		"volumeMount: {name: keys, mountPath: /a}":                                                        config.FieldSecrets,
		"volumeMount: {mountPath: /a}, volumeSource: {csi: {driver: d, nodePublishSecretRef: {name: s}}}": config.FieldSecrets,
		"volumeMount: {mountPath: /a}, volumeSource: {flexVolume: {driver: d, secretRef: {name: s}}}":     config.FieldSecrets,
		"volumeMount: {mountPath: /a}, volumeSource: {azureFile: {shareName: a, secretName: s}}":          config.FieldSecrets,
	} {
		web := newWeb().WithoutRestrictions().WithForbidden(field)
		builders.Configure("shop", builders.Defaults(defaults, web), links(t, "[{visibility: ['*.*'], "+link+"}]", web))
		failsWith(t, web, "spec.volumes[0]: the operator does not let users set "+inWords[field]+" here")
	}

	web := newWeb().WithForbidden(config.FieldSecrets)
	builders.Configure("shop", settings(t, "spec.web", "pod: {imagePullSecrets: [{name: s}]}", web))
	failsWith(t, web, "spec.web.pod.imagePullSecrets: the operator does not let users set references to Secrets")
	failsWith(t, newWeb().WithForbidden(""), `WithForbidden: the field "" is not one of`)
}

func TestResourceClaimsMergeByName(t *testing.T) {
	pod := builders.Pod("p").WithContainer(webContainer()).
		Edit(func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} })
	pod.AddResourceRequirements("web", decode[corev1.ResourceRequirements](t, "claims: [{name: gpu, request: small}]"))
	builders.Configure("shop", settings(t, "spec.web", "containers: [{name: web, resources: {claims: [{name: gpu, request: large}]}}]", pod))
	expect.Equal(t, "claims", containerOf(t, pod).Resources.Claims, []corev1.ResourceClaim{{Name: "gpu", Request: "large"}})
}

func TestAuthorsOwnTypeAroundABuilderCanBeConfigured(t *testing.T) {
	type component struct {
		*builders.DeploymentBuilder
		hosts []string // which makes it no key for a map
	}
	web := component{newWeb(), []string{"a"}}
	builders.Configure("shop", settings(t, "spec.all", "replicas: 2", web, web), settings(t, "spec.web", "replicas: 3", web.DeploymentBuilder))
	expect.Equal(t, "replicas", **partsOf(t, web).Replicas, 3)
}
