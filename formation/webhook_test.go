package formation_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// newWebhookRig returns a rig whose first want must come after serve.
func newWebhookRig(t *testing.T) *rig {
	r := newRig(t, &corev1.ConfigMap{}, &corev1.Secret{}, &corev1.PersistentVolumeClaim{}, &corev1.Service{}, &appsv1.Deployment{}, &appsv1.StatefulSet{}, &batchv1.Job{})
	r.definition.Webhook = true
	return r
}

// serve runs the operator as a user's test does, which serves its webhooks too.
func (r *rig) serve() (stop func()) {
	r.started = true
	return r.Cluster.Run(r.T, r.tappedConfig(), r.definition, r.options)
}

// An answer is what the one who applies sees, without the namespace and the API server's preamble.
type answer struct {
	Refusal  string
	Warnings []string
}

func (a *answer) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	a.Warnings = append(a.Warnings, text)
}

func (r *rig) ask(write func(client.Client) error) (a answer) {
	r.Helper()
	config := r.Cluster.Config()
	config.WarningHandlerWithContext = &a
	c, err := client.New(config, client.Options{Scheme: r.Scheme(), Mapper: r.RESTMapper()})
	r.must(err)
	if err := write(c); err != nil {
		_, refusal, isDenied := strings.Cut(err.Error(), "denied the request: ")
		if !isDenied {
			r.Fatal(err)
		}
		a.Refusal = strings.ReplaceAll(refusal, r.ns+"/", "")
	}
	for i, warning := range a.Warnings {
		a.Warnings[i] = strings.ReplaceAll(warning, r.ns+"/", "")
	}
	return a
}

func (r *rig) revisionOf(build buildFunc) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.builds = append(r.builds, build)
	return len(r.builds) - 1
}

// try applies the build's revision in a dry run. It creates the owner if there is none.
func (r *rig) try(build buildFunc) answer {
	r.Helper()
	w := r.widget()
	w.Spec.Revision = r.revisionOf(build)
	return r.ask(func(c client.Client) error {
		err := c.Patch(r.Context(), w.DeepCopy(), mergePatch(`{"spec":{"revision":%d}}`, w.Spec.Revision), client.DryRunAll)
		if apierrors.IsNotFound(err) {
			return c.Create(r.Context(), w, client.DryRunAll)
		}
		return err
	})
}

func flat(resources ...formation.Resource) buildFunc { return constant(formation.New(resources...)) }

func TestWebhookStoresDefaultsAndAsksValidate(t *testing.T) {
	r := newWebhookRig(t)
	r.definition.Default, r.definition.Validate = defaultPort, portOnlyRises
	r.serve()
	r.revisionOf(buildPort)
	w := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "test.formation-sdk.io/v1", "kind": "Widget", "spec": map[string]any{"size": "1000m"}}}
	w.SetName("w")
	r.create(w)
	equal(r, "the stored spec", get(r, w).Object["spec"], any(map[string]any{"size": "1000m", "port": int64(80)}))
	r.awaitPort("80")

	patch := func(spec string) answer {
		return r.ask(func(c client.Client) error { return c.Patch(r.Context(), r.widget(), mergePatch(`{"spec":%s}`, spec)) })
	}
	equal(r, "two errors", patch(`{"port":13}`), answer{Refusal: `Widget.test.formation-sdk.io "w" is invalid: ` +
		`[spec.port: Invalid value: 13: it is unlucky, spec.port: Invalid value: 13: it was 80, and may only rise]`})
	equal(r, "a warning", patch(`{"port":666}`), answer{Warnings: []string{"spec.port is ominous"}})
	r.awaitPort("666")
	forged := r.ask(func(c client.Client) error {
		return c.Patch(r.Context(), r.widget(), mergePatch(`{"metadata":{"annotations":null},"spec":{"port":90}}`))
	})
	equal(r, "a change that drops the record is refused", strings.Contains(forged.Refusal, "it was 666"), true)
	equal(r, "a value that Go cannot take", strings.Contains(patch(`{"size":"1e-999999999"}`).Refusal, "cannot decode it until this is corrected: spec.size"), true)
}

