package builders_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/pods"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func configMapVolume(name, configMap string) builders.Volume {
	return builders.VolumeFrom(name, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}})
}

func namesOf(resources []formation.Resource) (names []string) {
	for _, r := range resources {
		names = append(names, r.Name())
	}
	return names
}

func TestReplacingAVolumeLeavesOthersOfTheSameSourceAlone(t *testing.T) {
	from := func(name, configMap string) string {
		return "{name: " + name + ", source: {configMap: {name: " + configMap + "}}},"
	}
	for storage, want := range map[string]string{
		"":                              "x x w x",
		from("a", "z"):                  "z x w x",
		from("b", "z"):                  "x z w x",
		from("configmap-x", "z"):        "x x w z",
		from("a", "w") + from("c", "x"): "w x x x",
		from("a", "w") + from("b", "w"): "w w w x",
		"{name: d, mountPath: /new, source: {configMap: {name: w}}}," + from("c", "z"): "x x z x w",
	} {
		web := webWith(webContainer().WithMount("/a", configMapVolume("a", "x")).WithMount("/b", configMapVolume("b", "x")).
			WithMount("/c", configMapVolume("c", "w")).WithMount("/derived", builders.ExistingConfigMap("x")))
		builders.Configure("shop", settings(t, "spec.web", "storage: ["+storage+"]", web))

		spec, got := partsOf(t, web).Spec, ""
		sources, distinct := map[string]string{}, map[string]bool{}
		for _, v := range spec.Volumes {
			sources[v.Name], distinct[v.ConfigMap.Name] = v.ConfigMap.Name, true
		}
		for _, mount := range spec.Containers[0].VolumeMounts {
			got += " " + sources[mount.Name]
		}
		expect.Equal(t, "what is mounted under "+storage, got[1:], want)
		expect.Equal(t, "volumes under "+storage, len(spec.Volumes), len(distinct))
	}
}

func TestSizeAloneNeverSwapsAClaimForAnEmptyOne(t *testing.T) {
	uploads := webContainer().WithMount("/uploads", builders.PersistentVolumeClaim("uploads", "1Gi"))
	for _, w := range []builders.Workload{webWith(uploads), builders.StatefulSet("shop-db").WithContainer(uploads)} {
		builders.Configure("shop", settings(t, "spec.web", "storage: [{name: claim-uploads, size: 5Gi}]", w))
		failsWith(t, w, `spec.web.storage[0]: volume "claim-uploads" is the claim uploads, which these settings cannot change`)
	}

	web := newWeb()
	builders.Configure("shop",
		settings(t, "spec.all", "storage: [{name: a, claimName: old, mountPath: /a}]", web),
		settings(t, "spec.web", "storage: [{name: a, size: 5Gi}]", web))
	failsWith(t, web, "spec.web.storage[0]: size, storageClassName and accessModes do not go with an existing volume")

	web = webWith(uploads)
	claims := builders.Configure("shop", settings(t, "spec.web", "storage: [{name: claim-uploads, type: create, size: 5Gi}]", web))
	expect.Equal(t, "the claim that was asked for", partsOf(t, web).Spec.Volumes[0].PersistentVolumeClaim.ClaimName, claims[0].Name())
}

func TestSharedStorageGoesOnlyToTheWorkloadsThatItFits(t *testing.T) {
	defaults := decode[config.ResourceConfig](t, "storage: [{name: wal, size: 1Gi, mountPath: /wal}]")
	for storage, want := range map[string][]string{
		"{name: data, size: 5Gi}":                                           {"data 5Gi", "wal 1Gi"},
		"{name: data, storageClassName: fast}":                              {"data 1Gi fast", "wal 1Gi"},
		"{name: wal, size: 5Gi}":                                            {"data 1Gi", "wal 5Gi"},
		"{name: wal, claimName: old}":                                       {"data 1Gi"},
		"{name: new, size: 2Gi, mountPath: /n, visibility: ['*.postgres']}": {"data 1Gi", "wal 1Gi", "new 2Gi"},
	} {
		web, db := newWeb(), newDB()
		claims := builders.Configure("shop", builders.Defaults(defaults, db), settings(t, "spec.all", "storage: ["+storage+"]", web, db))

		templates := *partsOf(t, db).Templates
		expect.Equal(t, "templates under "+storage, len(templates), len(want))
		for i := range min(len(templates), len(want)) {
			expect.Equal(t, storage, describeClaim(&templates[i]), want[i]+" ReadWriteOnce")
		}
		expect.Equal(t, "the Deployment under "+storage, partsOf(t, web).Spec, partsOf(t, newWeb()).Spec)
		expect.Equal(t, "claims under "+storage, namesOf(claims), nil)
	}
}

func TestPodNeverMountsAClaimThatConfigureDidNotReturn(t *testing.T) {
	late := newWeb()
	builders.Configure("shop", settings(t, "spec.all", "storage: [{name: data, size: 5Gi}]", late, newDB()))
	late.WithSidecar(builders.Container("proxy", "p").WithMount("/d", configMapVolume("data", "x")))
	failsWith(t, late, "spec.all.storage[0]: Configure returned no claim shop-web-data")

	empty := builders.Deployment("shop-web")
	claims := builders.Configure("shop", settings(t, "spec.all", "storage: [{name: a, size: 5Gi, mountPath: /a}]", empty, newDB()))
	expect.Equal(t, "mounts", mountsOf(t, empty.WithContainer(webContainer())), []string{"web /a a"})
	expect.Equal(t, "claims", namesOf(claims), []string{"shop-web-a"})

	web, moved := newWeb(), newWeb().Clone("moved")
	claims = builders.Configure("shop", settings(t, "spec.all", "storage: [{name: a, size: 5Gi, claimName: both, mountPath: /a}]", web, moved))
	moved.WithNamespace("other")
	failsWith(t, claims[0], "deployment moved is in namespace other")
}

