package formation_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

// release is a formation with a child of every lifetime. Without extras it has only its first two groups.
func (r *rig) release(version string, extras bool) *formation.Formation {
	db := edit(statefulSet("db", "db:"+version), func(s *appsv1.StatefulSet) { useSecret(&s.Spec.Template.Spec, "db") })
	f := formation.New().
		Group("config", generated("db"), res(configMap("config", "version", version))).
		Group("database", with(db, formation.Policy{RollOn: formation.Inputs{Secrets: []string{"db"}, ConfigMaps: []string{"config"}}}))
	role := &rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}
	role.Labels = map[string]string{"version": version}
	if extras {
		f.Group("migrate", res(job("migrate", "migrate:"+version))).Group("serve", res(role), res(configMap("extra", "version", version)))
	}
	return f
}

// inventory describes everything that the operator has made.
func (r *rig) inventory() (lines []string) {
	r.Helper()
	for _, list := range []client.ObjectList{&corev1.SecretList{}, &corev1.ConfigMapList{}, &appsv1.StatefulSetList{}, &batchv1.JobList{}, &rbacv1.ClusterRoleList{}} {
		r.must(r.List(r.Context(), list, client.MatchingLabels{"formation/managed-by": r.definition.Name}))
		items, err := meta.ExtractList(list)
		r.must(err)
		for _, item := range items {
			switch o := item.(type) {
			case *corev1.Secret:
				lines = append(lines, "Secret "+o.Name)
			case *corev1.ConfigMap:
				lines = append(lines, o.Name+":"+o.Data["version"])
			case *appsv1.StatefulSet:
				lines = append(lines, o.Spec.Template.Spec.Containers[0].Image)
			case *batchv1.Job:
				lines = append(lines, o.Spec.Template.Spec.Containers[0].Image)
			case *rbacv1.ClusterRole:
				lines = append(lines, "role:"+o.Labels["version"])
			}
		}
	}
	return lines
}

// life is an owner's life in four stages. Each is begun while no operator runs.
var life = []struct {
	name  string
	begin func(*rig)
	want  []string
}{
	{"create", func(r *rig) { r.wantFormation(r.release("1", true)) }, []string{"Secret db", "config:1", "extra:1", "db:1", "migrate:1", "role:1"}},
	{"update", func(r *rig) { r.wantFormation(r.release("2", true)) }, []string{"Secret db", "config:2", "extra:2", "db:2", "migrate:2", "role:2"}},
	{"prune", func(r *rig) { r.wantFormation(r.release("2", false)) }, []string{"Secret db", "config:2", "db:2"}},
	{"teardown", func(r *rig) { r.delete(r.widget()) }, []string{"Secret db"}},
}

// maxWrites is more than any stage needs, which the last run proves.
const maxWrites = 14

func TestOperatorCutOffAfterAnyWriteReachesTheSameEnd(t *testing.T) {
	t.Parallel()
	for n := 1; n <= maxWrites; n++ {
		t.Run(fmt.Sprint("write ", n), func(t *testing.T) {
			r := newRig(t, &corev1.Secret{}, &corev1.ConfigMap{}, &appsv1.StatefulSet{}, &batchv1.Job{}, &rbacv1.ClusterRole{})
			r.definition.Finalize = constant(formation.New(res(job("backup", "backup"))))
			r.started = true // each stage starts its own operator
			var passwords []string
			notePassword := func() {
				if s, err := read(r, secret("db")); !apierrors.IsNotFound(err) {
					r.must(err)
					passwords = append(passwords, string(s.Data["password"]))
				}
			}
			for _, stage := range life {
				stage.begin(r)
				var cut <-chan struct{}
				r.prepare = func(tap *formationtest.Tap) { cut = tap.CutOffAfter(n) }
				r.start()
				wasCut := r.awaitEnd(cut)
				if wasCut && n == maxWrites {
					t.Fatalf("%s takes %d writes or more: raise maxWrites", stage.name, n)
				}
				if !wasCut && n <= 3 {
					t.Fatalf("%s ended in under %d writes", stage.name, n)
				}
				r.stop()
				notePassword()

				r.prepare = nil
				r.start()
				r.awaitEnd(nil)
				r.stop()
				notePassword()
				equal(r, "after "+stage.name, r.inventory(), stage.want)
			}
			if passwords = slices.Compact(passwords); len(passwords) != 1 || len(passwords[0]) != 32 {
				t.Errorf("the password has had %d values", len(passwords))
			}
		})
	}
}

// awaitEnd waits until the owner is ready or gone, or the operator has been cut off.
func (r *rig) awaitEnd(cut <-chan struct{}) (wasCut bool) {
	r.Helper()
	r.eventually(func() error {
		w, err := read(r, r.widget())
		select {
		case <-cut:
			wasCut = true
			return nil
		default:
		}
		if err == nil && (!isReady(w) || w.Status.ObservedGeneration != w.Generation) {
			return fmt.Errorf("conditions: %+v", w.Status.Conditions)
		}
		return client.IgnoreNotFound(err)
	})
	return wasCut
}
