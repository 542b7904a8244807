package formation

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/formation-sdk/formation/status"
)

// metrics are one controller's, in the registry that the manager serves.
type metrics struct {
	writes, failures *prometheus.CounterVec
	owners           *prometheus.GaugeVec
	passes           prometheus.Histogram
}

func newMetrics(controller string) (*metrics, error) {
	labels := prometheus.Labels{"controller": controller}
	m := &metrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "formation_writes_total", Help: "Writes to children that succeeded.", ConstLabels: labels,
		}, []string{"kind", "action"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "formation_write_failures_total", Help: "Writes to children that failed.", ConstLabels: labels,
		}, []string{"kind", "action", "reason"}),
		owners: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "formation_owners", Help: "Owners by state: Ready, Waiting or Failed.", ConstLabels: labels,
		}, []string{"state"}),
		passes: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "formation_pass_duration_seconds", Help: "How long a pass over one owner takes.", ConstLabels: labels,
			Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
		}),
	}
	err := errors.Join(register(&m.writes), register(&m.failures), register(&m.owners), register(&m.passes))
	for _, state := range [...]status.ResourceState{status.Ready, status.Waiting, status.Failed} {
		m.owners.WithLabelValues(string(state)) // an alert needs the zero
	}
	return m, err
}

// register takes over the collector of an earlier engine of the same name in this process.
func register[C prometheus.Collector](collector *C) error {
	err := crmetrics.Registry.Register(*collector)
	var known prometheus.AlreadyRegisteredError
	if errors.As(err, &known) {
		if existing, ok := known.ExistingCollector.(C); ok {
			*collector = existing
			return nil
		}
	}
	return err
}

func (m *metrics) countWrite(kind schema.GroupKind, action Action) {
	m.writes.WithLabelValues(kind.String(), string(action)).Inc()
}

func (m *metrics) countFailure(kind schema.GroupKind, action Action, reason string) {
	m.failures.WithLabelValues(kind.String(), string(action), reason).Inc()
}

func (m *metrics) moveOwner(from, to status.ResourceState) {
	if from != "" {
		m.owners.WithLabelValues(string(from)).Dec()
	}
	if to != "" {
		m.owners.WithLabelValues(string(to)).Inc()
	}
}

func (m *metrics) timePass(began time.Time) {
	m.passes.Observe(time.Since(began).Seconds())
}