func TestWorkloadsShareAClaimOnlyWhenTheyNameIt(t *testing.T) {
	web, api := newWeb(), newWeb().Clone("shop-web-api")
	claims := builders.Configure("shop",
		settings(t, "spec.web", "storage: [{name: api-cache, size: 1Gi, mountPath: /a}]", web),
		settings(t, "spec.api", "storage: [{name: cache, size: 1Gi, mountPath: /a}]", api))
	expect.Equal(t, "claims", namesOf(claims), []string{"shop-web-api-cache"})
	failsWith(t, claims[0], "spec.web.storage[0] for deployment shop-web and spec.api.storage[0] for deployment shop-web-api both ask for it")

	web, api = newWeb(), newWeb().Clone("shop-api")
	claims = builders.Configure("shop",
		settings(t, "spec.all", "storage: [{name: a, size: 1Gi, claimName: both, mountPath: /a}]", web, api),
		settings(t, "spec.api", "storage: [{name: a, size: 2Gi}]", api))
	expect.Equal(t, "claims", namesOf(claims), []string{"both"})
	failsWith(t, claims[0], "spec.all.storage[0] for deployment shop-web and spec.api.storage[0] for deployment shop-api both ask for it")
}

func TestStorageAtTheAuthorsPathChangesThatMount(t *testing.T) {
	web := webWith(webContainer().WithMount("/etc/app", configMapVolume("files", "x"), builders.SubPath("a"), builders.NoRoll()))
	builders.Configure("shop", settings(t, "spec.web", "storage: [{name: files, mountPath: /etc/app/, readOnly: true}]", web))

	expect.Equal(t, "mounts", containerOf(t, web).VolumeMounts, []corev1.VolumeMount{{Name: "files", MountPath: "/etc/app", SubPath: "a", ReadOnly: true}})
	expect.Equal(t, "inputs", web.Policy().RollOn.ConfigMaps, nil)
}

func TestRollOnChangeWithoutContentIsAMistake(t *testing.T) {
	web := newWeb()
	builders.Configure("shop",
		settings(t, "spec.web", "storage: [{name: a, claimName: c, mountPath: /a, rollOnChange: true}]", web),
		links(t, "[{visibility: ['*.*'], volumeMount: {mountPath: /b}, volumeSource: {emptyDir: {}}, rollOnChange: false}]", web))
	failsWith(t, web, "spec.web.storage[0]: rollOnChange is only for", "spec.volumes[0]: rollOnChange is only for")

	web = newWeb()
	builders.Configure("shop",
		settings(t, "spec.all", "storage: [{name: a, source: {secret: {secretName: s}}, mountPath: /a, rollOnChange: false}]", web),
		settings(t, "spec.web", "storage: [{name: a, claimName: c}]", web))
	expect.Equal(t, "a claim on top of a Secret", mountsOf(t, web), []string{"web /a a"})
}

func TestAnyTwoLayersOfStorageMountExactlyTheClaimsThatAreReturned(t *testing.T) {
	entries := []string{""}
	for _, name := range []string{"data", "new"} {
		for _, source := range []string{"", "size: 2Gi,", "type: create, size: 2Gi,", "type: template, size: 2Gi,", "claimName: old,", "claimName: both, size: 2Gi,", "source: {emptyDir: {}},"} {
			for _, mount := range []string{"", "mountPath: /a", "mountPath: /a, visibility: ['*.postgres']", "visibility: [web.*]"} {
				entries = append(entries, "{name: "+name+", "+source+mount+"}")
			}
		}
	}
	layers := make([]config.ResourceConfig, len(entries))
	for i, entry := range entries {
		layers[i] = decode[config.ResourceConfig](t, "storage: ["+entry+"]")
	}
	accepted := 0
	for i, lower := range layers {
		for j, upper := range layers {
			web, db := newWeb(), newDB()
			returned := namesOf(builders.Configure("shop", builders.Settings("spec.all", lower, web, db), builders.Settings("spec.both", upper, web, db)))
			mounted, err := mountedClaims(web, db)
			if err != nil {
				continue
			}
			accepted++
			slices.Sort(returned)
			expect.Equal(t, "claims for "+entries[j]+" on top of "+entries[i], returned, slices.DeleteFunc(mounted, func(name string) bool { return name == "old" }))
		}
	}
	if accepted < len(entries) {
		t.Errorf("%d accepted pairs are too few to tell", accepted)
	}
}

func mountedClaims(workloads ...builders.Workload) (names []string, err error) {
	for _, w := range workloads {
		obj, err := w.Create()
		if err != nil {
			return nil, err
		}
		parts := pods.Of(obj)
		for _, v := range parts.Spec.Volumes {
			mounts := func(m corev1.VolumeMount) bool { return m.Name == v.Name }
			if v.PersistentVolumeClaim != nil && slices.ContainsFunc(parts.Spec.Containers[0].VolumeMounts, mounts) {
				names = append(names, v.PersistentVolumeClaim.ClaimName)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
