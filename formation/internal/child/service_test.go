package child

import (
	"testing"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

func TestServiceMovesOnceTheWorkloadHasPodsForIt(t *testing.T) {
	type fields = map[string]any
	for name, c := range map[string]struct {
		version                 string // of the template, which has the label app too
		all, updated, available int64
		stale, ready, discovery bool
		from                    map[string]string
		want                    bool
	}{
		"the template is still the old one": {version: "1", all: 2, updated: 2, available: 2, ready: true},
		"rolled out":                        {version: "2", all: 2, updated: 2, available: 2, ready: true, want: true},
		"scaled to zero":                    {version: "2", ready: true, want: true},
		"no pod yet":                        {version: "2"},
		"counts of the old template":        {version: "2", all: 2, updated: 2, available: 2, stale: true, discovery: true},
		"held at a partition":               {version: "2", all: 2, available: 2, ready: true},
		"a new workload, partly available":  {version: "2", all: 9, updated: 9, available: 1},
		"only old pods are available":       {version: "2", all: 3, updated: 1, available: 2},
		"a new pod is available":            {version: "2", all: 3, updated: 1, available: 3, want: true},
		"the old selector keeps all pods":   {version: "2", all: 3, updated: 1, available: 3, from: map[string]string{"app": "web"}},
		"an unready pod needs the Service":  {version: "2", all: 1, updated: 1, discovery: true, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := selection{service: object.NewID(kinds.Service, "shop", "web"), from: c.from, to: map[string]string{"version": "2"}, forDiscovery: c.discovery}
			if s.from == nil {
				s.from = map[string]string{"version": "1"}
			}
			live := manifest.Object{
				"spec":   fields{"template": fields{"metadata": fields{"labels": fields{"app": "web", "version": c.version}}, "spec": fields{"containers": []any{}}}},
				"status": fields{"replicas": c.all, "updatedReplicas": c.updated, "availableReplicas": c.available},
			}
			if c.stale {
				live["metadata"] = fields{"generation": int64(1)}
			}
			expect.Equal(t, "it moves", s.suffices(kinds.Deployment, live, c.ready), c.want)
		})
	}
}
