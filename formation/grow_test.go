package formation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

func newGrowRig(t *testing.T) *rig {
	r := newRig(t, &appsv1.StatefulSet{}, &corev1.ConfigMap{})
	r.definition.Edits = []formation.EditKind{{Kind: &corev1.PersistentVolumeClaim{}}}
	return r
}

// sized is the StatefulSet "db". It leaves its replicas to others.
func sized(image, size string, changes ...func(*appsv1.StatefulSet)) *appsv1.StatefulSet {
	db := statefulSet("db", image)
	db.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	db.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
	for _, change := range changes {
		change(db)
	}
	return db
}

func growing(db *appsv1.StatefulSet, ignore ...string) formation.Resource {
	return with(db, formation.Policy{GrowClaims: true, Ignore: ignore})
}

func replicas(n int32) func(*appsv1.StatefulSet) {
	return func(s *appsv1.StatefulSet) { s.Spec.Replicas = &n }
}

func theDB() *appsv1.StatefulSet { return &appsv1.StatefulSet{ObjectMeta: named("db")} }

func requestOf(c *corev1.PersistentVolumeClaim) string {
	return c.Spec.Resources.Requests.Storage().String()
}

// sizes returns the live template's, and then each claim's.
func (r *rig) sizes() []string {
	r.Helper()
	var claims corev1.PersistentVolumeClaimList
	r.must(r.List(r.Context(), &claims, client.InNamespace(r.ns)))
	sizes := []string{requestOf(&get(r, theDB()).Spec.VolumeClaimTemplates[0])}
	for i := range claims.Items {
		sizes = append(sizes, requestOf(&claims.Items[i]))
	}
	return sizes
}

// survivors returns the UIDs of the pods and claims that are not being deleted.
func (r *rig) survivors() map[string]types.UID {
	r.Helper()
	uids := map[string]types.UID{}
	for _, kind := range []string{"PodList", "PersistentVolumeClaimList"} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
		r.must(r.List(r.Context(), list, client.InNamespace(r.ns)))
		for _, item := range list.Items {
			if item.DeletionTimestamp == nil {
				uids[item.Name] = item.UID
			}
		}
	}
	return uids
}

