package formation_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// failLists has the next operator's lists and watches of a resource fail, or with nil hang, until mend.
func (r *rig) failLists(resource string, failure error) (mend func()) {
	mended := make(chan struct{})
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Resource != resource || q.Name != "" {
				return nil
			}
			if failure == nil {
				select {
				case <-mended:
				case <-r.Context().Done():
				}
			}
			select {
			case <-mended:
				return nil
			default:
				return failure
			}
		})
	}
	return func() { close(mended) }
}

func (r *rig) wantToList(list client.ObjectList) {
	r.Helper()
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		return "listed", view.List(ctx, list.DeepCopyObject().(client.ObjectList), client.InNamespace(r.ns))
	})
}

func TestKindThatCannotBeListedHoldsUpOnlyTheOwnersThatNeedIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		failure error
		message string
	}{
		"429":      {apierrors.NewTooManyRequests("storage is initializing", 2), "storage is initializing"},
		"500":      {apierrors.NewInternalError(errors.New("the webhook is down")), "the webhook is down"},
		"503":      {apierrors.NewServiceUnavailable("no endpoints"), "no endpoints"},
		"504":      {apierrors.NewTimeoutError("it took too long", 1), "it took too long"},
		"no reply": {nil, "does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &corev1.ConfigMap{}, &corev1.Secret{})
			mend := r.failLists("secrets", c.failure)
			r.want(res(configMap("a")))
			r.awaitReady()
			equal(r, "the log names the kind and the cause", harness.ContainsAll(r.logged(), "Watch failed", "Secret", c.message), true)
			r.wantToList(&corev1.SecretList{})
			r.awaitReconciling("Retrying", "Secret", c.message)
			r.want(res(configMap("a")), res(secret("s")))
			r.awaitReconciling("Retrying", "Secret", c.message)
			mend()
			r.awaitReady()
			r.assertQuiet()
		})
	}
}

func TestListThatFailsForAMomentCausesNoWriteAfterARestart(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	r.want(res(secret("s")))
	r.awaitReady()
	var failures atomic.Int32
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Resource == "secrets" && failures.Add(1) <= 8 {
				return apierrors.NewInternalError(errors.New("not yet"))
			}
			return nil
		})
	}
	r.start()
	r.passes(2)
	equal(r, "writes", r.writes(), nil)
}

func TestOwnersThatCannotBeListedDoNotStopAnotherController(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	other := formation.Definition[*corev1.LimitRange]{
		Name: r.definition.Name + "-o", Reads: []client.Object{&corev1.ConfigMap{}},
		Build: func(context.Context, *corev1.LimitRange, formation.View) (*formation.Formation, error) {
			return formation.New(), nil
		},
	}
	r.setUp = func(mgr manager.Manager) error {
		return errors.Join(r.definition.SetupWithManager(mgr, r.options), other.SetupWithManager(mgr, r.options))
	}
	r.failLists("limitranges", apierrors.NewServiceUnavailable("no endpoints"))
	r.want(res(configMap("a")))
	r.eventually(func() error {
		return harness.Differ("controllers at work", fmt.Sprint(strings.Count(r.logged(), "Starting workers")), "2")
	})
	r.want(res(configMap("b")))
	r.awaitReady()
}

func TestConversionWebhookThatBreaksIsShownOnTheOwnersThatReadItsKind(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{r.gadget("", nil)}
	crd := r.gadgetCRD(apiextensionsv1.NamespaceScoped)
	second := *crd.Spec.Versions[0].DeepCopy()
	second.Name, crd.Spec.Versions[0].Storage = "v2", false
	crd.Spec.Versions = append(crd.Spec.Versions, second)
	r.create(crd)
	r.eventually(func() error { return r.Create(t.Context(), here(r, r.gadget("g", nil))) })
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		return "read", view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "g"}, r.gadget("", nil))
	})
	r.awaitReady()

	webhook := httptest.NewTLSServer(http.NotFoundHandler())
	webhook.Close()
	mend := func() { r.tamper(crd, `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`) }
	r.tamper(crd, `{"spec":{"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],"clientConfig":{"url":%q}}}}}`, webhook.URL)
	r.awaitReconciling("Retrying", "cannot watch Gadget", "conversion webhook")
	mend()
	r.awaitReady()
}
