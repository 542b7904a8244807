package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pki"
)

const (
	fieldManager = "formation-webhooks"
	// issuerPrefix comes before the keys of the CA, which shares the certificate's Secret so that one write changes both.
	issuerPrefix = "issuer."

	defaultLifetime, shortestLifetime, longestLifetime = 90 * 24 * time.Hour, time.Minute, 2 * 365 * 24 * time.Hour
	// caLifetimes is how many certificates' lifetimes the CA lasts, which by default is about ten years.
	caLifetimes = 40
)

// A Certificate is that of an operator's webhook server. Every replica keeps it, and no lease is
// needed, as each write is locked to the version that it was worked out from.
type Certificate struct {
	// Service is the operator's. The Secret and the two webhook configurations have its name.
	Service client.ObjectKey
	// Labels are for the Secret.
	Labels map[string]string
	// Mutates and Validates say which of the configurations has any webhook.
	Mutates, Validates bool
	// CRDs names those whose conversion goes to the Service.
	CRDs []string

	serving atomic.Pointer[tls.Certificate]
	leaf    pki.Data // what serving was made from
}

// LocalRules returns the permissions that Keep needs in the Service's namespace. The API server
// checks the name of an object that an apply creates.
func (c *Certificate) LocalRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{{
		APIGroups: []string{corev1.GroupName}, Resources: []string{"secrets"}, ResourceNames: []string{c.Service.Name},
		Verbs: []string{"create", "get", "list", "patch", "watch"},
	}}
}

// ClusterRules returns the other permissions that Keep needs.
func (c *Certificate) ClusterRules() (rules []rbacv1.PolicyRule) {
	for _, s := range c.callers() {
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups: []string{s.resource.Group}, Resources: []string{s.resource.Resource}, ResourceNames: []string{s.key.Name},
			Verbs: []string{"get", "list", "patch", "watch"},
		})
	}
	return rules
}

func (c *Certificate) callers() (callers []subject) {
	configurations, name := admissionregistrationv1.SchemeGroupVersion, client.ObjectKey{Name: c.Service.Name}
	if c.Mutates {
		callers = append(callers, subject{configurations.WithResource("mutatingwebhookconfigurations"), "MutatingWebhookConfiguration", name})
	}
	if c.Validates {
		callers = append(callers, subject{configurations.WithResource("validatingwebhookconfigurations"), "ValidatingWebhookConfiguration", name})
	}
	for _, name := range c.CRDs {
		callers = append(callers, crdSubject(name))
	}
	return callers
}

// Get is for [tls.Config.GetCertificate].
func (c *Certificate) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := c.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errors.New("the webhooks' certificate has not been read yet")
}

// Keep issues and renews the certificate, and has the API server trust it, until ctx ends.
func (c *Certificate) Keep(ctx context.Context, config *rest.Config, api client.Client, log logr.Logger) error {
	callers := c.callers()
	secret := subject{corev1.SchemeGroupVersion.WithResource("secrets"), "Secret", c.Service}
	return loop(ctx, config, log, append([]subject{secret}, callers...), func(ctx context.Context) (time.Duration, error) {
		// The callers are read before the Secret, so that a write to one never takes back a newer bundle.
		found, readErr := readCallers(ctx, api, callers, c.Service)
		leaf, due, err := c.renew(ctx, api, log, found, readErr == nil)
		if err != nil {
			return 0, fmt.Errorf("Secret %s: %w", c.Service, err)
		}
		errs := []error{readErr}
		for _, caller := range found {
			errs = append(errs, caller.trust(ctx, api, leaf[pki.BundleKey]))
		}
		serving, err := tls.X509KeyPair(leaf[pki.CertKey], leaf[pki.PrivateKey])
		if err == nil {
			c.serving.Store(&serving)
			c.leaf = leaf
		}
		return max(time.Until(due), time.Second), errors.Join(append(errs, err)...)
	})
}

// renew brings the Secret up to date. A new CA signs only once all callers are known to trust it.
func (c *Certificate) renew(ctx context.Context, api client.Client, log logr.Logger, callers []caller, allKnown bool) (leaf pki.Data, due time.Time, _ error) {
	var secret corev1.Secret
	if err := api.Get(ctx, c.Service, &secret); client.IgnoreNotFound(err) != nil {
		return nil, due, err
	}
	ca := pki.Data{}
	for key, value := range secret.Data {
		if key, ofIssuer := strings.CutPrefix(key, issuerPrefix); ofIssuer {
			ca[key] = value
		}
	}
	if leaf = secret.Data; len(leaf[pki.CertKey]) == 0 {
		leaf = c.leaf // it stays in use until its successor is trusted
	}
	users := pki.Users{RolledOut: allKnown}
	if leaf != nil {
		users.Secrets = []pki.Data{leaf}
		for _, caller := range callers {
			for _, bundle := range caller.bundles() {
				users.Secrets = append(users.Secrets, pki.Data{pki.CertKey: leaf[pki.CertKey], pki.BundleKey: bundle})
			}
		}
	}

	now, lifetime, host := time.Now(), lifetimeOf(&secret, log), c.Service.Name+"."+c.Service.Namespace+".svc"
	ca, caDue, err := pki.CA(ca, pki.Spec{CommonName: c.Service.Name, Lifetime: caLifetimes * lifetime}, users, now)
	if err != nil {
		return nil, due, err
	}
	if leaf, due, err = pki.Leaf(leaf, ca, pki.Spec{DNSNames: []string{host}, Lifetime: lifetime}, now); err != nil {
		return nil, due, err
	}
	if caDue.Before(due) {
		due = caDue
	}
	data := maps.Clone(leaf)
	for key, value := range ca {
		data[issuerPrefix+key] = value
	}
	next := pki.Data{}
	maps.Copy(next, secret.Data) // others' keys stay
	if maps.Copy(next, data); maps.EqualFunc(next, secret.Data, bytes.Equal) {
		return leaf, due, nil
	}
	// With the version "1" an apply creates a missing object, and conflicts with an existing one.
	wanted := corev1apply.Secret(c.Service.Name, c.Service.Namespace).WithLabels(c.Labels).WithData(data).
		WithType(cmp.Or(secret.Type, corev1.SecretTypeTLS)).WithResourceVersion(cmp.Or(secret.ResourceVersion, "1"))
	if err := api.Apply(ctx, wanted, client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return nil, due, err
	}
	if !bytes.Equal(secret.Data[pki.CertKey], leaf[pki.CertKey]) {
		log.Info("Issued the webhooks' certificate")
	}
	return leaf, due, nil
}

// lifetimeOf is the Secret's to say. Replicas with different flags would renew each other's certificates without end.
func lifetimeOf(secret *corev1.Secret, log logr.Logger) time.Duration {
	text, isSet := secret.Annotations[ownership.LifetimeKey]
	if !isSet {
		return defaultLifetime
	}
	lifetime, err := time.ParseDuration(text)
	if err != nil || lifetime < shortestLifetime || lifetime > longestLifetime {
		log.Error(fmt.Errorf("Secret %s: its annotation %s is %q, and must be a duration from 1m to %.0fh", client.ObjectKeyFromObject(secret), ownership.LifetimeKey, text, longestLifetime.Hours()),
			"Using the default lifetime")
		return defaultLifetime
	}
	return lifetime
}
