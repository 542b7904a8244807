package webhooks

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/pki"
	"github.com/formation-sdk/formation/internal/convert"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// ErrUnreachable says that the API server has not called. One in a container has a loopback of its own.
var ErrUnreachable = errors.New("the API server does not reach this machine's loopback")

const probePath, probeLabel = "/formation-probe", "formation/probe"

// A Loopback serves webhooks on 127.0.0.1, with a certificate that it keeps in memory.
type Loopback struct {
	url    string
	ca     []byte
	server *http.Server
}

// Listen serves the handler on a free port until Close.
func Listen(ctx context.Context, handler http.Handler) (*Loopback, error) {
	const lifetime = 365 * 24 * time.Hour
	address, now := net.IPv4(127, 0, 0, 1), time.Now()
	ca, _, err := pki.CA(nil, pki.Spec{CommonName: "loopback", Lifetime: lifetime}, pki.Users{}, now)
	if err != nil {
		return nil, err
	}
	leaf, _, err := pki.Leaf(nil, ca, pki.Spec{IPAddresses: []net.IP{address}, Lifetime: lifetime}, now)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(leaf[pki.CertKey], leaf[pki.PrivateKey])
	if err != nil {
		return nil, err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address.String()+":0")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.HandleFunc(probePath, refuseProbe)
	l := &Loopback{url: "https://" + listener.Addr().String(), ca: ca[pki.BundleKey], server: &http.Server{
		Handler: mux, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}, ReadHeaderTimeout: time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // the API server drops spare connections in the handshake
	}}
	go func() { _ = l.server.ServeTLS(listener, "", "") }() // it ends with Close
	return l, nil
}

// Close stops serving.
func (l *Loopback) Close() { _ = l.server.Close() }

// Conversion returns the settings that send a CRD's conversions here.
func (l *Loopback) Conversion() *apiextensionsv1.CustomResourceConversion {
	return Conversion(apiextensionsv1.WebhookClientConfig{URL: new(l.url + ConversionPath), CABundle: l.ca})
}

// Register writes configurations of the name that send the hooks here, and returns once they are in force.
// No hook blocks when the server is down, since a process that is killed cannot remove them.
// The caller must call remove, also after an error.
func (l *Loopback) Register(ctx context.Context, c client.Client, name string, hooks []Hook, patience time.Duration) (remove func(context.Context) error, _ error) {
	token := strings.ToLower(rand.Text())
	probes := []Hook{probe("mutating-"+token, true), probe("validating-"+token, false)}
	all := slices.Concat(probes, hooks)
	for i := range all {
		all[i].BlocksWhenDown = false
	}
	var written []client.Object
	remove = func(ctx context.Context) error {
		var errs []error
		for _, obj := range written {
			// Another process may have taken the name since.
			if err := c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}); !apierrors.IsConflict(err) {
				errs = append(errs, client.IgnoreNotFound(err))
			}
		}
		return errors.Join(errs...)
	}
	for _, obj := range Configurations(metav1.ObjectMeta{Name: name}, all, func(path string) admissionregistrationv1.WebhookClientConfig {
		return admissionregistrationv1.WebhookClientConfig{URL: new(l.url + path), CABundle: l.ca}
	}) {
		if err := errors.Join(client.IgnoreNotFound(c.Delete(ctx, obj)), c.Create(ctx, obj)); err != nil {
			return remove, err
		}
		written = append(written, obj)
	}
	for _, p := range probes {
		if err := awaitProbe(ctx, c, p.ObjectSelector.MatchLabels, patience); err != nil {
			return remove, err
		}
	}
	return remove, nil
}

// probe returns a hook that refuses a ConfigMap with a label of its own. That shows its configuration to be in force.
func probe(value string, mutating bool) Hook {
	return Hook{
		Name: "probe.formation-sdk.io", Path: probePath, Mutating: mutating,
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{probeLabel: value}},
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
		}},
	}
}

func refuseProbe(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is no AdmissionReview", http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Code: http.StatusGone, Reason: metav1.StatusReasonGone}}
	_ = json.NewEncoder(w).Encode(review) // the probe is sent again
}

func awaitProbe(ctx context.Context, c client.Client, labels map[string]string, patience time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		err := c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "probe-", Labels: labels}}, client.DryRunAll)
		if apierrors.IsGone(err) {
			return true, nil
		}
		return false, err
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("%w within %s", ErrUnreachable, patience)
	}
	return err
}

// Convert sends the conversions of an installed CRD here, unless a deployed operator or another process serves them.
// Nothing undoes that: without a server, a request fails where it would otherwise lose fields.
func (l *Loopback) Convert(ctx context.Context, c client.Client, name string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return client.IgnoreNotFound(err)
	}
	if convert.UsesWebhook(&crd) {
		server := crd.Spec.Conversion.Webhook.ClientConfig
		if isDeployed := server.Service != nil && len(server.CABundle) > 0; isDeployed || answers(ctx, server.URL, server.CABundle) {
			return nil
		}
	}
	// The settings are applied in kubectl's name. The next kubectl apply --server-side of the
	// CRD then replaces them, where it would otherwise add a Service to the URL, and be refused.
	wanted := &apiextensionsv1.CustomResourceDefinition{Spec: *crd.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{Name: name, Labels: crd.Labels, Annotations: crd.Annotations}}
	wanted.Spec.Conversion = l.Conversion()
	content, err := manifest.New(wanted, kinds.CRD.WithVersion("v1"))
	if err != nil {
		return err
	}
	err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: content.Plain()}), client.FieldOwner("kubectl"), client.ForceOwnership)
	if apierrors.IsInvalid(err) { // the Service is someone else's field
		return fmt.Errorf("install it with kubectl apply --server-side: %w", err)
	}
	return err
}

// IsServed reports whether a [Loopback] that has registered under the name is still there.
func IsServed(ctx context.Context, c client.Reader, name string) bool {
	var configuration admissionregistrationv1.ValidatingWebhookConfiguration
	if c.Get(ctx, client.ObjectKey{Name: name}, &configuration) != nil || len(configuration.Webhooks) == 0 {
		return false
	}
	server := configuration.Webhooks[0].ClientConfig
	return answers(ctx, server.URL, server.CABundle)
}

// answers reports whether the URL is on loopback, and a server there has a certificate of the CA.
func answers(ctx context.Context, rawURL *string, ca []byte) bool {
	server, err := url.Parse(ptr.Deref(rawURL, ""))
	if err != nil || !net.ParseIP(server.Hostname()).IsLoopback() {
		return false
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: time.Second}, Config: &tls.Config{RootCAs: x509.NewCertPool()}}
	dialer.Config.RootCAs.AppendCertsFromPEM(ca)
	conn, err := dialer.DialContext(ctx, "tcp", server.Host)
	return err == nil && conn.Close() == nil
}
