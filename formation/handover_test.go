package formation_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

func dbPod(ordinal int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named(fmt.Sprint("db-", ordinal))}
}

func partition(n int32) func(*appsv1.StatefulSet) {
	return func(s *appsv1.StatefulSet) {
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &n}
	}
}

func TestGrowthKeepsOthersAdditionsAsTheirsWhereverTheOperatorIsCutOff(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:0", "1Gi", replicas(1))))
	r.awaitReady()
	r.create(configMap("other-owner"))
	r.tamper(theDB(), `{"metadata":{"labels":{"team":"data"},"annotations":{"backup.example.com/when":"nightly"}},"spec":{"revisionHistoryLimit":3}}`)
	theirApply := func(metadata string) {
		body := `{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db"` + metadata + `}}`
		r.must(r.Patch(r.Context(), here(r, theDB()), client.RawPatch(types.ApplyPatchType, []byte(body)), client.FieldOwner("tool")))
	}
	theirApply(fmt.Sprintf(`,"labels":{"applied":"yes"},"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"other-owner","uid":%q}]`,
		get(r, configMap("other-owner")).UID))
	additions := func() []any {
		db := get(r, theDB())
		return []any{db.Labels["team"], db.Labels["applied"], db.Annotations["backup.example.com/when"], *db.Spec.RevisionHistoryLimit, len(db.OwnerReferences)}
	}
	before := additions()

	for n, wasCut := 1, true; wasCut; n++ {
		r.stop()
		size := fmt.Sprint(n+1, "Gi")
		r.want(growing(sized(fmt.Sprint("db:", n-1), size, replicas(1))))
		var cut <-chan struct{}
		r.prepare = func(tap *formationtest.Tap) { cut = tap.CutOffAfter(n) }
		r.start()
		wasCut, r.prepare = r.awaitEnd(cut), nil
		r.stop()
		r.want(growing(sized(fmt.Sprint("db:", n), size, replicas(1)))) // an apply that would remove what is ours and not wanted
		r.start()
		r.awaitReady()
		equal(r, fmt.Sprint("additions after a cut at write ", n), additions(), before)
	}
	theirApply("")
	equal(r, "additions once the tool has dropped its own", additions(), []any{"data", "", "nightly", int32(3), 1})
	r.awaitRolledOut(theDB())
	await(r, r.widget(), nil, func(w *testapi.Widget) []string { return w.Finalizers })
	r.assertQuiet()
}

func TestGrowthPutsNoSecretValueThatOthersHaveSetIntoStatus(t *testing.T) {
	r := newGrowRig(t)
	r.definition.Owns = append(r.definition.Owns, &corev1.Secret{})
	const password = "a-real-password"
	want := func(size string) {
		r.want(res(secret("login", "password", password)), growing(sized("db:1", size, replicas(1))))
	}
	want("1Gi")
	r.awaitReady()
	r.tamper(theDB(), `{"metadata":{"annotations":{"url":%q}}}`, "db://"+password)
	want("2Gi")
	r.awaitStalled("CannotGrow", "metadata.annotations.url, which has a Secret's value")
	r.assertNotInStatus(password)
	equal(r, "deletes", r.deletes(), nil)
}

func TestPodBelowAPartitionKeepsItsRevisionThroughGrowth(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"at once": false, "with a crash": true} {
		t.Run(name, func(t *testing.T) {
			r := newGrowRig(t)
			r.want(growing(sized("db:1", "1Gi", replicas(2), partition(1))))
			r.awaitReady()
			grow := func() { r.want(growing(sized("db:2", "2Gi", replicas(2), partition(1)))) }
			if crash {
				r.stopInGap(theDB(), grow)
				r.start()
			} else {
				grow()
			}
			r.awaitReady()
			equal(r, "sizes", r.sizes(), []string{"2Gi", "2Gi", "2Gi"})
			first := get(r, dbPod(0))
			r.delete(first)
			await(r, dbPod(0), true, func(p *corev1.Pod) bool { return p.UID != first.UID })
			equal(r, "images", []string{get(r, dbPod(0)).Spec.Containers[0].Image, get(r, dbPod(1)).Spec.Containers[0].Image}, []string{"db:1", "db:2"})
			r.awaitRolledOut(theDB())
			r.assertQuiet()
		})
	}
}

