package operator

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/access"
	"github.com/formation-sdk/formation/formation/internal/monitoring"
)

// An installation is the objects that deploy an operator. Every format prints these, and "uninstall" removes them.
type installation struct {
	*program
	hooks deployedWebhooks

	namespace, image string
	// watched are the namespaces that it serves. None means all.
	watched []string
	// chosen is the flag --controllers, and passed the other flags that "run" is to get.
	chosen, passed []string
}

// objectName is that of the objects which deploy the operator.
func (p *program) objectName() string { return p.name + "-operator" }

func (p *program) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": p.name, "app.kubernetes.io/component": "operator"}
}

func (in installation) meta(namespace, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: in.objectName() + suffix, Labels: in.labels()}
}

func (in installation) crds() (objects []client.Object) {
	for _, file := range in.api.CRDs {
		objects = append(objects, in.hooks.withConversion(file.CRD))
	}
	return objects
}

// operator returns all but the CRDs, the Namespace and the monitoring. The operator may only
// edit its webhook configurations, so they come before the Deployment.
func (in installation) operator() ([]client.Object, error) {
	roles, err := in.roles()
	return slices.Concat([]client.Object{in.account()}, roles, in.userRoles(), in.hooks.objects(in.labels(), in.watched), []client.Object{in.deployment()}), err
}

func (in installation) account() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: in.meta(in.namespace, "")}
}

// roles returns the operator's own, with their bindings.
func (in installation) roles() ([]client.Object, error) {
	needs, err := in.permissions(len(in.watched) > 0)
	needs.cluster, needs.own = append(needs.cluster, access.MetricsRules()...), leaseRules()
	needs.addCertificate(in.hooks.certificate())

	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: in.objectName(), Namespace: in.namespace}}
	global := in.meta("", "")
	objects := []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: needs.cluster},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: global.Name}},
	}
	grant := func(meta metav1.ObjectMeta, rules []rbacv1.PolicyRule) {
		if len(rules) > 0 {
			objects = append(objects, &rbacv1.Role{ObjectMeta: meta, Rules: rules},
				&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}})
		}
	}
	grant(in.meta(in.namespace, ""), needs.own)
	for _, namespace := range in.watched {
		grant(in.meta(namespace, "-watched"), needs.watched)
	}
	return objects, err
}

// userRoles are for an administrator to bind. They are not aggregated, as whoever may edit an owner borrows the operator's permissions.
func (in installation) userRoles() []client.Object {
	objects := []client.Object{&rbacv1.ClusterRole{
		ObjectMeta: in.meta("", "-metrics-reader"), Rules: []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}},
	}}
	if view, edit := in.userRules(); len(view) > 0 {
		objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: in.meta("", "-view"), Rules: view}, &rbacv1.ClusterRole{ObjectMeta: in.meta("", "-edit"), Rules: edit})
	}
	return objects
}

func (in installation) monitoring() ([]client.Object, error) {
	return monitoring.Objects(in.name, in.meta(in.namespace, ""))
}

// namespaceArgs keeps the lease of an operator that serves all, so that a rollout to other namespaces never has two leaders.
func (in installation) namespaceArgs(namespaces string) []string {
	return []string{"--namespace=" + namespaces, "--leader-election-id=" + in.leaseName(nil, "", len(in.chosen) > 0)}
}

func (in installation) deployment() *appsv1.Deployment {
	args := []string{"run", "--leader-elect", "--metrics-bind-address=:8443", "--metrics-secure", "--health-probe-bind-address=:8081"}
	if len(in.chosen) > 0 {
		args = append(args, "--controllers="+strings.Join(in.chosen, ","))
	}
	if len(in.watched) > 0 {
		args = append(args, in.namespaceArgs(strings.Join(in.watched, ","))...)
	}
	for _, arg := range in.passed {
		args = append(args, strings.ReplaceAll(arg, "$", "$$")) // or the kubelet would expand $(NAME)
	}
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("probes")}}}
	}
	meta := in.meta(in.namespace, "")
	d := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels},
			Spec: corev1.PodSpec{
				ServiceAccountName: meta.Name,
				SecurityContext: &corev1.PodSecurityContext{
					RunAsNonRoot:   new(true),
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
				Containers: []corev1.Container{{
					Name: "operator", Image: in.image, Args: args,
					Env:            []corev1.EnvVar{{Name: imageVariable, Value: in.image}},
					Ports:          []corev1.ContainerPort{{Name: monitoring.Port, ContainerPort: 8443}, {Name: "probes", ContainerPort: 8081}},
					LivenessProbe:  probe("/healthz"),
					ReadinessProbe: probe("/readyz"),
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
						corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
					}},
					SecurityContext: &corev1.SecurityContext{
						AllowPrivilegeEscalation: new(false),
						ReadOnlyRootFilesystem:   new(true),
						Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					},
				}},
			},
		},
	}}
	d.Spec.Template.Spec.Containers[0].ReadinessProbe.PeriodSeconds = 2 // the first probe comes before the permissions have been checked
	in.hooks.addTo(d)
	return d
}
