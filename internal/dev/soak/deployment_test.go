package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/collaset"
	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/examples/webapp/controller"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/input"
)

// A deployment is an operator with two replicas. Each controller has its own, so that none
// gets by on a permission that only another asks for.
type deployment struct {
	*world
	name        string
	controllers func(*census) []formation.Controller
	account     string
	weather     *weather
	// serverStarting is set while the API server may not have read its roles yet.
	serverStarting atomic.Bool
	// wantsProcess is set while the first replica is to be a process, and the second is to stay away.
	wantsProcess atomic.Bool
	replicas     [2]atomic.Pointer[replica]
}

func newDeployments() ([]*deployment, error) {
	local, err := persistentvolume.LocalPath{}.Provisioner()
	if err != nil {
		return nil, err
	}
	provisioners, err := local.Controllers()
	if err != nil {
		return nil, err
	}
	type all = []formation.Controller
	return []*deployment{
		{name: "statefulset", controllers: func(c *census) all { return all{counted(c, statefulset.Definition())} }},
		{name: "daemonset", controllers: func(c *census) all { return all{counted(c, daemonset.Definition())} }},
		{name: "extendeddaemonset", controllers: func(c *census) all {
			return all{counted(c, daemonset.Extended()), counted(c, daemonset.Settings())}
		}},
		{name: "collaset", controllers: func(c *census) all {
			return all{counted(c, collaset.Definition()), counted(c, collaset.Decorations())}
		}},
		{name: "persistentvolume", controllers: func(c *census) all {
			var binder persistentvolume.Binder
			return all{
				counted(c, binder.Volumes()), counted(c, binder.Claims()),
				counted(c, provisioners[0].(formation.Definition[*corev1.PersistentVolumeClaim])),
				counted(c, provisioners[1].(formation.Definition[*corev1.PersistentVolume])),
			}
		}},
		{name: "webapp", controllers: func(c *census) all { return all{counted(c, controller.Definition)} }},
	}, nil
}

func (w *world) deploymentOf(name string) *deployment {
	return w.deployments[slices.IndexFunc(w.deployments, func(d *deployment) bool { return d.name == name })]
}

func (w *world) deploy(background *sync.WaitGroup, kubeconfigs string) {
	var err error
	w.deployments, err = newDeployments()
	expect.NoError(w, err)
	for _, d := range w.deployments {
		d.world, d.weather = w, &weather{tally: w.tally, random: rand.New(rand.NewPCG(w.random.Uint64(), 0))}
		d.install()
		for i := range d.replicas {
			background.Go(func() { d.supervise(w.Context(), i, filepath.Join(kubeconfigs, fmt.Sprint(d.name, i))) })
		}
	}
}

func (d *deployment) program(name string, c *census) operator.Operator {
	program := operator.Operator{Name: name, AddToScheme: addToScheme, Controllers: d.controllers(c), Includes: map[string][]string{}}
	for _, part := range program.Controllers[1:] { // --controllers names only the first, as in the real program
		program.Includes[d.name] = append(program.Includes[d.name], part.ControllerName())
	}
	return program
}

// programName names the real program that has the deployment's controllers. A replica in this process
// takes the same name, and has the controllers in the same order, since the lease is named after both.
func (d *deployment) programName() string {
	if d.name == webappProgram {
		return webappProgram
	}
	return controllersProgram
}

// install creates what "manifests" prints, but for the Deployment, whose part supervise plays.
func (d *deployment) install() {
	var out bytes.Buffer
	root := d.program(d.name, &census{}).Command() // under its own name, which its ClusterRole gets
	root.SetArgs([]string{"manifests", "--namespace", d.name})
	root.SetOut(&out)
	expect.NoError(d.T, root.Execute())
	documents, err := input.Read("manifests", &out)
	expect.NoError(d.T, err)
	var roles []rbacv1.Role
	bound := map[any]bool{} // the other roles are for people
	for _, document := range documents {
		obj := document.Object
		switch obj.GetKind() {
		case "Deployment":
			continue
		case "ServiceAccount":
			d.account = "system:serviceaccount:" + obj.GetNamespace() + ":" + obj.GetName()
		case "RoleBinding", "ClusterRoleBinding":
			bound[obj.Object["roleRef"].(map[string]any)["name"]] = true
		case "Role", "ClusterRole":
			roles = append(roles, rbacv1.Role{})
			expect.NoError(d.T, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &roles[len(roles)-1]))
		}
		expect.NoError(d.T, d.Create(d.Context(), obj))
	}
	for _, role := range roles { // the authorizer has a cache of its own
		if !bound[role.Name] {
			continue
		}
		rule := role.Rules[0]
		d.insist(func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               d.account,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: role.Namespace, Group: rule.APIGroups[0], Resource: rule.Resources[0], Verb: rule.Verbs[0]},
			}}
			if err := d.Create(d.Context(), review); err != nil || review.Status.Allowed {
				return err
			}
			return fmt.Errorf("the %s %s is not in force", role.Kind, role.Name)
		})
	}
}

func (d *deployment) lease(ctx context.Context) (lease *coordinationv1.Lease, holder string, err error) {
	var leases coordinationv1.LeaseList
	if err := d.List(ctx, &leases, client.InNamespace(d.name)); err != nil {
		return nil, "", err
	}
	if len(leases.Items) != 1 {
		return nil, "", fmt.Errorf("the replicas of %s must share one lease, and have %d", d.name, len(leases.Items))
	}
	lease = &leases.Items[0]
	return lease, ptr.Deref(lease.Spec.HolderIdentity, ""), nil
}

// leader waits for a living replica that holds the lease.
func (d *deployment) leader() (leader *replica) {
	d.Helper()
	d.await("a leader of "+d.name, func() error {
		_, holder, err := d.lease(d.Context())
		for _, leader = range d.living() {
			// If the reply to its update was lost, the lease names a replica that still takes itself for a standby.
			if leader.holds(holder) && (leader.process == nil || leader.elected.Load()) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("the lease's holder is %q", holder))
	})
	return leader
}

func (d *deployment) living() (replicas []*replica) {
	for i := range d.replicas {
		if r := d.replicas[i].Load(); r != nil && !r.frozen.Load() {
			replicas = append(replicas, r)
		}
	}
	return replicas
}

func (w *world) allReplicas() (replicas []*replica) {
	for _, d := range w.deployments {
		replicas = append(replicas, d.living()...)
	}
	return replicas
}
