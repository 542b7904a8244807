package formation_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// database is a generated Secret and the StatefulSet whose claim it guards, in one group.
func database() *formation.Formation {
	db := edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) { useSecret(&s.Spec.Template.Spec, "db") })
	return formation.New().Group("database", res(db), generated("db"))
}

func (r *rig) password() string {
	r.Helper()
	return string(get(r, secret("db")).Data["password"])
}

func TestGeneratedPasswordOutlivesEverything(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.StatefulSet{})
	r.wantFormation(database())
	r.awaitReady()
	equal(r, "writes", r.childWrites(), []string{"apply secrets db", "apply statefulsets db"})
	password := r.password()
	if !regexp.MustCompile(`^[A-Za-z0-9]{32}$`).MatchString(password) {
		t.Fatalf("the password is %q, want 32 letters and digits", password)
	}
	r.assertQuiet()

	// It has left the cache of children, and cannot be read.
	allow := r.tap.Intercept(func(q formationtest.Request) error {
		if q.Verb == "get" && q.Resource == "secrets" {
			return apierrors.NewInternalError(errors.New("etcd is slow"))
		}
		return nil
	})
	r.tamper(secret("db"), `{"metadata":{"labels":null}}`)
	r.awaitReconciling("Retrying", "Secret "+r.ns+"/db", "etcd is slow")
	allow()
	r.awaitReady()
	equal(r, "password after a read error", r.password(), password)

	r.delete(r.widget())
	r.awaitGone(r.widget(), statefulSet("db", ""))
	r.wantFormation(database())
	owner := r.awaitReady()
	equal(r, "password under a new owner", r.password(), password)
	if mark := get(r, secret("db")).Annotations["formation/owner"]; !strings.Contains(mark, string(owner.UID)) {
		t.Errorf("the new owner has not taken the Secret back: %s", mark)
	}
	r.assertQuiet()
}

func TestGeneratedValuesSurviveUpdatesAndRotation(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	want := func(user string, generate map[string]int) {
		r.want(with(secret("db", "user", user), formation.Policy{Generate: generate}))
		r.awaitReady()
	}
	want("a", map[string]int{"password": 32})
	password := r.password()
	want("b", map[string]int{"password": 16, "token": 48})
	values := valuesOf(get(r, secret("db")))
	equal(r, "user, password and the new key's length", []any{values["user"], values["password"], len(values["token"])}, []any{"b", password, 48})

	r.tamper(secret("db"), `{"stringData":{"password":"rotated"}}`)
	want("c", nil)
	equal(r, "values with nothing left to generate", valuesOf(get(r, secret("db"))), map[string]string{"user": "c", "password": "rotated", "token": values["token"]})
	equal(r, "owners", get(r, secret("db")).OwnerReferences, nil)
	r.assertQuiet()
	want("c", map[string]int{"password": 16, "token": 48})
	equal(r, "token", valuesOf(get(r, secret("db")))["token"], values["token"])

	r.must(r.Update(t.Context(), here(r, secret("db", "password", "replaced", "token", "t")))) // as kubectl replace does
	await(r, secret("db"), map[string]string{"user": "c", "password": "replaced", "token": "t"}, valuesOf)

	r.delete(secret("db")) // it guards no claim, so a new one does no harm
	await(r, secret("db"), 16, func(s *corev1.Secret) int { return len(s.Data["password"]) })
}

func TestLostPasswordStallsWhileItsClaimExists(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.StatefulSet{})
	r.wantFormation(database())
	r.awaitReady()
	password := r.password()
	r.tap.Reset()

	r.tamper(secret("db"), `{"data":null}`)
	r.awaitStalled("SecretLost", "Secret "+r.ns+"/db", "password", "data-db-0", "put the value back")
	r.delete(secret("db"))
	owner := r.awaitStalled("SecretLost", "restore the Secret")
	r.assertChildWrites()

	r.create(edit(secret("db", "password", password), func(s *corev1.Secret) {
		s.Annotations = map[string]string{formation.AdoptKey: string(owner.UID)}
	}))
	r.awaitReady()
	equal(r, "the restored password", r.password(), password)

	// A new owner finds only the claim.
	r.delete(owner)
	r.awaitGone(owner, statefulSet("db", ""))
	r.delete(secret("db"))
	r.wantFormation(database())
	r.awaitStalled("SecretLost")
	r.assertAbsent(statefulSet("db", ""))
	r.delete(claim("data-db-0"))
	r.awaitReady()
}

