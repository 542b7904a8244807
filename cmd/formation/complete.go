package main

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/formation-sdk/formation/internal/kinds"
)

// completionTimeout keeps a dead cluster from freezing the user's prompt.
const completionTimeout = "3s"

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that is not there
}

// A lookup asks the cluster for the words that can follow args.
type lookup func(ctx context.Context, c *connection, args []string, typed string) ([]string, error)

func (f *kubeFlags) completer(find lookup) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		f.overrides.Timeout = completionTimeout
		c, err := f.connect(io.Discard)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		words, err := find(cmd.Context(), c, args, typed)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return offer(words, typed)
	}
}

func (f *kubeFlags) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, err := f.loader().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return offer(slices.Collect(maps.Keys(config.Contexts)), typed)
}

func offer(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func namespaces(ctx context.Context, c *connection, _ []string, _ string) ([]string, error) {
	return names(ctx, c.client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")), "")
}

// owners completes "KIND NAME" and "KIND/NAME".
func owners(ctx context.Context, c *connection, args []string, typed string) ([]string, error) {
	var kind, prefix string
	switch before, _, slash := strings.Cut(typed, "/"); {
	case len(args) == 0 && !slash:
		return customKinds(c)
	case len(args) == 0:
		kind, prefix = before, before+"/"
	case len(args) == 1 && !strings.Contains(args[0], "/"):
		kind = args[0]
	default:
		return nil, nil
	}
	mapping, err := c.resolve(kind)
	if err != nil {
		return nil, err
	}
	return names(ctx, c.objects(mapping), prefix)
}

func customKinds(c *connection) ([]string, error) {
	lists, err := c.discovery.ServerPreferredResources()
	if len(lists) == 0 { // one broken group does not hide the others
		return nil, err
	}
	var words []string
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil || kinds.BuiltIn(version.Group) {
			continue
		}
		for _, resource := range list.APIResources {
			words = append(words, resource.Name+"."+version.Group)
		}
	}
	return words, nil
}

func names(ctx context.Context, objects dynamic.ResourceInterface, prefix string) ([]string, error) {
	list, err := objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var words []string
	for _, item := range list.Items {
		words = append(words, prefix+item.GetName())
	}
	return words, nil
}
