package operator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/formation/internal/upkeep"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/show"
)

type manifestsFlags struct {
	controllers      []string
	image, namespace string
	onlyCRDs         bool
	certManager      bool
}

func (o Operator) manifestsCommand() *cobra.Command {
	var f manifestsFlags
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the CRDs, least-privilege RBAC and a Deployment",
		Example: fmt.Sprintf(`  # Deploy the operator
  %[1]s manifests --image=example.com/%[1]s:1.0.0 | kubectl apply --server-side -f -

  # Install only the CRDs, to run it from here
  %[1]s manifests --crds | kubectl apply --server-side -f -`, o.Name),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			load := o.loadToRun
			if f.onlyCRDs {
				load = o.load
			}
			p, err := load(f.controllers)
			if err != nil {
				return err
			}
			objects, err := p.manifests(f)
			if err != nil {
				return err
			}
			return p.print(cmd.OutOrStdout(), objects)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.image, "image", o.Name+":latest", "the operator's image, whose entry point is this program")
	flags.StringVar(&f.namespace, "namespace", "", "the namespace to deploy it in (default "+o.Name+"-system)")
	flags.StringSliceVar(&f.controllers, "controllers", nil, "the controllers to deploy "+o.byDefault())
	flags.BoolVar(&f.onlyCRDs, "crds", false, "print only the CRDs")
	flags.BoolVar(&f.certManager, "cert-manager", false, "have cert-manager issue the webhooks' certificate (default the operator itself)")
	return cmd
}

func (p *program) manifests(f manifestsFlags) ([]client.Object, error) {
	namespace := cmp.Or(f.namespace, p.name+"-system")
	if err := checkNamespace("namespace", namespace); err != nil {
		return nil, err
	}
	hooks, err := p.deployedWebhooks(namespace, f.certManager)
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	for _, file := range p.api.CRDs {
		objects = append(objects, hooks.withConversion(file.CRD))
	}
	if f.onlyCRDs {
		return objects, nil
	}
	if f.image == "" || strings.ContainsAny(f.image, " \t\r\n") {
		return nil, fmt.Errorf("--image: %q is not the name of an image", f.image)
	}
	rules, err := p.rules()
	if err != nil {
		return nil, err
	}

	labels := map[string]string{"app.kubernetes.io/name": p.name, "app.kubernetes.io/component": "operator"}
	local := metav1.ObjectMeta{Name: p.objectName(), Namespace: namespace, Labels: labels}
	global := metav1.ObjectMeta{Name: local.Name, Labels: labels}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: local.Name, Namespace: namespace}}
	rules = slices.Concat(rules, hooks.clusterRules(), upkeep.MigrationRules(p.versionedCRDs()))
	operator := deployment(local, f)
	hooks.addTo(operator)
	objects = append(objects,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.ServiceAccount{ObjectMeta: local},
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: rules},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: global.Name}},
		&rbacv1.Role{ObjectMeta: local, Rules: append([]rbacv1.PolicyRule{ // for leader election
			{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, Verbs: []string{"create", "get", "update"}},
			{APIGroups: []string{corev1.GroupName}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
		}, hooks.localRules()...)},
		&rbacv1.RoleBinding{ObjectMeta: local, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: local.Name}},
	)
	// The operator may only edit its configurations, so they are there before it starts.
	return slices.Concat(objects, hooks.objects(labels), []client.Object{operator}), nil
}

// objectName is that of the objects which deploy the operator.
func (p *program) objectName() string { return p.name + "-operator" }

func (p *program) rules() ([]rbacv1.PolicyRule, error) {
	var (
		all  []rbacv1.PolicyRule
		errs []error
	)
	for _, c := range p.controllers {
		rules, err := c.Rules(p.api.Scheme, p.api.Mapper)
		errs = append(errs, err)
		for _, rule := range rules {
			if !slices.ContainsFunc(all, func(other rbacv1.PolicyRule) bool { return reflect.DeepEqual(other, rule) }) {
				all = append(all, rule)
			}
		}
	}
	return all, errors.Join(errs...)
}

const imageVariable = "FORMATION_IMAGE"

// Image returns the operator's own image, for a container that runs another of its commands. That is
// the variable FORMATION_IMAGE, which "manifests" sets, or else the fallback.
func Image(fallback string) string { return cmp.Or(os.Getenv(imageVariable), fallback) }

func deployment(meta metav1.ObjectMeta, f manifestsFlags) *appsv1.Deployment {
	args := []string{"run", "--leader-elect", "--metrics-bind-address=:8080", "--health-probe-bind-address=:8081"}
	if len(f.controllers) > 0 {
		args = append(args, "--controllers="+strings.Join(f.controllers, ","))
	}
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("probes")}}}
	}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels},
			Spec: corev1.PodSpec{
				ServiceAccountName: meta.Name,
				SecurityContext: &corev1.PodSecurityContext{
					RunAsNonRoot:   ptr.To(true),
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
				Containers: []corev1.Container{{
					Name: "operator", Image: f.image, Args: args,
					Env:            []corev1.EnvVar{{Name: imageVariable, Value: f.image}},
					Ports:          []corev1.ContainerPort{{Name: "metrics", ContainerPort: 8080}, {Name: "probes", ContainerPort: 8081}},
					LivenessProbe:  probe("/healthz"),
					ReadinessProbe: probe("/readyz"),
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
						corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
					}},
					SecurityContext: &corev1.SecurityContext{
						AllowPrivilegeEscalation: ptr.To(false),
						ReadOnlyRootFilesystem:   ptr.To(true),
						Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					},
				}},
			},
		},
	}}
}

// print writes the objects as YAML documents, or on an error writes nothing.
func (p *program) print(out io.Writer, objects []client.Object) error {
	var text bytes.Buffer
	for _, obj := range objects {
		gvk, err := apiutil.GVKForObject(obj, p.api.Scheme)
		if err != nil {
			return err
		}
		tree, err := manifest.New(obj, gvk)
		if err != nil {
			return err
		}
		document, err := show.YAML(tree.Plain())
		if err != nil {
			return err
		}
		text.WriteString("---\n")
		text.Write(document)
	}
	_, err := text.WriteTo(out)
	return err
}