func TestRestoredSecretThatTheCacheHasYetToShowIsNotLost(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.StatefulSet{})
	r.wantFormation(database())
	r.awaitReady()
	saved := backUp(r, secret("db"))
	r.delete(saved)
	r.awaitStalled("SecretLost")
	defer r.tap.HoldWatches("secrets")()
	r.restore(saved)
	r.passes(1)
	r.awaitReady()
}

func TestSecretThatIsNewToOldDataIsGenerated(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.StatefulSet{}, &appsv1.Deployment{}, &corev1.PersistentVolumeClaim{})
	r.want(res(statefulSet("db", "db:1")))
	r.awaitReady()
	r.create(claim("users"))
	web := edit(deployment("web", "web:1"), func(d *appsv1.Deployment) {
		useSecret(&d.Spec.Template.Spec, "web")
		useClaim(&d.Spec.Template.Spec, "users")
		useClaim(&d.Spec.Template.Spec, "ours")
	})
	r.wantFormation(database().Group("web", res(claim("ours")), res(web), generated("web")))
	r.awaitReady()

	r.delete(secret("web"))
	r.awaitStalled("SecretLost", "Secret "+r.ns+"/web")
}

func TestLostPasswordStallsWhereverItsClaimComesFrom(t *testing.T) {
	db := edit(deployment("db", "db:1"), func(d *appsv1.Deployment) {
		useSecret(&d.Spec.Template.Spec, "db")
		useClaim(&d.Spec.Template.Spec, "data")
	})
	t.Run("an earlier group, under an earlier owner", func(t *testing.T) {
		r := newRig(t, &corev1.Secret{}, &appsv1.Deployment{}, &corev1.PersistentVolumeClaim{})
		r.want(res(claim("data")), generated("db"), res(db))
		r.awaitReady()
		r.assertQuiet()
		r.delete(r.widget())
		r.awaitGone(r.widget(), db)
		r.delete(secret("db"))
		r.want(res(claim("data")), generated("db"), res(db))
		r.awaitStalled("SecretLost", "claim data")
	})
	t.Run("the user", func(t *testing.T) {
		r := newRig(t, &corev1.Secret{}, &appsv1.Deployment{})
		r.create(claim("data"))
		r.want(generated("db"), res(db))
		r.awaitReady()
		r.delete(secret("db"))
		r.awaitStalled("SecretLost", "to start over delete Deployment "+r.ns+"/db and then the claim")
		r.delete(db)
		r.passes(2)
		r.assertAbsent(db)
		r.assertAbsent(secret("db"))
		r.delete(claim("data"))
		await(r, secret("db"), 32, func(s *corev1.Secret) int { return len(s.Data["password"]) })
	})
}

func TestCreateOnlySecretGetsNewKeys(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	for _, generate := range []map[string]int{{"password": 8}, {"password": 8, "token": 9}} {
		r.want(with(secret("db"), formation.Policy{OnChange: formation.CreateOnly, Generate: generate}))
		r.awaitReady()
	}
	equal(r, "the new key's length", len(get(r, secret("db")).Data["token"]), 9)
	r.assertQuiet()
}

func stampOf(d *appsv1.Deployment) string { return d.Spec.Template.Annotations["formation/inputs"] }

