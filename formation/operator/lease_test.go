package operator

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/formation-sdk/formation/formation"
)

// Under another name, a new release would lead beside the old one during an upgrade.
func TestLeaseKeepsItsName(t *testing.T) {
	p := program{name: "widgets", controllers: []formation.Controller{formation.Definition[*corev1.Pod]{Name: "widget"}}}
	if got := p.leaseName(formation.Options{Selector: labels.Everything()}, false); got != "widgets" {
		t.Errorf("got %s, want widgets", got)
	}
	shard := formation.Options{Namespace: "shop", Selector: labels.SelectorFromSet(labels.Set{"shard": "a"})}
	if got, want := p.leaseName(shard, true), "widgets-16ea9caa79"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
