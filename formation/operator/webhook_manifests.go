package operator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/upkeep"
	"github.com/formation-sdk/formation/formation/internal/webhooks"
)

const (
	webhookPort, webhookPortName = 9443, "webhooks"
	webhookCertDir               = "/var/run/webhooks"
)

// deployedWebhooks is what webhooks add to the manifests, which for an empty set is nothing.
type deployedWebhooks struct {
	webhookSet
	service     client.ObjectKey
	certManager bool
}

func (p *program) deployedWebhooks(namespace string, certManager bool) (deployedWebhooks, error) {
	set, err := p.webhookSet()
	d := deployedWebhooks{set, client.ObjectKey{Namespace: namespace, Name: p.objectName()}, certManager}
	switch {
	case err != nil:
		return d, err
	case set.isEmpty() && certManager:
		return d, errors.New("--cert-manager: the operator has no webhook, and so needs no certificate")
	case !set.isEmpty() && len(validation.IsDNS1035Label(d.service.Name)) > 0:
		return d, fmt.Errorf("Operator.Name: the webhooks' Service cannot be named %q: start with a letter, and keep to 54 characters", d.service.Name)
	}
	return d, nil
}

// certificate returns nil unless the operator issues its own.
func (d deployedWebhooks) certificate() *upkeep.Certificate {
	if d.isEmpty() || d.certManager {
		return nil
	}
	return d.newCertificate(d.service)
}

// trust has cert-manager fill in an object's CA bundles.
func (d deployedWebhooks) trust(meta *metav1.ObjectMeta) {
	if d.certManager {
		metav1.SetMetaDataAnnotation(meta, "cert-manager.io/inject-ca-from", d.service.String())
	}
}

func (d deployedWebhooks) withConversion(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	if !slices.Contains(d.converted, crd) {
		return crd
	}
	crd = crd.DeepCopy()
	crd.Spec.Conversion = webhooks.Conversion(apiextensionsv1.WebhookClientConfig{
		Service: &apiextensionsv1.ServiceReference{Namespace: d.service.Namespace, Name: d.service.Name, Path: new(webhooks.ConversionPath)},
	})
	d.trust(&crd.ObjectMeta)
	return crd
}

// addTo keeps a replica answering while another is replaced.
func (d deployedWebhooks) addTo(operator *appsv1.Deployment) {
	if d.isEmpty() {
		return
	}
	pod := &operator.Spec.Template.Spec
	container := &pod.Containers[0]
	operator.Spec.Replicas = new(int32(2))
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: operator.Spec.Selector,
	}}
	container.Args = append(container.Args, fmt.Sprintf("--webhook-bind-address=:%d", webhookPort))
	container.Ports = append(container.Ports, corev1.ContainerPort{Name: webhookPortName, ContainerPort: webhookPort})
	// The Service goes on sending to a pod for a moment after its deletion.
	container.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}}
	if d.certManager {
		container.Args = append(container.Args, "--webhook-cert-dir="+webhookCertDir)
		container.VolumeMounts = []corev1.VolumeMount{{Name: "webhooks", MountPath: webhookCertDir, ReadOnly: true}}
		pod.Volumes = []corev1.Volume{{Name: "webhooks", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: d.service.Name + "-tls"}}}}
	}
}

// objects is server, or nothing if there is no webhook.
func (d deployedWebhooks) objects(labels map[string]string, watched []string) []client.Object {
	if d.isEmpty() {
		return nil
	}
	return d.server(labels, watched)
}

// server returns the Service, the configurations, and what cert-manager is to issue. The labels select the operator's pods.
func (d deployedWebhooks) server(labels map[string]string, watched []string) []client.Object {
	objects := []client.Object{&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.service.Namespace, Name: d.service.Name, Labels: labels},
		Spec:       corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Name: webhookPortName, Port: 443, TargetPort: intstr.FromString(webhookPortName)}}},
	}}
	if d.certManager {
		objects = append(objects, d.certManagerObjects(labels)...)
	}
	var hooks []webhooks.Hook
	for _, h := range d.ofOwners {
		hooks = append(hooks, h.LimitedTo(watched, nil))
	}
	for _, h := range d.ofAuthor {
		h = h.LimitedTo(watched, nil)
		// A webhook for pods would otherwise keep its own server from starting.
		h.NamespaceSelector = cmp.Or(h.NamespaceSelector, &metav1.LabelSelector{})
		h.NamespaceSelector.MatchExpressions = append(h.NamespaceSelector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{d.service.Namespace},
		})
		hooks = append(hooks, h)
	}
	meta := metav1.ObjectMeta{Name: d.service.Name, Labels: labels}
	d.trust(&meta)
	return append(objects, webhooks.Configurations(meta, hooks, func(path string) admissionregistrationv1.WebhookClientConfig {
		return admissionregistrationv1.WebhookClientConfig{Service: &admissionregistrationv1.ServiceReference{Namespace: d.service.Namespace, Name: d.service.Name, Path: &path}}
	})...)
}

// certManagerObjects have a CA of their own. A certificate that signs itself would not be trusted for a while after each renewal.
func (d deployedWebhooks) certManagerObjects(labels map[string]string) []client.Object {
	type fields = map[string]any
	object := func(kind, name string, spec fields) client.Object {
		obj := &unstructured.Unstructured{Object: fields{"apiVersion": "cert-manager.io/v1", "kind": kind, "spec": spec}}
		obj.SetNamespace(d.service.Namespace)
		obj.SetName(name)
		obj.SetLabels(labels)
		return obj
	}
	name := d.service.Name
	root, ca := name+"-root", name+"-ca"
	return []client.Object{
		object("Issuer", root, fields{"selfSigned": fields{}}),
		object("Certificate", ca, fields{
			"isCA": true, "commonName": name, "duration": "87600h", "secretName": ca, "issuerRef": fields{"name": root},
			"privateKey": fields{"rotationPolicy": "Never"}, // so that a renewed CA and the one in the bundles sign alike
		}),
		object("Issuer", ca, fields{"ca": fields{"secretName": ca}}),
		object("Certificate", name, fields{"dnsNames": []any{name + "." + d.service.Namespace + ".svc"}, "secretName": name + "-tls", "issuerRef": fields{"name": ca}}),
	}
}
