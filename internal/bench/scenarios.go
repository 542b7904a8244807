package main

import (
	"fmt"
	"time"
)

// A scenario is one job. Its preparation also has the controller do something, which shows that it is up.
type scenario struct {
	name, title   string
	controller    controller
	prepare, work func(*cluster) error
	// own lists the sorts of request that the benchmark sends to set the job.
	own []string
}

func scenarios(scale int) []scenario {
	var (
		sts    = controller{"statefulset-controller", "statefulset"}
		ds     = controller{"daemonset-controller", "daemonset"}
		binder = controller{"persistentvolume-binder-controller", "persistentvolume"}

		ownSets    = []string{"POST statefulsets", "PATCH statefulsets", "POST daemonsets", "PATCH daemonsets"}
		ownStorage = []string{"POST persistentvolumes", "POST persistentvolumeclaims"}

		large, small = 500 * scale, 100 * scale
		warmSet      = statefulSets{name: "warm", sets: 1, replicas: 1}.create
		ordered      = statefulSets{name: "web", sets: 1, replicas: small, ordered: true}
		agent        = daemonSet{name: "agent", nodes: large}
		warmAgent    = daemonSet{name: "warm", nodes: 1}
		warmVolume   = volumes{name: "warm", n: 1}
		warmBinder   = then(warmVolume.provide, warmVolume.claim)
		mixed, late  = volumes{name: "mixed", n: large}, volumes{name: "late", n: small, delay: time.Second}
	)
	return []scenario{
		{"parallel", fmt.Sprintf("Parallel StatefulSet, %d pods with claims", large), sts, warmSet, statefulSets{name: "web", sets: 1, replicas: large}.create, ownSets},
		{"ordered", fmt.Sprintf("Ordered StatefulSet, %d pods with claims", small), sts, warmSet, ordered.create, ownSets},
		{"update", fmt.Sprintf("Rolling update of %d pods", small), sts, ordered.create, ordered.update, ownSets},
		{"many", fmt.Sprintf("%d StatefulSets of 3 pods with claims", 2*small), sts, warmSet, statefulSets{name: "web", sets: 2 * small, replicas: 3, ordered: true}.create, ownSets},
		{"daemonset", fmt.Sprintf("DaemonSet on %d nodes", large), ds, then(agent.addNodes, warmAgent.addNodes, warmAgent.create), agent.create, ownSets},
		{"daemonset-update", "Its rolling update at 10%", ds, then(agent.addNodes, agent.create), agent.update, ownSets},
		{"bind", fmt.Sprintf("%d claims on %[1]d volumes of mixed sizes", large), binder, then(warmBinder, mixed.provide), mixed.claim, ownStorage},
		{"bind-late", fmt.Sprintf("%d claims whose volumes come a second later", small), binder, warmBinder, late.claim, ownStorage},
	}
}