func TestWebhookHoldsUpNothingButANewSpec(t *testing.T) {
	r := newWebhookRig(t)
	r.definition.Default = func(*testapi.Widget) { panic("it was asked") }
	r.definition.Validate = func(_, _ *testapi.Widget) ([]string, field.ErrorList) { panic("it was asked") }
	r.revisionOf(flat())
	w := r.widget()
	w.Finalizers = []string{"example.com/a", "example.com/b"}
	r.create(w)
	r.tamper(w, `{"spec":{"size":"1000m"}}`)
	r.serve()
	equal(r, "a new spec", r.try(flat()), answer{Refusal: "Default: panic: it was asked"})
	r.awaitStalled(status.ReasonHookFailed)

	r.tamper(w, `{"metadata":{"labels":{"team":"shop"}}}`)
	typed := r.owner() // which spells the size "1"
	typed.Finalizers = typed.Finalizers[1:]
	r.must(r.Update(r.Context(), typed))
	r.delete(w)
	r.tamper(w, `{"metadata":{"finalizers":null},"spec":{"port":1}}`)
	r.awaitGone(w)
}

func TestWebhookRefusesWithTheMessageThatStatusWouldHave(t *testing.T) {
	sizedClaim := func(size string) formation.Resource {
		return res(edit(claim("data"), func(c *corev1.PersistentVolumeClaim) {
			c.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
		}))
	}
	user := res(edit(deployment("web", "web:1"), func(d *appsv1.Deployment) { useClaim(&d.Spec.Template.Spec, "data") }))
	versioned := func(version string) buildFunc {
		return func(_ context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			db := builders.StatefulSet("db").WithReplicas(new(int32(1)))
			version, awaited := db.NextVersion(view, version, func(string, string) (string, error) { return "", errors.New("no way back") })
			return formation.New(db.WithContainer(builders.Container("db", "db:"+version))).Await(awaited), nil
		}
	}
	for name, c := range map[string]struct {
		before, after buildFunc
		reason        string
	}{
		"a builder's mistake": {flat(), flat(builders.Deployment("web").WithContainer(builders.Container("web", "").WithPort("http", 0))), status.ReasonBuildFailed},
		"Build's error": {flat(), func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
			return nil, errors.New("spec.revision is odd")
		}, status.ReasonBuildFailed},
		"a panic": {flat(), func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) { panic("oops") }, status.ReasonBuildFailed},
		"an immutable field behind a gate": {
			flat(res(job("migrate", "job:1")), res(statefulSet("db", "db:1"))),
			flat(res(job("migrate", "job:2")), res(edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" }))),
			status.ReasonImmutableField,
		},
		"a smaller claim template": {flat(growing(sized("db:1", "2Gi"))), flat(growing(sized("db:1", "1Gi"))), status.ReasonCannotShrink},
		"a smaller claim":          {flat(sizedClaim("2Gi"), user), flat(sizedClaim("1Gi"), user), status.ReasonInvalid},
		"a value that the API server refuses": {
			flat(res(service("web", corev1.ServicePort{Port: 80}))), flat(res(service("web", corev1.ServicePort{Port: -1}))), status.ReasonInvalid,
		},
		"a downgrade": {versioned("2"), versioned("1"), status.ReasonCannotUpgrade},
	} {
		t.Run(name, func(t *testing.T) {
			r := newWebhookRig(t)
			r.definition.Edits = []formation.EditKind{{Kind: &corev1.Pod{}, Delete: true}}
			stop := r.serve()
			r.wantBuild(c.before)
			r.awaitReady()
			got := r.try(c.after)
			replaced := r.owner() // as by kubectl replace, which drops the annotations
			replaced.Annotations, replaced.Spec.Revision = nil, r.revisionOf(c.after)
			equal(r, "the answer to an update", r.ask(func(c client.Client) error { return c.Update(r.Context(), replaced, client.DryRunAll) }), got)

			stop()
			r.start() // with no webhook
			r.wantBuild(c.after)
			stalled := meta.FindStatusCondition(r.awaitStalled(c.reason).Status.Conditions, status.ConditionStalled)
			equal(r, "the answer", got, answer{Refusal: strings.ReplaceAll(stalled.Message, r.ns+"/", "")})

			r.stop()
			r.serve()
			equal(r, "another change to the stalled owner", r.try(c.after), answer{Warnings: []string{"as things are now, this stalls: " + got.Refusal}})
			equal(r, "the way back", r.try(c.before).Refusal, "")
		})
	}
}

