package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/tree"
)

// list shows every owner of a kind. One whose status cannot be read does not hide the others.
func (f *statusFlags) list(cmd *cobra.Command, c *connection, kind *meta.RESTMapping) error {
	where := ""
	if f.allNamespaces {
		c.namespace = metav1.NamespaceAll
	} else if kind.Scope.Name() == meta.RESTScopeNameNamespace {
		where = " in namespace " + c.namespace
	}
	owners, err := c.objects(kind).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	list := tree.List{Items: []tree.Tree{}}
	for _, owner := range owners.Items {
		t, err := treeOf(&owner)
		if err != nil {
			t = tree.Tree{Kind: owner.GetKind(), Namespace: owner.GetNamespace(), Name: owner.GetName(), State: tree.Unknown, Message: err.Error(), Groups: []tree.Group{}}
		}
		list.Items = append(list.Items, t)
	}
	out, text := cmd.OutOrStdout(), ""
	switch {
	case f.output == formatJSON:
		if text, err = list.JSON(); err != nil {
			return err
		}
	case len(list.Items) == 0:
		say(cmd.ErrOrStderr(), "There is no %s%s.", kind.GroupVersionKind.Kind, where)
	default:
		text = list.Text(time.Now(), wantsColor(out), f.allNamespaces)
	}
	_, err = io.WriteString(out, text)
	return err
}
