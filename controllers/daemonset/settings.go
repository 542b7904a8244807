package daemonset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

const (
	referenceIndex = "reference"
	reasonInvalid  = "InvalidSetting"
)

// Settings returns the controller that keeps the status of ExtendedDaemonsetSettings, whose name is
// "extendeddaemonset-settings". A setting is in error if its selector or resources are invalid, or
// if a newer setting of the same set selects one of its nodes. The controller changes no pod:
// [Extended] applies the same rules by itself, and does not wait for this status.
func Settings() formation.Definition[*v1alpha1.ExtendedDaemonsetSetting] {
	return formation.Definition[*v1alpha1.ExtendedDaemonsetSetting]{
		Name:        "extendeddaemonset-settings",
		Reads:       []client.Object{&corev1.Node{}, &v1alpha1.ExtendedDaemonsetSetting{}},
		Projections: nodeProjection(),
		Indexes:     []formation.Index{settingIndex()},
		Build: func(ctx context.Context, owner *v1alpha1.ExtendedDaemonsetSetting, view formation.View) (*formation.Formation, error) {
			all, err := loadSettings(ctx, view, owner.Namespace, owner.Spec.Reference.Name, owner)
			if i := slices.IndexFunc(all, func(s setting) bool { return s.Name == owner.Name }); i >= 0 && all[i].err != nil {
				return formation.New().Await(formation.Failed(reasonInvalid, "%s", all[i].err)), err
			}
			return formation.New(), err
		},
		Status: func(_ context.Context, owner *v1alpha1.ExtendedDaemonsetSetting, _ formation.View, report formation.Report) error {
			if report.Ready() {
				owner.Status.Status, owner.Status.Error = v1alpha1.SettingValid, ""
			} else if report.Reason == reasonInvalid {
				owner.Status.Status, owner.Status.Error = v1alpha1.SettingError, report.Message
			}
			return nil
		},
	}
}

func settingIndex() formation.Index {
	return formation.Index{Kind: &v1alpha1.ExtendedDaemonsetSetting{}, Name: referenceIndex, Keys: func(obj client.Object) []string {
		s, _ := obj.(*v1alpha1.ExtendedDaemonsetSetting)
		return []string{s.Spec.Reference.Name}
	}}
}

// A setting applies to its nodes unless it has an error.
type setting struct {
	*v1alpha1.ExtendedDaemonsetSetting
	nodes labels.Selector // nil if its own spec is in error
	err   error
}

// loadSettings returns the settings of one ExtendedDaemonSet, newest first, each with its error if
// it has one. The given settings take the place of the cache's of the same names.
func loadSettings(ctx context.Context, view formation.View, namespace, name string, given ...*v1alpha1.ExtendedDaemonsetSetting) ([]setting, error) {
	listed, err := formation.ListShared(ctx, view, &v1alpha1.ExtendedDaemonsetSetting{}, client.InNamespace(namespace), client.MatchingFields{referenceIndex: name})
	if err != nil {
		return nil, err
	}
	var all []setting
	for _, s := range slices.Concat(given, listed) {
		if !slices.ContainsFunc(all, func(other setting) bool { return other.Name == s.Name }) {
			all = append(all, readSetting(s))
		}
	}
	if len(all) < 2 {
		return all, nil
	}
	slices.SortFunc(all, func(a, b setting) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(b.Name, a.Name))
	})
	nodes, err := formation.ListShared(ctx, view, &corev1.Node{})
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	for _, node := range nodes {
		newest := ""
		for i, s := range all {
			switch {
			case s.nodes == nil || !s.nodes.Matches(labels.Set(node.Labels)):
			case newest == "":
				newest = s.Name
			case s.err == nil:
				all[i].err = fmt.Errorf("spec.nodeSelector: the newer setting %s selects node %s too: narrow one of them", newest, node.Name)
			}
		}
	}
	return all, err
}

func readSetting(s *v1alpha1.ExtendedDaemonsetSetting) setting {
	for i, container := range s.Spec.Containers {
		if err := checkResources(container.Resources); err != nil {
			return setting{s, nil, fmt.Errorf("spec.containers[%d].resources: %w", i, err)}
		}
	}
	nodes, err := workload.NodeSelector("spec.nodeSelector", &s.Spec.NodeSelector)
	return setting{s, nodes, err}
}
