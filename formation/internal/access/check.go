package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

// A Need is one verb on one resource, or on a URL.
type Need struct {
	Verb, Namespace, Name, URL string
	// Resource may end in a slash and a subresource.
	Resource schema.GroupResource
}

func (n Need) String() string {
	text := strings.TrimSpace(n.Verb + " " + n.URL + n.Resource.String() + " " + n.Name)
	if n.Namespace != "" {
		text += " in " + n.Namespace
	}
	return text
}

// isOptional is true of what only spares the operator some polling, improves a message, or unsticks a StatefulSet.
func (n Need) isOptional() bool {
	switch n.Resource.Resource {
	case "customresourcedefinitions", "apiservices":
		return n.Name == "" && (n.Verb == "list" || n.Verb == "watch")
	case "pods", "events": // whoever caches them also needs watch, and whoever makes them needs create
		return n.Verb == "list" || n.Verb == "delete"
	}
	return false
}

// Needs returns what the operator cannot work without, of rules that are granted in a namespace, or with "" in all.
func Needs(namespace string, rules []rbacv1.PolicyRule) (needs []Need) {
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, url := range rule.NonResourceURLs {
				needs = append(needs, Need{Verb: verb, URL: url})
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						needs = append(needs, Need{Verb: verb, Namespace: namespace, Name: name, Resource: schema.GroupResource{Group: group, Resource: resource}})
					}
				}
			}
		}
	}
	return slices.DeleteFunc(needs, Need.isOptional)
}

// A Check asks the API server whether the operator has what it needs: at the start, until it does, and
// after a request was forbidden. So an operator at rest sends no request for it.
type Check struct {
	result  atomic.Pointer[error]
	refused chan struct{}
}

const (
	retryPause = 2 * time.Second
	maxNamed   = 10
)

// NewCheck returns one that fails until it has run.
func NewCheck() *Check {
	c := &Check{refused: make(chan struct{}, 1)}
	c.result.Store(new(errors.New("the permissions have not been checked yet")))
	return c
}

// Ready is a readiness check.
func (c *Check) Ready(*http.Request) error { return *c.result.Load() }

// Wrap is for the transport of the operator's clients.
func (c *Check) Wrap(next http.RoundTripper) http.RoundTripper { return listener{next, c} }

type listener struct {
	next  http.RoundTripper
	check *Check
}

func (l listener) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(req)
	if err == nil && response.StatusCode == http.StatusForbidden {
		select {
		case l.check.refused <- struct{}{}:
		default:
		}
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below.
func (l listener) WrappedRoundTripper() http.RoundTripper { return l.next }

// Run keeps the result current until ctx ends.
func (c *Check) Run(ctx context.Context, reviews authorizationclient.SelfSubjectAccessReviewInterface, needs []Need, log logr.Logger) {
	// A quota or an admission policy may refuse requests without end.
	rechecks := rate.NewLimiter(rate.Every(time.Minute), 3)
	for open := needs; ; {
		missing, err := lacking(ctx, reviews, open)
		switch {
		case apierrors.IsForbidden(err):
			log.Error(err, "The operator's permissions cannot be checked")
			c.report(nil, log)
			return
		case err == nil: // otherwise the API server is away, and the last result stands
			open = missing
			c.report(missing, log)
		}
		retry, refused := time.After(retryPause), c.refused
		if len(open) == 0 {
			retry = nil
		} else {
			refused = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-refused:
			if open = needs; rechecks.Wait(ctx) != nil {
				return
			}
		}
	}
}

func (c *Check) report(missing []Need, log logr.Logger) {
	var names []string
	for _, need := range missing[:min(len(missing), maxNamed)] {
		names = append(names, need.String())
	}
	if more := len(missing) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	var err error
	if len(missing) > 0 {
		err = fmt.Errorf(`the operator may not %s: apply the RBAC that its command "manifests" prints`, strings.Join(names, ", "))
	}
	if before := *c.result.Swap(&err); err != nil && fmt.Sprint(before) != err.Error() {
		log.Error(err, "Not ready")
	}
}

func lacking(ctx context.Context, reviews authorizationclient.SelfSubjectAccessReviewInterface, needs []Need) (missing []Need, _ error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, need := range needs {
		var review authorizationv1.SelfSubjectAccessReview
		if resource, subresource, _ := strings.Cut(need.Resource.Resource, "/"); need.URL == "" {
			review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
				Verb: need.Verb, Namespace: need.Namespace, Name: need.Name, Group: need.Resource.Group, Resource: resource, Subresource: subresource,
			}
		} else {
			review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: need.Verb, Path: need.URL}
		}
		answer, err := reviews.Create(ctx, &review, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !answer.Status.Allowed && !slices.Contains(missing, need) {
			missing = append(missing, need)
		}
	}
	return missing, nil
}
