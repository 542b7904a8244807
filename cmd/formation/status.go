package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/tree"
	"github.com/formation-sdk/formation/status"
)

type statusFlags struct {
	kube          kubeFlags
	output        format
	watch         bool
	allNamespaces bool
}

func statusCommand(name string) *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status (KIND | KIND/NAME | KIND NAME)",
		Short: "Show a formation as a tree of groups and children",
		Long: `Show the groups and children of a custom resource, with the state of each, how
long it has been in that state, and what it waits for. For an ExtendedDaemonSet it
also shows its canary's progress, and the time that is left. With no name, it lists the
resources of the kind, each with its state.

KIND is written as for kubectl: a plural, singular or short name, with or without its group.`,
		Example: fmt.Sprintf(`  # Why is it not ready?
  %[1]s status webapp/shop -n prod

  # Which ones are not?
  %[1]s status webapps -A

  # Follow a rollout
  %[1]s status webapp shop --watch

  # For a script
  %[1]s status webapps.examples.formation-sdk.io/shop -o json`, name),
		ValidArgsFunction: f.kube.completer(owners),
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, err := parseOwner(args)
			switch {
			case err != nil:
			case name == "" && f.watch:
				err = errors.New("--watch follows one resource: give its name")
			case name != "" && f.allNamespaces:
				err = errors.New("--all-namespaces is for a list: leave out the name")
			}
			if err != nil {
				return usageError(cmd, err)
			}
			return f.run(cmd, kind, name)
		},
	}
	cmd.Flags().SortFlags = false // ours come before kubectl's many
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "show it again whenever it changes, until it is deleted")
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "list the resources of every namespace")
	f.output.bind(cmd)
	f.kube.bind(cmd)
	return cmd
}

func parseOwner(args []string) (kind, name string, err error) {
	if len(args) == 0 {
		return "", "", errors.New("name a KIND, or a resource as KIND/NAME or KIND NAME")
	}
	parts := strings.Split(strings.Join(args, "/"), "/")
	if len(parts) == 1 && parts[0] != "" {
		return parts[0], "", nil
	}
	if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
		return "", "", fmt.Errorf("%q is neither KIND/NAME nor KIND NAME", strings.Join(args, " "))
	}
	return parts[0], parts[1], nil
}

func (f *statusFlags) run(cmd *cobra.Command, kind, name string) error {
	c, err := f.kube.connect(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	mapping, err := c.resolve(kind)
	if err != nil {
		return err
	}
	if gk := mapping.GroupVersionKind.GroupKind(); kinds.BuiltIn(gk.Group) {
		return fmt.Errorf("%q is the built-in kind %s, whose status holds no formation: for a custom kind of that name, write KIND.GROUP", kind, gk)
	}
	if name == "" {
		return f.list(cmd, c, mapping)
	}
	objects := c.objects(mapping)
	owner, err := objects.Get(cmd.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		return fmt.Errorf("%w in namespace %q", err, c.namespace)
	}
	if err != nil {
		return err
	}

	out := &screen{w: cmd.OutOrStdout(), format: f.output}
	if err := out.showOwner(owner); err != nil || !f.watch {
		return err
	}
	w := watcher{objects: objects, name: name, uid: owner.GetUID(), changed: out.showOwner, stderr: cmd.ErrOrStderr()}
	switch err := w.untilDeleted(cmd.Context()); {
	case err == nil:
		return out.show(out.last.Gone())
	case cmd.Context().Err() != nil:
		return nil //nolint:nilerr // an interrupt is how a watch usually ends
	default:
		return err
	}
}

// A screen shows a tree, unless it is the same as the last.
type screen struct {
	w      io.Writer
	format format
	last   *tree.Tree
}

func (s *screen) showOwner(owner *unstructured.Unstructured) error {
	t, err := treeOf(owner)
	if err != nil {
		return err
	}
	return s.show(t)
}

func treeOf(owner *unstructured.Unstructured) (tree.Tree, error) {
	var stored status.FormationStatus
	encoded, err := json.Marshal(owner.Object["status"])
	if err == nil {
		err = json.Unmarshal(encoded, &stored)
	}
	if err != nil {
		return tree.Tree{}, fmt.Errorf("the status of %s %s is not that of a formation: %w", owner.GetKind(), owner.GetName(), err)
	}
	t := tree.New(owner.GetKind(), owner, stored)
	t.Canary, err = canaryOf(owner)
	return t, err
}

func (s *screen) show(t tree.Tree) (err error) {
	var text string
	switch {
	case reflect.DeepEqual(s.last, &t):
		return nil
	case s.format == formatJSON:
		if text, err = t.JSON(); err != nil {
			return err
		}
	case s.last != nil:
		text = "\n"
		fallthrough
	default:
		text += t.Text(time.Now(), wantsColor(s.w))
	}
	s.last = &t
	_, err = io.WriteString(s.w, text)
	return err
}
