package builders_test

import (
	"fmt"
	"testing/fstest"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
)

// The program reloads its rules by itself, and can do without the overrides.
func ExampleContainerBuilder_WithMount() {
	web := builders.Deployment("web").WithContainer(builders.Container("web", "web:1").
		WithMount("/etc/rules", builders.ExistingConfigMap("rules"), builders.NoRoll()).
		WithMount("/etc/web.conf", builders.ExistingConfigMap("settings"), builders.SubPath("web.conf")).
		WithMount("/etc/overrides", builders.ExistingConfigMap("overrides"), builders.Optional()))

	fmt.Println(web.Policy().RollOn.ConfigMaps)
	// Output: [overrides settings]
}

func ExampleDeploymentBuilder_scheduling() {
	web := builders.Deployment("web").WithContainer(builders.Container("web", "web:1")).
		WithNodeSelector(map[string]string{"pool": "web"}).
		WithTolerations(corev1.Toleration{Key: "spot", Operator: corev1.TolerationOpExists}).
		WithTopologySpreadConstraints(corev1.TopologySpreadConstraint{
			TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
		})

	fmt.Println(created[*appsv1.Deployment](web).Spec.Template.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels)
	// Output: map[formation/kind:deployment formation/workload:web]
}

func ExamplePeer() {
	web := builders.Deployment("web").WithContainer(builders.Container("web", "web:1").WithPort("http", 8080).WithPort("metrics", 9090))
	policy := web.NetworkPolicy().
		AllowFrom(builders.Anyone(), "http").
		AllowFrom(builders.Pods("monitoring", map[string]string{"app": "prometheus"}), "metrics").
		AllowTo(builders.CIDR("10.0.0.0/8"), 5432)

	spec := created[*networkingv1.NetworkPolicy](policy).Spec
	fmt.Println(len(spec.Ingress), spec.Egress[0].To[0].IPBlock.CIDR)
	// Output: 2 10.0.0.0/8
}

func ExampleManifests_Replace() {
	files := fstest.MapFS{
		"login.yaml": {Data: []byte("{apiVersion: v1, kind: Secret, metadata: {name: login}}")},
		"notes.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}")},
	}
	login := builders.Secret("login").WithGenerated("password", 32).WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned})
	_, err := builders.FromYAML(files).Replace("Secret", "login", login).Without("ConfigMap", "notes").AddTo(formation.New())
	fmt.Println(err)
	// Output: <nil>
}
