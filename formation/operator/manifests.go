package operator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/formation/internal/chart"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/show"
)

const formatYAML, formatHelm, formatKustomize = "yaml", "helm", "kustomize"

type manifestsFlags struct {
	controllers, watched []string
	image, namespace     string
	format, output       string
	onlyCRDs, noCRDs     bool
	certManager          bool
	monitoring           bool
}

func (o Operator) manifestsCommand(relay *flagRelay) *cobra.Command {
	var f manifestsFlags
	cmd := &cobra.Command{
		Use:   "manifests [flags] [-- FLAGS OF run]",
		Short: "Print the CRDs, least-privilege RBAC and a Deployment, or write them as a chart",
		Long: `Print what deploys the operator, or write it as a Helm chart or for Kustomize.

Deleting a CRD deletes every resource of its kind, and their workloads. To remove the operator, use "uninstall".`,
		Example: fmt.Sprintf(`  # Deploy the operator
  %[1]s manifests --image=example.com/%[1]s:1.0.0 | kubectl apply --server-side -f -

  # Write a chart, whose operator has more workers
  %[1]s manifests --image=example.com/%[1]s:1.0.0 --format=helm --output=chart -- --workers=16

  # Install only the CRDs, to run it from here
  %[1]s manifests --crds | kubectl apply --server-side -f -`, o.Name),
		RunE: func(cmd *cobra.Command, args []string) error {
			passed, err := relay.passed(cmd, args)
			isEmptied := cmd.Flags().Changed("watch-namespaces") && len(f.watched) == 0 // as by a shell's variable that is unset
			err = errors.Join(err, f.check(),
				fault.If(isEmptied, "--watch-namespaces is empty: to serve all namespaces, leave it out"),
				fault.If(f.monitoring && !relay.flags.metricsSecure, "--monitoring scrapes over TLS, and so does not go with --metrics-secure=false"))
			if err != nil {
				return err
			}
			load := o.loadToRun
			if f.onlyCRDs {
				load = o.load
			}
			p, err := load(f.controllers)
			if err != nil {
				return err
			}
			return p.writeManifests(cmd, f, passed)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.image, "image", o.Name+":latest", "the operator's image, whose entry point is this program")
	flags.StringVar(&f.namespace, "namespace", "", "the namespace to deploy it in (default "+o.Name+"-system)")
	flags.StringSliceVar(&f.watched, "watch-namespaces", nil, "serve only these namespaces, with a Role in each (default all)")
	flags.StringSliceVar(&f.controllers, "controllers", nil, "the controllers to deploy "+o.byDefault())
	flags.StringVar(&f.format, "format", formatYAML, "yaml, helm or kustomize")
	flags.StringVar(&f.output, "output", "", "the folder to write into, which helm and kustomize need (default standard output)")
	flags.BoolVar(&f.onlyCRDs, "crds", false, "print only the CRDs")
	flags.BoolVar(&f.noCRDs, "no-crds", false, "leave out the CRDs and the Namespace, so that the rest is safe to delete")
	flags.BoolVar(&f.monitoring, "monitoring", false, "add a ServiceMonitor, alert rules and a Grafana dashboard")
	flags.BoolVar(&f.certManager, "cert-manager", false, "have cert-manager issue the webhooks' certificate (default the operator itself)")
	_ = cmd.MarkFlagDirname("output") // it is defined just above
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{formatYAML, formatHelm, formatKustomize}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f manifestsFlags) check() error {
	isKnown := slices.Contains([]string{formatYAML, formatHelm, formatKustomize}, f.format)
	errs := []error{
		fault.If(!isKnown, "--format: %q is none of yaml, helm and kustomize", f.format),
		fault.If(isKnown && f.format != formatYAML && f.output == "", "--format=%s needs --output, a folder to write into", f.format),
		fault.If(f.format == formatHelm && f.namespace != "", "--namespace: a chart goes into the namespace of its release, so pass that to helm"),
		fault.If(f.onlyCRDs && f.noCRDs, "--crds and --no-crds leave nothing to print"),
		fault.If(f.onlyCRDs && f.output != "", "--crds only prints: without it, --output keeps the CRDs in a folder of their own"),
		fault.If(!f.onlyCRDs && (f.image == "" || strings.ContainsAny(f.image, " \t\r\n")), "--image: %q is not the name of an image", f.image),
	}
	if f.namespace != "" {
		errs = append(errs, checkNamespace("namespace", f.namespace))
	}
	for _, namespace := range f.watched {
		errs = append(errs, checkNamespace("watch-namespaces", namespace))
	}
	return errors.Join(errs...)
}

func (p *program) writeManifests(cmd *cobra.Command, f manifestsFlags, passed []string) (err error) {
	in := installation{
		program: p, namespace: cmp.Or(f.namespace, p.ownNamespace()), image: f.image,
		watched: slices.Compact(slices.Sorted(slices.Values(f.watched))), chosen: f.controllers, passed: passed,
	}
	if f.format == formatHelm {
		in.namespace = chart.Namespace
	}
	if in.hooks, err = p.deployedWebhooks(in.namespace, f.certManager); err != nil {
		return err
	}
	if f.output == "" {
		text, err := in.stream(f)
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		}
		return err
	}
	files := in.plainFolder
	if f.format == formatHelm {
		files = in.chartFolder
	}
	out, err := files(f)
	if err != nil {
		return err
	}
	return out.write(f.output, cmd.ErrOrStderr())
}

func (p *program) ownNamespace() string { return p.name + "-system" }

func (in installation) stream(f manifestsFlags) (string, error) {
	if f.onlyCRDs {
		return in.yaml(in.crds()...)
	}
	objects, err := in.removable(f)
	if err != nil {
		return "", err
	}
	header := fmt.Sprintf("# This needs the CRDs, and the namespace %s.\n", in.namespace)
	if !f.noCRDs {
		header = fmt.Sprintf("# Deleting all this also deletes your resources. To remove the operator, run: %s uninstall\n", in.name)
		objects = slices.Concat(in.crds(), []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: in.namespace}}}, objects)
	}
	text, err := in.yaml(objects...)
	return header + text, err
}

// removable has neither the CRDs nor the Namespace, whose deletion would take users' resources along.
func (in installation) removable(f manifestsFlags) ([]client.Object, error) {
	objects, err := in.operator()
	if err != nil || !f.monitoring {
		return objects, err
	}
	monitoring, err := in.monitoring()
	return append(objects, monitoring...), err
}

const imageVariable = "FORMATION_IMAGE"

// Image returns the operator's own image, for a container that runs another of its commands. That is
// the variable FORMATION_IMAGE, which "manifests" sets, or else the fallback.
func Image(fallback string) string { return cmp.Or(os.Getenv(imageVariable), fallback) }

func (p *program) tree(obj client.Object) (manifest.Object, error) {
	gvk, err := apiutil.GVKForObject(obj, p.api.Scheme)
	if err != nil {
		return nil, err
	}
	tree, err := manifest.New(obj, gvk)
	return tree.Plain(), err
}

// yaml returns the objects as documents.
func (p *program) yaml(objects ...client.Object) (string, error) {
	var text strings.Builder
	for _, obj := range objects {
		tree, err := p.tree(obj)
		if err != nil {
			return "", err
		}
		document, err := show.YAML(tree)
		if err != nil {
			return "", err
		}
		text.WriteString("---\n")
		text.Write(document)
	}
	return text.String(), nil
}
