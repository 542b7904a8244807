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
	// install, if set, comes before the controller starts.
	install func(*cluster) error
	// own lists the sorts of request that the benchmark sends to set the job.
	own []string
	// restarts is set if the work restarts the controller, which then cannot be profiled.
	restarts bool
}

const controllers = "./cmd/formation-controllers"

func scenarios(scale float64) []scenario {
	var (
		sts     = controller{builtIn: "statefulset-controller", ours: "statefulset", program: controllers}
		ds      = controller{builtIn: "daemonset-controller", ours: "daemonset", program: controllers}
		binder  = controller{builtIn: "persistentvolume-binder-controller", ours: "persistentvolume", program: controllers}
		webapp  = controller{handWritten: true, ours: "webapp", program: "./examples/webapp"}
		sharded = controller{shards: shards, ours: webapp.ours, program: webapp.program}

		ownSets    = []string{"POST statefulsets", "PATCH statefulsets", "POST daemonsets", "PATCH daemonsets"}
		ownStorage = []string{"POST persistentvolumes", "POST persistentvolumeclaims"}
		ownApps    = []string{"POST webapps", "PATCH webapps", "PATCH jobs", "POST persistentvolumeclaims", "PATCH statefulsets/status", "PATCH jobs/status", "PATCH deployments/status"}

		large, small  = int(500 * scale), int(100 * scale)
		warmSet       = statefulSets{name: "warm", sets: 1, replicas: 1}.create
		ordered       = statefulSets{name: "web", sets: 1, replicas: small, ordered: true}
		agent         = daemonSet{name: "agent", nodes: large}
		warmAgent     = daemonSet{name: "warm", nodes: 1}
		warmVolume    = volumes{name: "warm", n: 1}
		warmBinder    = then(warmVolume.provide, warmVolume.claim)
		mixed, late   = volumes{name: "mixed", n: large}, volumes{name: "late", n: small, delay: time.Second}
		warmApp, apps = webApps{name: "warm", n: 1}, webApps{name: "shop", n: 2 * large}
		allApps       = then(warmApp.create, apps.create)
	)
	return []scenario{
		{"parallel", fmt.Sprintf("Parallel StatefulSet, %d pods with claims", large), sts, warmSet, statefulSets{name: "web", sets: 1, replicas: large}.create, nil, ownSets, false},
		{"ordered", fmt.Sprintf("Ordered StatefulSet, %d pods with claims", small), sts, warmSet, ordered.create, nil, ownSets, false},
		{"update", fmt.Sprintf("Rolling update of %d pods", small), sts, ordered.create, ordered.update, nil, ownSets, false},
		{"many", fmt.Sprintf("%d StatefulSets of 3 pods with claims", 2*small), sts, warmSet, statefulSets{name: "web", sets: 2 * small, replicas: 3, ordered: true}.create, nil, ownSets, false},
		{"daemonset", fmt.Sprintf("DaemonSet on %d nodes", large), ds, then(agent.addNodes, warmAgent.addNodes, warmAgent.create), agent.create, nil, ownSets, false},
		{"daemonset-update", "Its rolling update at 10%", ds, then(agent.addNodes, agent.create), agent.update, nil, ownSets, false},
		{"bind", fmt.Sprintf("%d claims on %[1]d volumes of mixed sizes", large), binder, then(warmBinder, mixed.provide), mixed.claim, nil, ownStorage, false},
		{"bind-late", fmt.Sprintf("%d claims whose volumes come a second later", small), binder, warmBinder, late.claim, nil, ownStorage, false},
		{"webapps", fmt.Sprintf("%d WebApps", apps.n), webapp, warmApp.create, apps.create, installWebApps, ownApps, false},
		{"webapps-secrets", fmt.Sprintf("The same among %d unrelated Secrets", 10*apps.n), webapp, warmApp.create, apps.create, then(installWebApps, secrets(10*apps.n)), ownApps, false},
		{"webapps-image", "Their image changes", webapp, allApps, apps.update, installWebApps, ownApps, false},
		{"webapps-restart", "The operator restarts", webapp, allApps, warmApp.updateAtRestart, installWebApps, ownApps, true},
		{"webapps-one", "One changes while the others roll out: its time, the costs of all", webapp, allApps, warmApp.updateAmong(apps), installWebApps, ownApps, false},
		{"webapps-shards", fmt.Sprintf("%d WebApps on %d shards: the CPU of all, the memory of one", apps.n, shards), sharded, webApps{name: "warm", n: shards}.create, apps.create, installWebApps, ownApps, false},
	}
}
