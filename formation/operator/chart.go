package operator

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/chart"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/show"
)

const watchNamespaces = "$.Values.watchNamespaces"

// chartFolder makes the templates from the objects of the other formats, so the formats cannot drift apart.
func (in installation) chartFolder(f manifestsFlags) (folder, error) {
	defaults := chart.Defaults{WatchNamespaces: in.watched, CRDs: !f.noCRDs, Monitoring: f.monitoring}
	defaults.SetImage(in.image)
	in.watched = nil
	deployment := in.deployment()
	pod := deployment.Spec.Template.Spec
	defaults.Replicas, defaults.Resources, defaults.Spread = ptr.Deref(deployment.Spec.Replicas, 1), pod.Containers[0].Resources, pod.TopologySpreadConstraints
	values, err := defaults.Values()

	w := &chartWriter{installation: in, errs: []error{err}}
	files := map[string]string{
		"Chart.yaml":                withHeader(defaults.Metadata(in.name)),
		"values.yaml":               withHeader(values),
		"values.schema.json":        chart.Schema(generated),
		"templates/NOTES.txt":       withTemplateHeader(fmt.Sprintf(notes, in.name)),
		"templates/crds.yaml":       withTemplateHeader(w.crdsTemplate()),
		"templates/rbac.yaml":       withTemplateHeader(w.rbacTemplate()),
		"templates/webhooks.yaml":   withTemplateHeader(w.webhooksTemplate()),
		"templates/deployment.yaml": withTemplateHeader(w.deploymentTemplate(deployment)),
		"templates/monitoring.yaml": withTemplateHeader(w.monitoringTemplate()),
	}
	return folder{files, func(dir string) string {
		if filepath.IsLocal(dir) { // Helm would take a/b for a repository's chart
			dir = "./" + dir
		}
		return fmt.Sprintf("  helm upgrade --install %s %s --namespace %s --create-namespace --wait\n", in.name, dir, in.ownNamespace())
	}}, errors.Join(w.errs...)
}

const notes = `The %[1]s operator is in the namespace {{ $.Release.Namespace }}.

To remove it, run "%[1]s uninstall", and then "helm uninstall". The CRDs, your resources and their
workloads stay. Helm alone would leave the operator's finalizers, and deleting a resource would then wait.
`

func withTemplateHeader(template string) string {
	if template == "" {
		return ""
	}
	return "{{/* " + generated + " */}}\n" + template
}

// A chartWriter collects its errors.
type chartWriter struct {
	installation
	errs []error
}

// template gives each object to the edit, which may be nil, to put placeholders in.
func (w *chartWriter) template(edit func(manifest.Object), objects ...client.Object) (template string) {
	for _, obj := range objects {
		tree, err := w.tree(obj)
		if err == nil && edit != nil {
			edit(tree)
		}
		document, yamlErr := show.YAML(tree)
		text := chart.Template("---\n" + string(document))
		if obj.GetNamespace() == chart.Item {
			text = chart.Block("range "+watchNamespaces, text)
		}
		template, w.errs = template+text, append(w.errs, err, yamlErr)
	}
	return template
}

// crdsTemplate has them among the templates, as Helm never upgrades those in a chart's folder crds.
func (w *chartWriter) crdsTemplate() string {
	if len(w.api.CRDs) == 0 {
		return ""
	}
	keep := func(crd manifest.Object) { crd.Set(manifest.Annotation("helm.sh/resource-policy"), "keep") }
	return chart.Block("if $.Values.crds.install", w.template(keep, w.crds()...))
}

func (w *chartWriter) rbacTemplate() string {
	limited := w.installation
	limited.watched = []string{chart.Item}
	some, someErr := limited.roles()
	all, allErr := w.roles()
	w.errs = append(w.errs, allErr)
	if allErr == nil {
		w.errs = append(w.errs, someErr)
	}
	annotate := func(account manifest.Object) {
		account.Map("metadata")["annotations"] = chart.Optional("$.Values.serviceAccount.annotations")
	}
	return w.template(annotate, w.account()) + w.byWatched(some, all) + w.template(nil, w.userRoles()...)
}

func (w *chartWriter) byWatched(some, all []client.Object) string {
	return chart.Block("if "+watchNamespaces, w.template(nil, some...)+"{{- else }}\n"+w.template(nil, all...))
}

func (w *chartWriter) webhooksTemplate() string {
	if w.hooks.isEmpty() {
		return ""
	}
	return w.byWatched(w.hooks.objects(w.labels(), []string{chart.Items(watchNamespaces)}), w.hooks.objects(w.labels(), nil))
}

func (w *chartWriter) deploymentTemplate(deployment *appsv1.Deployment) string {
	image := chart.Value(chart.Image)
	container := &deployment.Spec.Template.Spec.Containers[0]
	container.Image, container.Env[0].Value = image, image
	limit := w.namespaceArgs("")
	container.Args = append(container.Args,
		chart.Items(fmt.Sprintf(`and %s (list (print %q (join "," %[1]s)) %[3]q)`, watchNamespaces, limit[0], limit[1])), chart.Items("$.Values.extraArgs"))
	return w.template(func(d manifest.Object) {
		d.Map("spec")["replicas"] = chart.Value("$.Values.replicas")
		metadata, pod := d.Map("spec", "template", "metadata"), d.Map("spec", "template", "spec")
		metadata["labels"], metadata["annotations"] = chart.Merged(w.labels(), "$.Values.podLabels"), chart.Optional("$.Values.podAnnotations")
		for _, field := range []string{"imagePullSecrets", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "priorityClassName"} {
			pod[field] = chart.Optional("$.Values." + field)
		}
		inContainer := func(field string) manifest.Path {
			return append(manifest.Fields("spec", "template", "spec", "containers"), manifest.Step{Item: true, Name: "name", Value: container.Name}, manifest.Step{Name: field})
		}
		env, _ := d.Get(inContainer("env")).([]any)
		d.Set(inContainer("env"), append(slices.Clip(env), chart.Items("$.Values.extraEnv")))
		d.Set(inContainer("imagePullPolicy"), chart.Optional("$.Values.image.pullPolicy"))
		d.Set(inContainer("resources"), chart.Optional("$.Values.resources"))
	}, deployment)
}

func (w *chartWriter) monitoringTemplate() (template string) {
	objects, err := w.monitoring()
	w.errs = append(w.errs, err)
	for _, obj := range objects {
		template += w.template(func(tree manifest.Object) {
			tree.Map("metadata")["labels"] = chart.Merged(obj.GetLabels(), "$.Values.monitoring.labels")
		}, obj)
	}
	return chart.Block("if $.Values.monitoring.enabled", template)
}