func TestLargerTemplateGrowsEveryClaimAndRestartsNoPod(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi", replicas(4))))
	r.awaitReady()
	r.want(growing(sized("db:1", "1Gi", replicas(3))))
	r.awaitReady()
	stranger := claim("data-db-4")
	r.create(stranger)
	await(r, stranger, corev1.ClaimBound, func(c *corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaimPhase { return c.Status.Phase })
	before := r.survivors()

	r.tap.Reset()
	r.want(with(sized("db:1", "2Gi", replicas(3)), formation.Policy{GrowClaims: true, OnChange: formation.Replace}))
	equal(r, "what status still keeps", r.awaitReady().Status.Resources[0].Kept, "")
	equal(r, "sizes", r.sizes(), []string{"2Gi", "2Gi", "2Gi", "2Gi", "2Gi", "1Gi"})
	equal(r, "pods and claims", r.survivors(), before)
	writes := r.acceptedChildWrites()
	slices.Sort(writes[:4])
	equal(r, "accepted writes", writes, []string{
		"patch persistentvolumeclaims data-db-0", "patch persistentvolumeclaims data-db-1", "patch persistentvolumeclaims data-db-2",
		"patch persistentvolumeclaims data-db-3", "delete statefulsets db", "apply statefulsets db",
	})

	r.delete(stranger)
	r.awaitGone(stranger)
	r.want(growing(sized("db:1", "2Gi", replicas(5))))
	r.awaitReady()
	equal(r, "the new ordinal's claim", requestOf(get(r, stranger)), "2Gi")
	r.assertQuiet()
}

func TestGrowthKeepsWhatOthersSetWhereverTheOperatorIsCutOff(t *testing.T) {
	r := newGrowRig(t)
	want := func(gi int) {
		r.want(growing(sized("db:1", fmt.Sprint(gi, "Gi"), func(s *appsv1.StatefulSet) {
			s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
			s.Spec.Template.Labels["tier"], s.Spec.Template.Labels["dropped"] = "ours", "ours"
		}), "spec.template.metadata.labels.tier", "spec.template.metadata.labels.dropped"))
	}
	want(1)
	r.awaitReady()
	r.tamper(theDB(), `{"spec":{"replicas":2,"template":{"metadata":{"labels":{"tier":"theirs","dropped":null},"annotations":{%q:"now"}}}}}`, restartedAt)
	r.awaitRolledOut(theDB())
	spec, before := get(r, theDB()).Spec, r.survivors()

	for n, wasCut := 1, true; wasCut; n++ {
		r.stop()
		want(n + 1)
		var cut <-chan struct{}
		r.prepare = func(tap *formationtest.Tap) { cut = tap.CutOffAfter(n) }
		r.start()
		if wasCut = r.awaitEnd(cut); !wasCut && n < 8 {
			t.Fatalf("it ended in under %d writes", n)
		}
		if !wasCut {
			equal(r, "writes to the StatefulSet, the first of which retains the claims",
				slices.DeleteFunc(r.acceptedChildWrites(), func(w string) bool { return !strings.HasSuffix(w, " db") }),
				[]string{"apply statefulsets db", "delete statefulsets db", "apply statefulsets db"})
		}
		r.prepare = nil
		r.start()
		r.awaitReady()
		size, after := fmt.Sprint(n+1, "Gi"), get(r, theDB()).Spec
		after.VolumeClaimTemplates = spec.VolumeClaimTemplates
		equal(r, fmt.Sprint("sizes after a cut at write ", n), r.sizes(), []string{size, size, size})
		equal(r, fmt.Sprint("spec after a cut at write ", n), after, spec)
		equal(r, fmt.Sprint("pods and claims after a cut at write ", n), r.survivors(), before)
	}
	await(r, claim("data-db-1"), true, func(c *corev1.PersistentVolumeClaim) bool { return metav1.IsControlledBy(c, get(r, theDB())) })

	r.want(growing(sized("db:2", r.sizes()[0])))
	r.awaitReady()
	later := get(r, theDB()).Spec
	equal(r, "replicas and stamp after a later change", []any{*later.Replicas, later.Template.Annotations[restartedAt]}, []any{int32(2), "now"})
}

func TestShrinkingOrAClaimThatCannotGrowHoldsUpNoOtherChange(t *testing.T) {
	r := newGrowRig(t)
	class := &storagev1.StorageClass{ObjectMeta: named(r.ns), Provisioner: "kubernetes.io/host-path"}
	r.create(class)
	want := func(image, size string) {
		r.want(growing(sized(image, size, func(s *appsv1.StatefulSet) { s.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = &class.Name })))
	}
	want("db:1", "2Gi")
	r.awaitReady()

	want("db:2", "1Gi")
	r.awaitStalled("CannotShrink", "StatefulSet "+r.ns+"/db", `claim template "data" cannot shrink from 2Gi to 1Gi`)
	r.awaitPod("db:2")
	want("db:3", "3Gi")
	r.awaitStalled("CannotGrow", "PersistentVolumeClaim "+r.ns+"/data-db-0", fmt.Sprintf("3Gi in class %q", class.Name), "must support resize")
	r.awaitPod("db:3")
	equal(r, "sizes", r.sizes(), []string{"2Gi", "2Gi"})
	equal(r, "deletes", r.deletes(), nil)

	r.tamper(class, `{"allowVolumeExpansion":true}`)
	want("db:4", "3Gi")
	r.awaitReady()
	r.awaitPod("db:4")
	equal(r, "sizes", r.sizes(), []string{"3Gi", "3Gi"})
}

// gated puts the resource behind the ConfigMap "gate", which is ready unless it has the key "closed".
func gated(db formation.Resource) []formation.Resource {
	return []formation.Resource{res(configMap("gate")).WithHealth(func(c *corev1.ConfigMap) formation.Health {
		if c.Data["closed"] != "" {
			return formation.Health{State: status.Waiting}
		}
		return formation.Health{State: status.Ready}
	}), db}
}

func TestGrowthWaitsAtAGateButIsFinishedBehindOne(t *testing.T) {
	r := newGrowRig(t)
	r.want(gated(growing(sized("db:1", "1Gi")))...)
	r.awaitReady()
	r.tamper(theDB(), `{"metadata":{"finalizers":["example.com/hold"]}}`)
	r.tamper(configMap("gate"), `{"data":{"closed":"yes"}}`)
	r.awaitReconciling("Progressing")
	r.tap.Reset()
	r.want(gated(growing(sized("db:2", "2Gi")))...)
	equal(r, "its reason", r.awaitReconciling("Progressing").Status.Resources[1].Reason, "Gated")

	r.tamper(r.widget(), `{"metadata":{"annotations":{%q:"true"}}}`, formation.PausedKey)
	r.passes(1)
	r.tamper(configMap("gate"), `{"data":null}`)
	r.passes(1)
	r.assertChildWrites()

	owner := r.owner()
	delete(owner.Annotations, formation.PausedKey)
	plan, err := r.definition.Plan(r.Context(), owner, formation.PlanOptions{Reader: r, Scheme: r.Scheme(), Mapper: r.RESTMapper()})
	r.must(err)
	var planned []string
	for _, step := range append(plan.Steps[1:], plan.Steps[1].Members...) {
		planned = append(planned, fmt.Sprint(step.Action, " ", step.Name, " ", step.Done, " ", step.Changes))
	}
	equal(r, "plan", planned, []string{
		`Replace db true [{spec.template.spec.containers[name=main].image "db:1" "db:2"} {spec.volumeClaimTemplates[name=data].spec.resources.requests.storage "1Gi" "2Gi"}]`,
		`Edit data-db-0 true [{spec.resources.requests.storage "1Gi" "2Gi"}]`,
	})

	r.tamper(r.widget(), `{"metadata":{"annotations":{%q:null}}}`, formation.PausedKey)
	await(r, theDB(), []string{"example.com/hold"}, func(s *appsv1.StatefulSet) []string {
		if s.DeletionTimestamp == nil {
			return nil
		}
		return s.Finalizers
	})
	r.tamper(configMap("gate"), `{"data":{"closed":"yes"}}`)
	r.awaitReconciling("Progressing")
	r.tamper(theDB(), `{"metadata":{"finalizers":null}}`)
	await(r, theDB(), "2Gi", func(s *appsv1.StatefulSet) string { return requestOf(&s.Spec.VolumeClaimTemplates[0]) })
	r.awaitPod("db:2")
}

func TestPendingClaimGrowsOnceItIsBound(t *testing.T) {
	r := newGrowRig(t)
	class := &storagev1.StorageClass{ObjectMeta: named(r.ns), Provisioner: "example.com/none", AllowVolumeExpansion: new(true)}
	r.create(class)
	inClass := func(s *appsv1.StatefulSet) { s.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = &class.Name }
	r.want(growing(sized("db:1", "1Gi", inClass)))
	await(r, claim("data-db-0"), "1Gi", requestOf)
	r.want(growing(sized("db:1", "2Gi", inClass)))
	await(r, theDB(), "2Gi", func(s *appsv1.StatefulSet) string { return requestOf(&s.Spec.VolumeClaimTemplates[0]) })
	equal(r, "sizes", r.sizes(), []string{"2Gi", "1Gi"})

	r.create(&corev1.PersistentVolume{ObjectMeta: named(r.ns), Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class.Name, AccessModes: claim("").Spec.AccessModes, Capacity: claim("").Spec.Resources.Requests,
		ClaimRef:               &corev1.ObjectReference{Namespace: r.ns, Name: "data-db-0", UID: get(r, claim("data-db-0")).UID},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "none.example.com", VolumeHandle: r.ns}},
	}})
	await(r, claim("data-db-0"), "2Gi", requestOf)
}

