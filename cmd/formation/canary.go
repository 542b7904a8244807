package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/tree"
)

const (
	daemonKind     = "ExtendedDaemonSet"
	daemonResource = "extendeddaemonsets.apps.formation-sdk.io"
)

// A canaryVerb is one thing that a person can decide about a canary.
type canaryVerb struct {
	name, past, short string
	key, cancels      string // annotations
	// done reports whether the set is as the verb leaves it.
	done func(s *v1alpha1.ExtendedDaemonSetStatus, revision string) bool
}

func canaryVerbs() []canaryVerb {
	running := func(paused bool) func(*v1alpha1.ExtendedDaemonSetStatus, string) bool {
		return func(s *v1alpha1.ExtendedDaemonSetStatus, revision string) bool {
			return s.Canary != nil && s.Canary.Revision == revision && (s.Canary.Paused != nil) == paused
		}
	}
	return []canaryVerb{
		{"pause", "paused", "Keep a canary from getting more pods, and from being promoted", v1alpha1.CanaryPauseKey, v1alpha1.CanaryResumeKey, running(true)},
		{"resume", "resumed", "Let a paused canary go on, with no more automatic pauses", v1alpha1.CanaryResumeKey, v1alpha1.CanaryPauseKey, running(false)},
		{"promote", "promoted", "Roll a canary out to every node now", v1alpha1.CanaryPromoteKey, v1alpha1.CanaryFailKey,
			func(s *v1alpha1.ExtendedDaemonSetStatus, revision string) bool {
				return s.Active != nil && s.Active.Revision == revision
			}},
		{"fail", "failed", "End a canary, and return its nodes to the active revision", v1alpha1.CanaryFailKey, v1alpha1.CanaryPromoteKey,
			func(s *v1alpha1.ExtendedDaemonSetStatus, revision string) bool {
				return s.Failed != nil && s.Failed.Revision == revision
			}},
	}
}

func canaryCommand(name string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "canary",
		Short: "Pause, resume, promote or fail an ExtendedDaemonSet's canary",
		Long: `Decide about the canary that an ExtendedDaemonSet is running. A decision is for
that one revision, and does not carry over to the next.`,
		Example: fmt.Sprintf("  # See how it is doing, and then roll it out\n  %[1]s status eds/agent\n  %[1]s canary promote agent", name),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("say what to do: pause, resume, promote or fail"))
		},
	}
	for _, verb := range canaryVerbs() {
		cmd.AddCommand(verb.command(name))
	}
	return cmd
}

// A decision is one run of a verb.
type decision struct {
	canaryVerb
	kube             kubeFlags
	revision, reason string
	timeout          time.Duration

	sets   dynamic.ResourceInterface
	stderr io.Writer
}

func (v canaryVerb) command(name string) *cobra.Command {
	d := &decision{canaryVerb: v}
	cmd := &cobra.Command{
		Use:     v.name + " NAME",
		Short:   v.short,
		Example: fmt.Sprintf("  # For the ExtendedDaemonSet agent\n  %s canary %s agent -n monitoring", name, v.name),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return d.kube.completer(owners)(cmd, append([]string{daemonResource}, args...), prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1 || args[0] == "" || strings.Contains(args[0], "/"):
				return usageError(cmd, errors.New("give the name of one ExtendedDaemonSet"))
			case d.timeout <= 0:
				return usageError(cmd, fmt.Errorf("--timeout: %s is not positive", d.timeout))
			}
			return d.run(cmd, args[0])
		},
	}
	cmd.Flags().SortFlags = false
	if v.key == v1alpha1.CanaryPauseKey {
		cmd.Flags().StringVar(&d.reason, "reason", "", "why, for the set's status")
	}
	cmd.Flags().StringVar(&d.revision, "revision", "", "refuse unless this is the canary's revision")
	cmd.Flags().DurationVar(&d.timeout, "timeout", 30*time.Second, "how long to wait for the controller")
	d.kube.bind(cmd)
	return cmd
}

func (d *decision) run(cmd *cobra.Command, name string) error {
	c, err := d.kube.connect(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	mapping, err := c.resolve(daemonResource)
	if err != nil {
		return err
	}
	d.sets, d.stderr = c.objects(mapping), cmd.ErrOrStderr()
	ctx, cancel := context.WithTimeout(cmd.Context(), d.timeout)
	defer cancel()
	set, err := d.decide(ctx, name)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w in namespace %q", err, c.namespace)
	}
	if err != nil {
		return fmt.Errorf("%s %s/%s: %w", daemonKind, c.namespace, name, err)
	}
	say(cmd.OutOrStdout(), "%s %s/%s: canary %s %s", daemonKind, set.Namespace, set.Name, d.revision, d.past)
	return nil
}