func TestWebhookWarnsOfRestartsReplacementsAndDeletions(t *testing.T) {
	r := newWebhookRig(t)
	r.serve()
	web := func(image string, replicas int32) formation.Resource {
		return res(edit(deployment("web", image), func(d *appsv1.Deployment) {
			// The API server adds a default to this atomic value, which must not pass for a change.
			mainOf(d).Env = []corev1.EnvVar{{Name: "NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
			d.Spec.Replicas = &replicas
		}))
	}
	db := func(size string) formation.Resource { return growing(sized("db:1", size)) }
	migrate, old, password, data := res(job("migrate", "job:1")), res(configMap("old")), res(secret("password", "a", "b")), res(claim("data"))
	equal(r, "a new owner", r.try(flat(migrate, web("web:1", 3))), answer{})
	equal(r, "a new owner with a mistake", r.try(flat(old, old)).Refusal, `ConfigMap old: it is in the formation twice, in group "1" and in group "2"`)
	r.want(migrate, web("web:1", 3), db("1Gi"), old, password, data)
	r.awaitReady()
	r.tap.Reset()

	equal(r, "more replicas", r.try(flat(migrate, web("web:1", 5), db("1Gi"), old, password, data)), answer{})
	equal(r, "what was read for that", slices.Sorted(slices.Values(r.requests(func(q formationtest.Request) bool {
		return q.Verb == "get" && q.Resource != "" && q.Resource != "widgets"
	}))),
		[]string{"get configmaps old", "get deployments web", "get secrets password"})
	equal(r, "a release", r.try(flat(res(job("migrate", "job:2")), web("web:2", 3), db("2Gi"))), answer{Warnings: []string{
		"this replaces Job migrate",
		"this restarts 3 pods of Deployment web",
		"this replaces StatefulSet db for its larger claims, while its pods keep running",
		"this deletes ConfigMap old", // but the claim is retained, and a Secret is never named
	}})
	equal(r, "a formation that awaits something", r.try(constant(formation.New(migrate).Await(formation.Waiting("Later", "later")))), answer{})
	for _, request := range r.tap.Requests() {
		if request.IsWrite() && !request.DryRun && request.Resource != "events" && request.Resource != "widgets" || request.Verb == "list" && request.Namespace != r.ns {
			t.Errorf("the webhook has sent %s", request)
		}
	}

	r.tamper(r.widget(), `{"metadata":{"annotations":{"formation/paused":"true"}}}`)
	paused := r.try(flat(migrate, web("web:1", 3), db("1Mi"), old, password, data))
	equal(r, "a stall of a paused owner is a warning", paused.Refusal == "" && strings.Contains(fmt.Sprint(paused.Warnings), "cannot shrink"), true)
}

func TestWebhookWarnsOfARestartForAChangedInput(t *testing.T) {
	r := newWebhookRig(t)
	r.serve()
	using := func(motd, password string) []formation.Resource {
		return []formation.Resource{
			res(configMap("config", "motd", motd)), res(secret("password", "password", password)),
			with(deployment("web", "web:1"), formation.Policy{RollOn: formation.Inputs{ConfigMaps: []string{"config"}}}),
			with(statefulSet("db", "db:1"), formation.Policy{RollOn: formation.Inputs{Secrets: []string{"password"}}}),
		}
	}
	r.want(using("hello", "first-one")...)
	r.awaitReady()
	equal(r, "the same", r.try(flat(using("hello", "first-one")...)), answer{})
	equal(r, "a ConfigMap", r.try(flat(using("goodbye", "first-one")...)), answer{Warnings: []string{"this restarts 1 pod of Deployment web"}})
	equal(r, "a Secret that follows from the spec", r.try(flat(using("hello", "second-one")...)), answer{Warnings: []string{"this restarts 1 pod of StatefulSet db"}})
}

func TestWebhookCountsTheMembersOfASet(t *testing.T) {
	r := newSetRig(t)
	r.definition.Webhook = true
	r.serve()
	r.want(newShards("shard", 3, "1").ToResource())
	r.awaitReady()
	equal(r, "the answer", r.try(flat(newShards("shard", 2, "2").ToResource())), answer{Warnings: []string{
		"this replaces 2 members of the ConfigMap set shard", "this deletes 1 member of the ConfigMap set shard",
	}})
	invalid := r.try(flat(invalidAt(newShards("shard", 3, "2"), "2").ToResource()))
	equal(r, fmt.Sprint("a stall is all that is said in ", invalid), len(invalid.Warnings) == 1 && strings.Contains(invalid.Warnings[0], "this stalls"), true)
}

func TestWebhookDoesNotTakeWhatAdmissionChangesForARestart(t *testing.T) {
	r := newWebhookRig(t)
	harness.Webhook(r.Site, appsv1.Resource("statefulsets"), func(*appsv1.StatefulSet) string {
		return `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror/db:1"}]`
	})
	awaitWebhook(r, statefulSet("probe", "db:1"), "mirror/db:1", func(s *appsv1.StatefulSet) string { return s.Spec.Template.Spec.Containers[0].Image })
	r.serve()
	r.want(res(sized("db:1", "1Gi", replicas(1))))
	r.awaitReady()
	equal(r, "more replicas", r.try(flat(res(sized("db:1", "1Gi", replicas(2))))), answer{})
}

func TestWebhookRefusesNothingThatMayStillArrive(t *testing.T) {
	r := newWebhookRig(t)
	r.serve()
	reading := func(obj client.Object, then func(error) (*formation.Formation, error)) buildFunc {
		return func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			return then(view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: obj.GetName()}, obj.DeepCopyObject().(client.Object)))
		}
	}
	fails := func(error) (*formation.Formation, error) { return nil, errors.New("it has no key image") }
	mistaken := func(error) (*formation.Formation, error) { //nolint:unparam // it has the type of the others
		return formation.New(builders.Deployment("web").WithContainer(builders.Container("web", ""))), nil
	}
	unbound := func(size string) formation.Resource {
		return res(edit(claim("data"), func(c *corev1.PersistentVolumeClaim) {
			c.Spec.StorageClassName, c.Spec.Resources.Requests[corev1.ResourceStorage] = new("none"), resource.MustParse(size)
		}))
	}
	equal(r, "a new owner that needs a ConfigMap", r.try(reading(configMap("missing"), fails)), answer{})
	r.wantBuild(reading(configMap("known"), func(error) (*formation.Formation, error) {
		return formation.New().Group("all", unbound("2Gi"), res(statefulSet("db", "db:1"))), nil
	}))
	r.awaitReconciling("ClaimPending")
	await(r, statefulSet("db", ""), 1, func(s *appsv1.StatefulSet) int32 { return s.Status.ReadyReplicas })

	seeStatus := answer{Warnings: []string{"as things are now, this stalls: see the status once it is applied"}}
	equal(r, "an error about a new input", r.try(reading(configMap("missing"), fails)), seeStatus)
	equal(r, "a mistake that a new input may mend", r.try(reading(configMap("missing"), mistaken)), seeStatus)
	equal(r, "an error about a known input", r.try(reading(configMap("known"), fails)), answer{Warnings: []string{"as things are now, this stalls: it has no key image"}})
	equal(r, "a mistake that a known input may mend", r.try(reading(configMap("known"), mistaken)).Refusal, "")
	listing := func(app string) buildFunc {
		return func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			return mistaken(view.List(ctx, &corev1.ServiceList{}, client.InNamespace(w.Namespace), client.MatchingLabels{"app": app}))
		}
	}
	equal(r, "a mistake after a list of others' objects", r.try(listing("other")), seeStatus)
	equal(r, "a mistake after a list of its own", r.try(listing("w-web")).Refusal != "", true)
	equal(r, "an error before a time", r.try(func(_ context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		return nil, fmt.Errorf("it is too early: %t", !view.Reached(time.Now().Add(time.Hour)))
	}).Refusal, "")
	equal(r, "an immutable field with the value that it has by default", r.try(flat(unbound("2Gi"), res(edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) {
		s.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	})))).Refusal, "")
	equal(r, "a claim that can grow once it is bound", r.try(flat(unbound("3Gi"))).Refusal, "")
	equal(r, "that claim made smaller", r.try(flat(unbound("1Gi"))).Refusal != "", true)
}