func TestStatefulSetIsNotReplacedWhileThatWouldLoseSomething(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi")))
	r.awaitReady()
	r.want(growing(sized("db:1", "2Gi", func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" })))
	r.awaitStalled("ImmutableField", "db: spec.serviceName cannot change")
	r.tamper(theDB(), `{"metadata":{"annotations":{%q:"disabled"}}}`, formation.UpdateKey)
	r.awaitReconciling("Frozen")
	r.want(growing(sized("db:1", "2Gi")))
	r.awaitReconciling("Frozen")
	equal(r, "sizes", r.sizes(), []string{"1Gi", "1Gi"})

	r.tamper(theDB(), `{"metadata":{"annotations":{%q:null}},"spec":{"template":{"metadata":{"annotations":{"theirs":"1"}}}}}`, formation.UpdateKey)
	r.awaitStalled("CannotGrow", "someone has added spec.template.metadata.annotations.theirs")
	equal(r, "sizes", r.sizes(), []string{"1Gi", "2Gi"})

	allow := r.tap.Intercept(func(q formationtest.Request) error {
		if q.Verb == "create" && q.Resource == "statefulsets" {
			return apierrors.NewBadRequest("no new StatefulSets")
		}
		return nil
	})
	r.want(growing(sized("db:1", "2Gi"), "spec.template.metadata.annotations.theirs"))
	r.awaitStalled("Invalid", "no new StatefulSets")
	equal(r, "deletes", r.deletes(), nil)
	allow()
	r.awaitReady()
	equal(r, "sizes", r.sizes(), []string{"2Gi", "2Gi"})
	equal(r, "what they added", get(r, theDB()).Spec.Template.Annotations, map[string]string{"theirs": "1"})
}

func TestGrowthNamesAnOutdatedCRDAndDoesNotFightAWebhook(t *testing.T) {
	r := newGrowRig(t)
	var outdated atomic.Bool
	outdated.Store(true)
	harness.Webhook(r.Site, schema.GroupResource{Group: "test.formation-sdk.io", Resource: "widgets/status"}, func(w *testapi.Widget) string {
		if !outdated.Load() || len(w.Status.Resources) == 0 || w.Status.Resources[0].Kept == "" {
			return "[]"
		}
		return `[{"op":"remove","path":"/status/resources/0/kept"}]`
	})
	harness.Webhook(r.Site, appsv1.Resource("statefulsets"), func(*appsv1.StatefulSet) string {
		return `[{"op":"add","path":"/spec/volumeClaimTemplates/0/spec/resources/requests/storage","value":"1Gi"}]`
	})
	r.eventually(func() error { // the later of the two
		probe := here(r, sized("probe", "2Gi"))
		if r.must(r.Create(r.Context(), probe, client.DryRunAll)); requestOf(&probe.Spec.VolumeClaimTemplates[0]) != "1Gi" {
			return errors.New("the webhook is not in force yet")
		}
		return nil
	})
	r.want(growing(sized("db:1", "1Gi")))
	r.awaitReady()
	r.want(growing(sized("db:1", "2Gi")))
	r.awaitStalled("CannotGrow", "update the CRD of Widget")
	equal(r, "deletes", r.deletes(), nil)

	outdated.Store(false)
	r.start()
	r.awaitReady()
	equal(r, "sizes", r.sizes(), []string{"1Gi", "2Gi"})
	r.assertQuiet()
}

func TestGrowClaimsNeedsAStatusToRecordIn(t *testing.T) {
	r := newGrowRig(t)
	var message atomic.Value
	r.handWrite(func(ctx context.Context, engine *widgetEngine, w *testapi.Widget) error {
		report, err := engine.Apply(ctx, w, growing(sized("db:1", "1Gi")))
		message.Store(report.Message)
		return err
	})
	r.want()
	r.eventually(func() error {
		if got := fmt.Sprint(message.Load()); !strings.Contains(got, "Policy.GrowClaims: a crash could lose") {
			return errors.New(got)
		}
		return nil
	})
	r.assertChildWrites()
}

func TestMistakeInGrowClaimsIsNamed(t *testing.T) {
	r := newRig(t, &appsv1.StatefulSet{}, &corev1.ConfigMap{})
	db := sized("db:1", "1Gi")
	for message, wrong := range map[string]formation.Resource{
		"only a StatefulSet has claim templates":                                           with(configMap("c"), formation.Policy{GrowClaims: true}),
		"the kind PersistentVolumeClaim is not declared: add it to the Definition's Edits": growing(db),
		"Policy.Ignore leaves spec.volumeClaimTemplates to others":                         growing(db, "spec.volumeClaimTemplates"),
		"it goes with none of an Update hook, CreateOnly":                                  with(db, formation.Policy{GrowClaims: true, OnChange: formation.CreateOnly}),
		"it goes with none of": with(db, formation.Policy{GrowClaims: true, OnChange: formation.Replace, Immutable: []string{}}),
	} {
		r.want(wrong)
		r.awaitStalled("BuildFailed", "Policy.GrowClaims: "+message)
	}
	r.assertChildWrites()
}

func TestGrowthKeepsADefaultThatAnEarlierImageSet(t *testing.T) {
	r := newGrowRig(t)
	for _, image := range []string{"db", "db:2"} { // the first makes the pull policy Always
		r.want(growing(sized(image, "1Gi", replicas(1))))
		r.awaitReady()
	}
	before := r.survivors()
	r.want(growing(sized("db:2", "2Gi", replicas(1))))
	r.awaitReady()
	equal(r, "pods and claims", r.survivors(), before)
}

func TestSelectorWithoutLabelsMakesNoStrangersClaimOurs(t *testing.T) {
	r := newGrowRig(t)
	stranger := claim("data-db-1")
	r.create(stranger)
	await(r, stranger, corev1.ClaimBound, func(c *corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaimPhase { return c.Status.Phase })
	r.want(growing(sized("db:1", "5Gi", replicas(1), func(s *appsv1.StatefulSet) {
		for key := range s.Spec.Selector.MatchLabels {
			s.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: "Exists"}}}
		}
	})))
	r.awaitReady()
	equal(r, "the stranger's request", requestOf(get(r, stranger)), "1Gi")
}

func TestPlanOfGrowthWithAnotherChangeShowsWhatWouldStallIt(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi")))
	r.awaitReady()
	r.stop()
	r.tamper(theDB(), `{"spec":{"template":{"metadata":{"annotations":{"theirs":"1"}}}}}`)
	r.definition.Build = constant(formation.New(growing(sized("db:2", "2Gi"))))
	equal(r, "the planned reason", r.planned().Reason, "CannotGrow")
}
