package formation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/formation-sdk/formation/formation/internal/accepted"
	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
)

// The limits of one request, which together stay within the ten seconds that the API server waits.
const (
	checkTimeout = 3 * time.Second // for Default or Validate
	planTimeout  = 5 * time.Second
)

// A Webhook is one of a [Definition]'s admission webhooks. Package operator serves it, and
// prints its configuration. A program with a main function of its own registers the handler
// with its manager's webhook server.
type Webhook struct {
	// Path is where it is served.
	Path string
	// Mutating is true for the webhook that calls Default, and false for the one that validates and plans.
	Mutating bool
	// Handler returns what answers the API server. That reads live and writes nothing, so
	// any replica can serve it, whether or not it leads, and whichever shard it is.
	Handler func(manager.Manager) (http.Handler, error)
}

// Webhooks returns none unless d.Webhook is set.
func (d Definition[T]) Webhooks() (hooks []Webhook) {
	if d.Webhook && d.Default != nil {
		hooks = append(hooks, Webhook{Path: "/default/" + d.Name, Mutating: true, Handler: newHandler(d, (*admitter).mutate)})
	}
	if d.Webhook {
		hooks = append(hooks, Webhook{Path: "/validate/" + d.Name, Handler: newHandler(d, (*admitter).validate)})
	}
	return hooks
}

// An admitter answers the API server about a Definition's owners.
type admitter struct {
	def    *checked
	client client.Client
	// checks and plans count the author's calls that have outlasted their request.
	checks, plans deadline.Overdue
}

// A specChange is a request that gives an owner a new spec.
type specChange struct {
	raw   []byte
	owner client.Object
	// undecodable is set if the owner does not fit its Go type, and so must not be used.
	undecodable error
	// stored is nil for a new owner, and for one that cannot be decoded.
	stored client.Object
}

func newHandler(definition Controller, answer func(*admitter, context.Context, specChange) admission.Response) func(manager.Manager) (http.Handler, error) {
	return func(mgr manager.Manager) (http.Handler, error) {
		def, err := definition.check(mgr.GetScheme())
		if err != nil {
			return nil, err
		}
		a := &admitter{def: def}
		if a.client, err = cache.NewClient(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()}); err != nil {
			return nil, fmt.Errorf("definition %q: %w", def.catalog.Controller, err)
		}
		logger := mgr.GetLogger().WithValues("controller", def.catalog.Controller)
		return &admission.Webhook{
			LogConstructor: func(_ logr.Logger, req *admission.Request) logr.Logger {
				return admission.DefaultLogConstructor(logger, req)
			},
			Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
				if change, changes := a.changeIn(req); changes {
					return answer(a, ctx, change)
				}
				return admission.Allowed("")
			}),
		}, nil
	}
}

// changeIn reports false for a request that is never held up. One in another version comes
// while the operator's next release rolls out, whose passes check the owner.
func (a *admitter) changeIn(req admission.Request) (change specChange, changes bool) {
	kind := a.def.catalog.Owner
	writes := req.Operation == admissionv1.Create || req.Operation == admissionv1.Update
	if !writes || req.SubResource != "" || req.Kind != metav1.GroupVersionKind(kind.GVK) {
		return change, false
	}
	decode := func(raw []byte) (client.Object, error) {
		obj, err := cache.Decode(kind.GVK, kind.Empty, raw)
		if err != nil {
			return nil, err
		}
		obj.SetManagedFields(nil)
		return obj, cache.DecodeErr(obj)
	}
	owner, err := decode(req.Object.Raw)
	change = specChange{raw: req.Object.Raw, owner: owner, undecodable: err}
	if req.Operation == admissionv1.Create {
		return change, true
	}
	if stored, err := decode(req.OldObject.Raw); err == nil {
		change.stored = stored
	}
	if change.undecodable != nil || change.stored == nil {
		return change, !object.IsDeleting(owner) && !sameSpec(untyped(req.Object.Raw), untyped(req.OldObject.Raw))
	}
	// The typed objects are compared, since a client with Go types writes back other spellings of the same values.
	return change, !object.IsDeleting(owner) && !sameSpec(owner, change.stored)
}

func untyped(raw []byte) client.Object {
	obj := &unstructured.Unstructured{}
	_ = obj.UnmarshalJSON(raw) // what is no object stays empty
	return obj
}

func sameSpec(a, b client.Object) bool {
	first, firstErr := accepted.Content(a)
	second, secondErr := accepted.Content(b)
	return errors.Join(firstErr, secondErr) == nil && bytes.Equal(first, second)
}

// mutate patches only what Default has changed. A round trip through the Go type would also respell the rest.
func (a *admitter) mutate(ctx context.Context, change specChange) admission.Response {
	if change.undecodable != nil {
		return admission.Allowed("") // the CRD's schema, or else validate, says what is wrong
	}
	patched, err := deadline.Within(ctx, checkTimeout, &a.checks, change.owner.GetNamespace(), func(context.Context) ([]byte, error) {
		defaulted := cache.Copy(change.owner)
		a.def.setDefaults(defaulted)
		before, beforeErr := json.Marshal(change.owner)
		after, afterErr := json.Marshal(defaulted)
		patch, err := jsonpatch.CreateMergePatch(before, after)
		if err := errors.Join(beforeErr, afterErr, err); err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(change.raw, patch)
	})
	if err != nil {
		return refusalOfFailed(ctx, "Default", err)
	}
	return admission.PatchResponseFromRaw(change.raw, patched)
}

func (a *admitter) validate(ctx context.Context, change specChange) admission.Response {
	if change.undecodable != nil {
		return refusal(change.undecodable.Error())
	}
	var found findings
	if a.def.validate != nil {
		var err error
		found, err = deadline.Within(ctx, checkTimeout, &a.checks, change.owner.GetNamespace(), func(context.Context) (findings, error) {
			record := a.def.recordOf(change.owner, change.stored)
			return a.def.validateAgainst(a.def.lastAccepted(record, change.owner, change.stored), change.owner), nil
		})
		if err != nil {
			return refusalOfFailed(ctx, "Validate", err)
		}
	}
	if len(found.errs) > 0 {
		invalid := apierrors.NewInvalid(a.def.catalog.Owner.GVK.GroupKind(), change.owner.GetName(), found.errs).Status()
		return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &invalid}}.WithWarnings(found.warnings...)
	}
	v, err := deadline.Within(ctx, planTimeout, &a.plans, change.owner.GetNamespace(), func(ctx context.Context) (verdict, error) {
		return a.review(ctx, change)
	})
	if err != nil {
		// The cause may be a Secret's, so only the log has it.
		logr.FromContextOrDiscard(ctx).Info("The change could not be planned", "cause", err.Error())
		v.warnings = []string{"the operator could not work out what this change does: see the status once it is applied"}
	}
	response := admission.Allowed("")
	if v.refusal != "" {
		response = refusal(v.refusal)
	}
	return response.WithWarnings(found.warnings...).WithWarnings(v.warnings...)
}

func refusal(message string) admission.Response {
	result := &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: message}
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: result}}
}

// refusalOfFailed is for a function that has panicked or hangs, and would stall the owner as well.
func refusalOfFailed(ctx context.Context, function string, err error) admission.Response {
	if crash := (fault.Panic{}); errors.As(err, &crash) {
		logr.FromContextOrDiscard(ctx).Info("Recovered from a panic", "in", function, "stack", string(crash.Stack))
	}
	return admission.Errored(http.StatusInternalServerError, fault.Within(function, err))
}
