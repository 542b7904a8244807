package diagnose

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/clock"

	"github.com/formation-sdk/formation/status"
)

const (
	maxItems       = 500
	requestTimeout = 5 * time.Second
	looksPerSecond = 5
	// forbiddenPause is how long a list that RBAC has refused is not sent again.
	forbiddenPause = 10 * time.Minute
)

// A List reads from the API server, in one namespace.
type List[L any] func(ctx context.Context, namespace string, opts metav1.ListOptions) (*L, error)

// A Source makes the lists for all the owners of one controller. It is safe for concurrent use.
type Source struct {
	pods   guarded[corev1.PodList]
	events guarded[eventsv1.EventList]
	turns  *rate.Limiter

	deletePod func(context.Context, *corev1.Pod) error
}

// NewSource returns a Source that sends its requests through the three functions.
func NewSource(pods List[corev1.PodList], events List[eventsv1.EventList], deletePod func(context.Context, *corev1.Pod) error, clock clock.PassiveClock, log logr.Logger) *Source {
	return &Source{
		pods:   guarded[corev1.PodList]{resource: "pods", send: pods, clock: clock, log: log},
		events: guarded[eventsv1.EventList]{resource: "events", send: events, clock: clock, log: log},
		turns:  rate.NewLimiter(looksPerSecond, looksPerSecond),

		deletePod: deletePod,
	}
}

// bookTurn returns when a look may be made. A cluster that is full holds up every workload at once.
func (s *Source) bookTurn(now time.Time) time.Time {
	return now.Add(s.turns.ReserveN(now, 1).DelayFrom(now))
}

// listPods returns a bounded part of the pods that the workload selects, or nil if it may not list them.
func (s *Source) listPods(ctx context.Context, w workload) (*corev1.PodList, error) {
	selector, err := metav1.LabelSelectorAsSelector(w.selector)
	if err != nil {
		return nil, err
	}
	opts := metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: "status.phase!=" + string(corev1.PodSucceeded)}
	list, err := s.pods.list(ctx, w.GetNamespace(), opts)
	if list == nil || list.Continue == "" {
		return list, err
	}
	// Most problems keep a pod pending, and those the API server can pick out of thousands.
	opts.FieldSelector = "status.phase=" + string(corev1.PodPending)
	pending, err := s.pods.list(ctx, w.GetNamespace(), opts)
	if pending != nil {
		list.Items = append(list.Items, pending.Items...)
	}
	return list, err
}

// listRefusals returns the workload's FailedCreate events.
func (s *Source) listRefusals(ctx context.Context, w workload) ([]eventsv1.Event, error) {
	selector := fields.Set{"regarding.uid": string(w.GetUID()), "reason": status.ReasonFailedCreate}
	list, err := s.events.list(ctx, w.GetNamespace(), metav1.ListOptions{FieldSelector: selector.String()})
	if list == nil {
		return nil, err
	}
	return list.Items, nil
}

// guarded is a list that the operator may lack the permission for, as under the manifests of an earlier release.
type guarded[L any] struct {
	resource string
	send     List[L]
	clock    clock.PassiveClock
	log      logr.Logger

	mu             sync.Mutex
	forbiddenUntil time.Time
}

func (g *guarded[L]) isForbidden() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.clock.Now().Before(g.forbiddenUntil)
}

// list returns nil and no error while the list is forbidden.
func (g *guarded[L]) list(ctx context.Context, namespace string, opts metav1.ListOptions) (*L, error) {
	if g.isForbidden() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	opts.Limit = maxItems
	switch list, err := g.send(ctx, namespace, opts); {
	case err == nil:
		return list, nil
	case !apierrors.IsForbidden(err):
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.forbiddenUntil.IsZero() {
		g.log.Info("Status cannot say why a workload waits, as the operator may not list "+g.resource+": apply the output of its manifests command again", "namespace", namespace)
	}
	g.forbiddenUntil = g.clock.Now().Add(forbiddenPause)
	return nil, nil
}
