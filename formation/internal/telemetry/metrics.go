// Package telemetry has a controller's Prometheus metrics.
package telemetry

import (
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/formation-sdk/formation/status"
)

// Metrics are one controller's.
type Metrics struct {
	writes, failures *prometheus.CounterVec
	owners, states   *prometheus.GaugeVec
	passes           prometheus.Histogram
}

// NewMetrics returns metrics that nobody sees until they are registered.
func NewMetrics(controller string) *Metrics {
	labels := prometheus.Labels{"controller": controller}
	return &Metrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "formation_writes_total", Help: "Writes to children that succeeded.", ConstLabels: labels,
		}, []string{"kind", "action"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "formation_write_failures_total", Help: "Writes to children that failed.", ConstLabels: labels,
		}, []string{"kind", "action", "reason"}),
		owners: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "formation_owners", Help: "Owners by state: Ready, Waiting or Failed.", ConstLabels: labels,
		}, []string{"state"}),
		states: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "formation_owner_state", Help: "1 for each owner, with its state and the reason of its conditions.", ConstLabels: labels,
		}, []string{"namespace", "name", "state", "reason"}),
		passes: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "formation_pass_duration_seconds", Help: "How long a pass over one owner takes.", ConstLabels: labels,
			Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
		}),
	}
}

// Register adds the metrics to a registry, or takes over those of an earlier engine of the same name.
func (m *Metrics) Register(r prometheus.Registerer) error {
	err := errors.Join(register(r, &m.writes), register(r, &m.failures), register(r, &m.owners), register(r, &m.states), register(r, &m.passes))
	for _, state := range [...]status.ResourceState{status.Ready, status.Waiting, status.Failed} {
		m.owners.WithLabelValues(string(state)) // an alert needs the zero
	}
	return err
}

func register[C prometheus.Collector](r prometheus.Registerer, collector *C) error {
	err := r.Register(*collector)
	var known prometheus.AlreadyRegisteredError
	if errors.As(err, &known) {
		if existing, ok := known.ExistingCollector.(C); ok {
			*collector = existing
			return nil
		}
	}
	return err
}

// CountWrite counts a write that has succeeded.
func (m *Metrics) CountWrite(kind schema.GroupKind, action string) {
	m.writes.WithLabelValues(kind.String(), action).Inc()
}

// CountFailure counts a write that has failed.
func (m *Metrics) CountFailure(kind schema.GroupKind, action, reason string) {
	m.failures.WithLabelValues(kind.String(), action, reason).Inc()
}

// TimePass records how long a pass has taken.
func (m *Metrics) TimePass(began time.Time) { m.passes.Observe(time.Since(began).Seconds()) }

// OwnerState is the state under which one owner is counted. It is safe for concurrent use.
type OwnerState struct {
	mu     sync.Mutex
	state  status.ResourceState
	reason string
}

// Get returns the state, which is empty before the first pass has ended.
func (s *OwnerState) Get() status.ResourceState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Move counts an owner under another state, or with "" no longer.
func (m *Metrics) Move(s *OwnerState, owner types.NamespacedName, to status.ResourceState, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == to && s.reason == reason {
		return
	}
	if to != "" { // before the old series goes, so that no scrape misses the owner
		m.owners.WithLabelValues(string(to)).Inc()
		m.states.WithLabelValues(owner.Namespace, owner.Name, string(to), reason).Set(1)
	}
	if s.state != "" {
		m.owners.WithLabelValues(string(s.state)).Dec()
		m.states.DeleteLabelValues(owner.Namespace, owner.Name, string(s.state), s.reason)
	}
	s.state, s.reason = to, reason
}
