package operator

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation"
)

// Under another name, a new release would lead beside the old one during an upgrade.
func TestLeaseKeepsItsName(t *testing.T) {
	p := program{name: "widgets", controllers: []formation.Controller{formation.Definition[*corev1.Pod]{Name: "widget"}}}
	if got := p.leaseName(nil, "", false); got != "widgets" {
		t.Errorf("got %s, want widgets", got)
	}
	if got, want := p.leaseName([]string{"shop"}, "shard=a", true), "widgets-16ea9caa79"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
