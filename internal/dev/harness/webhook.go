package harness

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// Webhook installs a real one, which answers each write of the resource in the site's
// namespace with a JSON patch. It takes a moment to come into force.
func Webhook[T any](s *Site, resource schema.GroupResource, patch func(*T) string) {
	install(s, resource, func(obj *T) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(patch(obj)), PatchType: new(admissionv1.PatchTypeJSONPatch)}
	})
}

// Forbid is [Webhook] for one that refuses a write, unless objection returns nil.
func Forbid[T any](s *Site, resource schema.GroupResource, objection func(*T) error) {
	install(s, resource, func(obj *T) admissionv1.AdmissionResponse {
		if err := objection(obj); err != nil {
			return admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: err.Error()}}
		}
		return admissionv1.AdmissionResponse{Allowed: true}
	})
}

func install[T any](s *Site, resource schema.GroupResource, answer func(*T) admissionv1.AdmissionResponse) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var (
			review admissionv1.AdmissionReview
			obj    T
		)
		if err := json.NewDecoder(req.Body).Decode(&review); err != nil || json.Unmarshal(review.Request.Object.Raw, &obj) != nil {
			http.Error(w, "malformed review", http.StatusBadRequest)
			return
		}
		review.Response = new(answer(&obj))
		review.Response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.Cleanup(server.Close)
	expect.NoError(s, s.Create(s.Context(), &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{GenerateName: s.Namespace + "-"}, Webhooks: []admissionregistrationv1.MutatingWebhook{{
		Name: "mutate.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
		FailurePolicy:     new(admissionregistrationv1.Ignore), // for the controllers that outlive the test
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.Namespace}},
		ClientConfig: admissionregistrationv1.WebhookClientConfig{
			URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}},
		}},
	}}}))
}
