package main

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
)

const (
	operatorName    = "webapp-peer"
	managedByLabel  = "app.kubernetes.io/managed-by"
	appLabel        = "app.kubernetes.io/part-of"
	hashAnnotation  = "peer/hash"
	stampAnnotation = "peer/inputs"

	postgresImage = "postgres:17-alpine"
	script        = `psql -v ON_ERROR_STOP=1 -v release="$RELEASE" <<'SQL'
CREATE TABLE IF NOT EXISTS releases (image text PRIMARY KEY, at timestamptz DEFAULT now());
INSERT INTO releases (image) VALUES (:'release') ON CONFLICT DO NOTHING;
SQL`
)

func objectMeta(app *v1alpha1.WebApp, part string, labels map[string]string) metav1.ObjectMeta {
	all := map[string]string{managedByLabel: operatorName}
	maps.Copy(all, labels)
	return metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name + "-" + part, Labels: all}
}

func selector(app *v1alpha1.WebApp, part string) map[string]string {
	return map[string]string{"app.kubernetes.io/instance": app.Name + "-" + part}
}

func configMap(app *v1alpha1.WebApp) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: objectMeta(app, "config", nil), Data: app.Spec.Config}
}

// pod returns a restricted pod of one container.
func pod(app *v1alpha1.WebApp, part, stamp string, c corev1.Container) corev1.PodTemplateSpec {
	labels := selector(app, part)
	labels["app.kubernetes.io/name"], labels["app.kubernetes.io/version"] = c.Name, c.Image[strings.LastIndex(c.Image, ":")+1:]
	c.SecurityContext = &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	security := &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
	if c.Image == postgresImage {
		user := new(int64(70))
		security.RunAsUser, security.RunAsGroup, security.FSGroup = user, user, user
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{stampAnnotation: stamp}},
		Spec:       corev1.PodSpec{SecurityContext: security, Containers: []corev1.Container{c}},
	}
}

// probe spells out the API server's defaults, which DeepDerivative would take for drift.
func probe(handler corev1.ProbeHandler) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: handler, TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3}
}

func passwordIn(name string, app *v1alpha1.WebApp) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: app.Name + "-db"}, Key: "password",
	}}}
}

func databaseClient(app *v1alpha1.WebApp, name, image string, env ...corev1.EnvVar) corev1.Container {
	return corev1.Container{Name: name, Image: image, Env: append([]corev1.EnvVar{
		{Name: "PGHOST", Value: app.Name + "-db"}, {Name: "PGUSER", Value: "postgres"}, passwordIn("PGPASSWORD", app),
	}, env...)}
}

func database(app *v1alpha1.WebApp, stamp string) *appsv1.StatefulSet {
	template := pod(app, "db", stamp, corev1.Container{
		Name: "postgres", Image: postgresImage,
		Env:            []corev1.EnvVar{{Name: "PGDATA", Value: "/var/lib/postgresql/data/pgdata"}, passwordIn("POSTGRES_PASSWORD", app)},
		Ports:          []corev1.ContainerPort{{Name: "sql", ContainerPort: 5432, Protocol: corev1.ProtocolTCP}},
		VolumeMounts:   []corev1.VolumeMount{{Name: "data", MountPath: "/var/lib/postgresql/data"}},
		ReadinessProbe: probe(corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"pg_isready", "--host=127.0.0.1"}}}),
	})
	return &appsv1.StatefulSet{ObjectMeta: objectMeta(app, "db", template.Labels), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(1)), ServiceName: app.Name + "-db", Selector: &metav1.LabelSelector{MatchLabels: selector(app, "db")}, Template: template,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}},
	}}
}

func service(app *v1alpha1.WebApp, part, port string, number int32) *corev1.Service {
	return &corev1.Service{ObjectMeta: objectMeta(app, part, selector(app, part)), Spec: corev1.ServiceSpec{
		Selector: selector(app, part),
		Ports:    []corev1.ServicePort{{Name: port, Port: number, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromString(port)}},
	}}
}

func databaseService(app *v1alpha1.WebApp) *corev1.Service {
	s := service(app, "db", "sql", 5432)
	s.Spec.ClusterIP = corev1.ClusterIPNone
	return s
}

func webService(app *v1alpha1.WebApp) *corev1.Service { return service(app, "web", "http", 8080) }

func migration(app *v1alpha1.WebApp, stamp string) *batchv1.Job {
	c := databaseClient(app, "migrate", postgresImage, corev1.EnvVar{Name: "RELEASE", Value: app.Spec.Image})
	c.Command = []string{"sh", "-c", script}
	template := pod(app, "migrate", stamp, c)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: objectMeta(app, "migrate", template.Labels), Spec: batchv1.JobSpec{Template: template}}
}

func deployment(app *v1alpha1.WebApp, role, stamp string) *appsv1.Deployment {
	c := databaseClient(app, role, app.Spec.Image, append([]corev1.EnvVar{{Name: "ROLE", Value: role}}, app.Spec.Env...)...)
	c.VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: "/etc/webapp"}}
	template := pod(app, role, stamp, c)
	template.Spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: app.Name + "-config"}},
	}}}
	return &appsv1.Deployment{ObjectMeta: objectMeta(app, role, template.Labels), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: selector(app, role)}, Template: template,
	}}
}

func worker(app *v1alpha1.WebApp, stamp string) *appsv1.Deployment {
	return deployment(app, "worker", stamp)
}

func web(app *v1alpha1.WebApp, stamp string) *appsv1.Deployment {
	d := deployment(app, "web", stamp)
	d.Spec.Replicas, d.Spec.Template.Spec.TerminationGracePeriodSeconds = app.Spec.Replicas, new(int64(35))
	c := &d.Spec.Template.Spec.Containers[0]
	c.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}}
	c.ReadinessProbe = probe(corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString("http")}})
	c.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}}
	return d
}