func TestWebhookAnswersAlikeWhateverASecretHolds(t *testing.T) {
	r := newWebhookRig(t)
	r.serve()
	r.create(secret("known", "password", "hunter2"))
	r.create(secret("stranger", "password", "hunter2"))
	// needing quotes the Secret in a form that no redaction knows.
	needing := func(name, size string, isPicky bool) buildFunc {
		return func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var s corev1.Secret
			if err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: name}, &s); err != nil || isPicky {
				return nil, fmt.Errorf("%q will not do: %w", strings.ToUpper(string(s.Data["password"])), err)
			}
			return formation.New(with(sized("db:1", size), formation.Policy{GrowClaims: true, RollOn: formation.Inputs{Secrets: []string{"known"}}})), nil
		}
	}
	mounting := func(name string) buildFunc {
		db := sized("db:1", "2Gi", func(s *appsv1.StatefulSet) { useSecret(&s.Spec.Template.Spec, name) })
		return flat(with(db, formation.Policy{GrowClaims: true, RollOn: formation.Inputs{Secrets: []string{name}}}))
	}
	r.wantBuild(needing("known", "2Gi", false))
	r.awaitReady()
	for _, name := range []string{"stranger", "missing"} {
		equal(r, "a Build that fails on "+name, r.try(needing(name, "2Gi", true)), answer{})
		equal(r, "a smaller claim with "+name, r.try(needing(name, "1Gi", false)), answer{})
		rolled := with(sized("db:1", "2Gi"), formation.Policy{GrowClaims: true, RollOn: formation.Inputs{Secrets: []string{"known", name}}})
		equal(r, "pods that only roll on "+name, r.try(flat(rolled)), answer{Warnings: []string{"this restarts 1 pod of StatefulSet db"}})
		equal(r, "pods that use "+name, r.try(mounting(name)), answer{Warnings: []string{"this restarts 1 pod of StatefulSet db"}})
	}
	equal(r, "a Build that fails on its known Secret", r.try(needing("known", "2Gi", true)), answer{})
	equal(r, "a smaller claim with the known Secret", strings.Contains(r.try(needing("known", "1Gi", false)).Refusal, "cannot shrink"), true)
}