func TestPodsGoOrStayAsUsualIfTheirStatefulSetIsUnwantedInTheMiddleOfGrowth(t *testing.T) {
	t.Parallel()
	deleteOwner := func(how metav1.DeletionPropagation) func(*rig) {
		return func(r *rig) { r.delete(r.widget(), client.PropagationPolicy(how)) }
	}
	for name, c := range map[string]struct {
		end       func(*rig)
		onRemoval formation.RemovalPolicy
		stay      bool
	}{
		"deleted":                   {end: deleteOwner(metav1.DeletePropagationBackground)},
		"deleted in the foreground": {end: deleteOwner(metav1.DeletePropagationForeground)},
		"dropped":                   {end: func(r *rig) { r.want() }},
		"orphaned":                  {end: deleteOwner(metav1.DeletePropagationOrphan), stay: true},
		"retained":                  {end: deleteOwner(metav1.DeletePropagationBackground), onRemoval: formation.Retain, stay: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGrowRig(t)
			want := func(size string) {
				r.want(res(configMap("beside")), with(sized("db:1", size, replicas(2), func(s *appsv1.StatefulSet) {
					s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
				}), formation.Policy{GrowClaims: true, OnRemoval: c.onRemoval}))
			}
			want("1Gi")
			r.awaitReady()
			before := r.survivors()
			r.stopInGap(theDB(), func() { want("2Gi") })
			c.end(r)
			r.start()
			r.awaitEnd(nil)
			if name != "dropped" {
				r.awaitGone(r.widget())
			}
			if !c.stay {
				r.awaitGone(theDB(), dbPod(0), dbPod(1), claim("data-db-0"), claim("data-db-1"))
				return
			}
			db := get(r, theDB())
			equal(r, "the StatefulSet's owners", db.OwnerReferences, nil)
			equal(r, "it has its pod", metav1.IsControlledBy(get(r, dbPod(0)), db), true)
			equal(r, "pods and claims", r.survivors(), before)
		})
	}
}

func TestGrowthThatAnEarlierReleaseBeganIsFinished(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi")))
	r.awaitReady()
	r.stopInGap(theDB(), func() { r.want(growing(sized("db:1", "2Gi"))) })
	owner := r.owner()
	owner.Status.Resources[0].Kept = `{"spec.replicas":2,"spec.template.metadata.annotations[\"kubectl.kubernetes.io/restartedAt\"]":null}`
	r.must(r.Status().Update(r.Context(), owner))
	r.start()
	r.awaitReady()
	equal(r, "replicas", *get(r, theDB()).Spec.Replicas, 2)
	equal(r, "a write that is not the create", slices.Compact(r.acceptedChildWrites()), []string{"apply statefulsets db"})
}

func TestStatusThatIsWipedInTheMiddleOfGrowthCostsNoClaim(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"under a running operator": false, "with a crash": true} {
		t.Run(name, func(t *testing.T) {
			r := newGrowRig(t)
			want := func(size string) {
				r.want(growing(sized("db:1", size, func(s *appsv1.StatefulSet) {
					if crash { // only then do the claims tell how many replicas there were
						s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
					}
				})))
			}
			want("1Gi")
			r.awaitReady()
			r.tamper(theDB(), `{"spec":{"replicas":3}}`)
			r.awaitRolledOut(theDB())
			before := r.survivors()
			allow := r.refuse("apply", "db")
			want("2Gi")
			r.awaitStalled("Forbidden")
			r.assertAbsent(theDB())
			if crash {
				r.stop()
			}
			r.must(r.Status().Patch(r.Context(), r.widget(), mergePatch(`{"status":null}`)))
			allow()
			if crash {
				r.start()
			}
			r.awaitReady()
			equal(r, "replicas", *get(r, theDB()).Spec.Replicas, 3)
			equal(r, "pods and claims", r.survivors(), before)
		})
	}
}

func TestGrowthGoesOnWithNewValuesAfterARefusedDelete(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi")))
	r.awaitReady()
	allow := r.refuse("delete", "db")
	r.want(growing(sized("db:1", "2Gi")))
	r.awaitStalled("Forbidden")
	r.tamper(theDB(), `{"spec":{"replicas":2}}`)
	r.passes(1)
	allow()
	r.awaitReady()
	equal(r, "replicas", *get(r, theDB()).Spec.Replicas, 2)
}
