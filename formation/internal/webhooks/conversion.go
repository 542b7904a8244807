package webhooks

import (
	"encoding/json"
	"fmt"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/convert"
)

// ConversionPath is also where controller-runtime's builder looks for a conversion handler.
const ConversionPath = "/convert"

// maxReview bounds a request, which may hold a whole list.
const maxReview = 256 << 20

// Conversion returns a CRD's settings for a server.
func Conversion(server apiextensionsv1.WebhookClientConfig) *apiextensionsv1.CustomResourceConversion {
	return &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: &server, ConversionReviewVersions: []string{"v1"}},
	}
}

// Converter answers the API server's requests for conversion. The handler of controller-runtime
// would parse a quantity such as 1e-999999999 for hours.
func Converter(scheme *runtime.Scheme) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "the body is no ConversionReview", http.StatusBadRequest)
			return
		}
		response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		var err error
		if response.ConvertedObjects, err = convertAll(scheme, review.Request); err != nil {
			response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
		}
		review.Request, review.Response = nil, response
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken reply
	})
}

func convertAll(scheme *runtime.Scheme, request *apiextensionsv1.ConversionRequest) (all []runtime.RawExtension, _ error) {
	version := schema.FromAPIVersionAndKind(request.DesiredAPIVersion, "").Version
	for _, raw := range request.Objects {
		obj := &unstructured.Unstructured{}
		if err := obj.UnmarshalJSON(raw.Raw); err != nil {
			return nil, err
		}
		converted, err := convert.Object(scheme, obj, version)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.IDOf(obj.GroupVersionKind().GroupKind(), obj), err)
		}
		all = append(all, runtime.RawExtension{Object: converted})
	}
	return all, nil
}