func TestChangedInputRollsExactlyItsPods(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &appsv1.Deployment{})
	r.definition.Reads = []client.Object{&corev1.Secret{}}
	web := deployment("web", "web:1")
	api := edit(deployment("api", "api:1"), func(d *appsv1.Deployment) { useSecret(&d.Spec.Template.Spec, "users") })
	want := func(value string) {
		r.wantFormation(formation.New().Group("all",
			with(web, formation.Policy{RollOn: formation.Inputs{ConfigMaps: []string{"config"}}}),
			with(api, formation.Policy{RollOn: formation.Inputs{Secrets: []string{"users"}}}),
			res(configMap("config", "k", value))))
	}
	want("1")
	r.awaitReconciling("InputMissing", "Deployment "+r.ns+"/api", "Secret "+r.ns+"/users")
	r.create(secret("users", "token", "first"))
	r.awaitReady()
	r.assertChildWrites("apply configmaps config", "apply deployments web", "apply deployments api")
	r.assertQuiet()

	want("2")
	r.awaitReady()
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"apply configmaps config", "apply deployments web"})

	r.tap.Reset()
	r.tamper(configMap("config"), `{"data":{"k":"tampered"}}`)
	await(r, configMap("config"), map[string]string{"k": "2"}, dataOf)
	r.tamper(secret("users"), `{"metadata":{"labels":{"only":"metadata"}}}`)
	r.passes(2)
	r.assertChildWrites("apply configmaps config")

	before := stampOf(get(r, api))
	r.tamper(secret("users"), `{"stringData":{"token":"second"}}`)
	await(r, api, true, func(d *appsv1.Deployment) bool { return stampOf(d) != before })
	r.awaitRolledOut(api)

	// Pods that work are not replaced by pods that cannot start, and the stamp depends on the UID.
	before = stampOf(get(r, api))
	r.delete(secret("users"))
	r.awaitReconciling("InputMissing")
	equal(r, "stamp", stampOf(get(r, api)), before)
	r.create(secret("users", "token", "second"))
	await(r, api, true, func(d *appsv1.Deployment) bool { return stampOf(d) != before })
}

func TestNoSecretValueOrDigestGetsOut(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.Deployment{})
	const given, theirs = "given-hunter2", "their-\"hunter2\""
	r.create(secret("users", "token", theirs))
	web := with(deployment("web", "web:1"), formation.Policy{RollOn: formation.Inputs{Secrets: []string{"db"}}})
	db := func(value string) formation.Resource {
		return with(secret("db", "given", value), formation.Policy{Generate: map[string]int{"password": 32}})
	}
	r.want(db(given), web)
	owner := r.awaitReady()
	forbidden := []string{"hunter2", get(r, secret("db")).Annotations[formation.HashKey]}
	for _, value := range []string{given, theirs, r.password()} {
		forbidden = append(forbidden, value, base64.StdEncoding.EncodeToString([]byte(value)), fmt.Sprintf("%x", sha256.Sum256([]byte(value))))
	}
	public := []any{owner, get(r, deployment("web", ""))}

	r.tap.Intercept(func(q formationtest.Request) error {
		if q.Verb == "apply" {
			return apierrors.NewBadRequest("a chatty webhook saw " + string(q.Body[strings.Index(string(q.Body), `"data"`):strings.Index(string(q.Body), `"kind"`)]))
		}
		return nil
	})
	r.want(db(given+"!"), web)
	public = append(public, r.awaitStalled("Invalid", "chatty webhook", "[redacted]"))

	r.want(reconciling{bare{secret("own")}, func(ctx context.Context, c client.Client, _ metav1.Object) (bool, error) {
		err := c.Create(ctx, here(r, secret("own", "k", "hooks-hunter2")), client.DryRunAll)
		return false, errors.Join(err, errors.New("hooks-hunter2 is too weak"))
	}})
	public = append(public, r.awaitStalled("HookFailed", "[redacted] is too weak"))

	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		var s corev1.Secret
		if err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "users"}, &s); err != nil {
			return nil, err
		}
		panic(fmt.Sprintf("bad token %q", s.Data["token"]))
	})
	public = append(public, r.awaitStalled("BuildFailed", "bad token", "[redacted]"))
	r.awaitEvent("Warning BuildFailed", "bad token")

	var events eventsv1.EventList
	r.must(r.List(t.Context(), &events, client.InNamespace(r.ns)))
	text, err := json.Marshal(append(public, events, r.logged()))
	r.must(err)
	for _, needle := range forbidden {
		if strings.Contains(string(text), needle) {
			t.Errorf("%q appears in status, events, logs or another object", needle)
		}
	}
}