func (d *decision) decide(ctx context.Context, name string) (*v1alpha1.ExtendedDaemonSet, error) {
	// Until then status may name the canary of an earlier template.
	set, err := d.await(ctx, name, "its controller has not seen its latest change, so nothing was done", func(set *v1alpha1.ExtendedDaemonSet) bool {
		return set.Status.ObservedGeneration >= set.Generation
	})
	if err != nil {
		return nil, err
	}
	switch s := &set.Status; {
	case d.revision != "" && d.done(s, d.revision):
		return set, nil
	case s.Canary == nil && s.Failed != nil:
		return nil, fmt.Errorf("its canary %s has failed (%s), and that is final: change the template to try again", s.Failed.Revision, s.Failed.Reason)
	case s.Canary == nil:
		return nil, errors.New("it has no canary running")
	case d.revision != "" && d.revision != s.Canary.Revision:
		return nil, fmt.Errorf("its canary is %s, not %s", s.Canary.Revision, d.revision)
	case d.key == v1alpha1.CanaryResumeKey && s.Canary.Paused == nil:
		return nil, fmt.Errorf("its canary %s is not paused", s.Canary.Revision)
	}
	d.revision = set.Status.Canary.Revision

	annotations := map[string]*string{d.key: &d.revision, d.cancels: nil}
	if d.reason != "" {
		annotations[v1alpha1.CanaryPauseReasonKey] = &d.reason
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": set.UID, "annotations": annotations}})
	if err != nil {
		return nil, err
	}
	if _, err := d.sets.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return nil, err
	}
	set, err = d.await(ctx, name, "its controller has not answered, and will obey the annotation "+d.key+" when it runs", func(set *v1alpha1.ExtendedDaemonSet) bool {
		return set.Annotations[d.key] != d.revision
	})
	if err == nil && !d.done(&set.Status, d.revision) {
		return nil, fmt.Errorf("the canary %s was not %s, as something else came first: the state is now %q", d.revision, d.past, set.Status.State)
	}
	return set, err
}

var errAwaited = errors.New("it has come about")

// await returns the set once it meets a condition.
func (d *decision) await(ctx context.Context, name, otherwise string, met func(*v1alpha1.ExtendedDaemonSet) bool) (set *v1alpha1.ExtendedDaemonSet, err error) {
	check := func(obj *unstructured.Unstructured) (err error) {
		if set, err = asDaemon(obj); err == nil && met(set) {
			return errAwaited
		}
		return err
	}
	obj, err := d.sets.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if err = check(obj); err == nil {
		err = (&watcher{objects: d.sets, name: name, uid: obj.GetUID(), changed: check, stderr: d.stderr}).untilDeleted(ctx)
	}
	switch {
	case errors.Is(err, errAwaited):
		return set, nil
	case err == nil:
		return nil, errors.New("it has been deleted")
	case ctx.Err() != nil:
		return nil, errors.New(otherwise)
	}
	return nil, err
}

func asDaemon(obj *unstructured.Unstructured) (*v1alpha1.ExtendedDaemonSet, error) {
	set := &v1alpha1.ExtendedDaemonSet{}
	return set, manifest.FromUnstructured(obj.Object, set)
}

// canaryOf returns nil for any owner but an ExtendedDaemonSet with a canary.
func canaryOf(owner *unstructured.Unstructured) (*tree.Canary, error) {
	if owner.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(daemonKind) {
		return nil, nil
	}
	set, err := asDaemon(owner)
	switch c, failed := set.Status.Canary, set.Status.Failed; {
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w", daemonKind, owner.GetName(), err)
	case failed != nil:
		return &tree.Canary{Revision: failed.Revision, State: tree.CanaryFailed, Reason: failed.Reason}, nil
	case c != nil:
		shown := &tree.Canary{Revision: c.Revision, State: tree.CanaryRunning, Nodes: c.Nodes, Desired: c.Desired, Ready: c.Ready, PromoteAt: c.PromoteAt, FailAt: c.FailAt}
		if c.Paused != nil {
			shown.State, shown.Reason = tree.CanaryPaused, c.Paused.Reason
		}
		return shown, nil
	}
	return nil, nil
}
