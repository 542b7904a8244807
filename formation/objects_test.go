package formation_test

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/resources"
)

func res[T client.Object](obj T) *resources.Object[T] { return resources.New(obj) }

func with(obj client.Object, policy formation.Policy) formation.Resource {
	return resources.New(obj).WithPolicy(policy)
}

// edit returns a changed copy.
func edit[T client.Object](obj T, change func(T)) T {
	copied, _ := obj.DeepCopyObject().(T)
	change(copied)
	return copied
}

func pairs(keysAndValues []string) map[string]string {
	data := map[string]string{}
	for i := 0; i < len(keysAndValues); i += 2 {
		data[keysAndValues[i]] = keysAndValues[i+1]
	}
	return data
}

func configMap(name string, keysAndValues ...string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(name), Data: pairs(keysAndValues)}
}

func dataOf(c *corev1.ConfigMap) map[string]string { return c.Data }

func secret(name string, keysAndValues ...string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(name), StringData: pairs(keysAndValues)}
}

func valuesOf(s *corev1.Secret) map[string]string {
	values := map[string]string{}
	for key, value := range s.Data {
		values[key] = string(value)
	}
	return values
}

func generated(name string) formation.Resource {
	return with(secret(name), formation.Policy{Generate: map[string]int{"password": 32}})
}

func podTemplate(name, image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func selector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func deployment(name, image string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{Selector: selector(name), Template: podTemplate(name, image)}}
}

func mainOf(d *appsv1.Deployment) *corev1.Container { return &d.Spec.Template.Spec.Containers[0] }
func imageOf(d *appsv1.Deployment) string           { return mainOf(d).Image }

func claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

// statefulSet has the claim template "data".
func statefulSet(name, image string) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{
		Selector: selector(name), Template: podTemplate(name, image), ServiceName: name,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim("data")},
	}}
}

func useSecret(spec *corev1.PodSpec, name string) {
	spec.Containers[0].EnvFrom = append(spec.Containers[0].EnvFrom, corev1.EnvFromSource{
		SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
	})
}

func useClaim(spec *corev1.PodSpec, name string) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	}})
}

func job(name, image string) *batchv1.Job {
	template := podTemplate(name, image)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: named(name), Spec: batchv1.JobSpec{Template: template, BackoffLimit: ptr.To[int32](0)}}
}

func service(name string, ports ...corev1.ServicePort) *corev1.Service {
	return &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{Selector: selector(name).MatchLabels, Ports: ports}}
}

// script has the kubelet treat the rig's pods of an image in some way, until remove is called.
func (r *rig) script(image string, behavior formationtest.Behavior) (remove func()) {
	return r.Script(behavior, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image == image })
}

// gadgetCRD is another operator's kind, with no schema, in an API group of the rig's own.
func (r *rig) gadgetCRD(scope apiextensionsv1.ResourceScope) *apiextensionsv1.CustomResourceDefinition {
	group := r.definition.Name + ".example.com"
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("gadgets." + group), Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: group, Scope: scope,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Gadget", Plural: "gadgets"},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: "v1", Served: true, Storage: true,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)},
			},
		}},
	}}
}

func (r *rig) gadget(name string, spec map[string]any) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": r.definition.Name + ".example.com/v1", "kind": "Gadget"}}
	u.SetName(name)
	if spec != nil {
		u.Object["spec"] = spec
	}
	return u
}