func TestWebhookSaysNothingOfASetOfSecrets(t *testing.T) {
	r := newRig(t)
	r.definition.Webhook, r.definition.Sets = true, []formation.SetKind{{Kind: &corev1.Secret{}}}
	r.serve()
	equal(r, "the answer", r.try(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		found, err := formation.Members(ctx, view, &corev1.Secret{}, labels.SelectorFromSet(labels.Set{"app": "other"}))
		return nil, fmt.Errorf("found %d: %w", len(found), err)
	}), answer{})
}

// review sends a request to the handler itself, as anyone who reaches the Service can.
func (r *rig) review(handler http.Handler, w *testapi.Widget) admissionv1.AdmissionResponse {
	w.APIVersion, w.Kind = "test.formation-sdk.io/v1", "Widget"
	old := w.DeepCopy()
	old.Spec.Revision--
	review := admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Operation: admissionv1.Update, Kind: metav1.GroupVersionKind(w.GroupVersionKind()), Object: runtime.RawExtension{Object: w}, OldObject: runtime.RawExtension{Object: old},
	}}
	body, _ := json.Marshal(review)
	request, recorder := httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(recorder, request)
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || review.Response == nil {
		r.Errorf("the reply is %s", recorder.Body)
		return admissionv1.AdmissionResponse{}
	}
	return *review.Response
}

func TestARequestWithoutTheOwnersUIDLearnsNothingOfTheCluster(t *testing.T) {
	r := newWebhookRig(t)
	r.want(res(deployment("web", "web:1")))
	w := r.awaitReady()
	handler, err := r.definition.Webhooks()[0].Handler(r.newManager()) // which never starts, like a standby's caches
	r.must(err)
	w.Spec.Revision = r.revisionOf(flat(res(deployment("web", "web:2"))))
	equal(r, "with the UID", r.review(handler, w).Warnings, []string{"this restarts 1 pod of Deployment " + r.ns + "/web"})
	w.UID = "guessed"
	equal(r, "without", r.review(handler, w).Warnings, nil)
}

func TestABuildThatHangsCostsItsRequestOnlyThePlan(t *testing.T) {
	r := newWebhookRig(t)
	r.serve()
	r.want(res(deployment("web", "web:1")))
	w := r.awaitReady()
	handler, err := r.definition.Webhooks()[0].Handler(r.newManager())
	r.must(err)
	var calls callLog
	release := make(chan struct{})
	hangs := func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		calls.add("Build")
		<-release
		return formation.New(), nil
	}
	unplanned := []string{"the operator could not work out what this change does: see the status once it is applied"}
	w.Spec.Revision = r.revisionOf(hangs)
	var requests sync.WaitGroup
	for range 16 {
		requests.Go(func() {
			if got := r.review(handler, w.DeepCopy()); !got.Allowed || !slices.Equal(got.Warnings, unplanned) {
				t.Errorf("the response is %+v", got)
			}
		})
	}
	// The API server drops the warning together with an answer that is late.
	equal(r, "the answer", r.try(hangs), answer{Warnings: unplanned})
	equal(r, "the next answer", r.try(flat(res(deployment("web", "web:2")))), answer{Warnings: []string{"this restarts 1 pod of Deployment web"}})
	requests.Wait()

	r.eventually(func() error {
		calls.take()
		if r.review(handler, w); len(calls.take()) > 0 {
			return errors.New("Build is still called, although 16 calls in the namespace hang")
		}
		return nil
	})
	elsewhere := w.DeepCopy()
	elsewhere.Namespace, elsewhere.Spec.Revision = "default", r.revisionOf(flat())
	equal(r, "the warnings in another namespace", r.review(handler, elsewhere).Warnings, nil)
	close(release)
	r.eventually(func() error {
		if got := r.review(handler, w); slices.Equal(got.Warnings, unplanned) {
			return errors.New("nothing is planned, although the calls have returned")
		}
		return nil
	})
}
