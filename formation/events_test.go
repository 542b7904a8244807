package formation_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// awaitEvent waits for an event on the owner of a type and reason, whose note has the text.
func (r *rig) awaitEvent(typeAndReason, text string) {
	r.Helper()
	r.eventually(func() error {
		var events eventsv1.EventList
		r.must(r.List(r.Context(), &events, client.InNamespace(r.ns)))
		if !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Regarding.Kind == "Widget" && e.Type+" "+e.Reason == typeAndReason && strings.Contains(e.Note, text)
		}) {
			return fmt.Errorf("no %s event with %q among %d", typeAndReason, text, len(events.Items))
		}
		return nil
	})
}

// samples returns the controller's counters and gauges.
func (r *rig) samples() map[string]float64 {
	r.Helper()
	families, err := metrics.Registry.Gather()
	r.must(err)
	samples := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name, ours := family.GetName(), false
			for _, label := range m.GetLabel() {
				if label.GetName() == "controller" {
					ours = label.GetValue() == r.definition.Name
				} else {
					name += " " + label.GetValue()
				}
			}
			if value := m.GetCounter().GetValue() + m.GetGauge().GetValue(); ours && value != 0 && strings.HasPrefix(name, "formation_") {
				samples[name] = value
			}
		}
	}
	return samples
}

func TestEventsAndMetricsShowWhatWasDone(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("a", "k", "1")), res(configMap("b")))
	r.awaitReady()
	r.tamper(configMap("a"), `{"data":{"k":"x"}}`)
	await(r, configMap("a"), map[string]string{"k": "1"}, dataOf)
	r.want(res(configMap("a", "k", "2")))
	r.awaitReady()
	r.passes(1)

	r.awaitEvent("Normal Created", "Created ConfigMap "+r.ns+"/a")
	r.awaitEvent("Normal Created", "Created ConfigMap "+r.ns+"/b")
	r.awaitEvent("Normal Repaired", "Repaired ConfigMap "+r.ns+"/a: data.k")
	r.awaitEvent("Normal Updated", "Updated ConfigMap "+r.ns+"/a")
	r.awaitEvent("Normal Deleted", "Deleted ConfigMap "+r.ns+"/b")
	equal(r, "metrics", r.samples(), map[string]float64{
		"formation_owner_state w " + r.ns + " Ready Ready": 1,
		"formation_owners Ready":                           1,
		"formation_writes_total Create ConfigMap":          2,
		"formation_writes_total Repair ConfigMap":          1,
		"formation_writes_total Update ConfigMap":          1,
		"formation_writes_total Delete ConfigMap":          1,
	})

	r.delete(r.widget())
	r.eventually(func() error {
		if n := r.samples()["formation_owners Ready"]; n != 0 {
			return fmt.Errorf("%v owners are still counted", n)
		}
		return nil
	})
}

func TestFormationsEventIsEmittedOnce(t *testing.T) {
	r := newRig(t)
	sent := func(reason string) (n int) {
		for _, q := range r.tap.Requests() {
			if q.Resource == "events" && strings.Contains(string(q.Body), reason) {
				n++
			}
		}
		return n
	}
	deprecated := func() *formation.Formation {
		return formation.New().Event("Warning", "Deprecated", "spec.old is 100% deprecated")
	}
	r.wantFormation(deprecated())
	r.awaitEvent("Warning Deprecated", "spec.old is 100% deprecated")
	r.passes(3)
	r.wantFormation(deprecated().Event("Normal", "First", "a later event"))
	r.awaitEvent("Normal First", "")
	equal(r, "events sent", sent("Deprecated"), 1)

	r.awaitReady()
	r.start()
	r.passes(2)
	r.wantFormation(deprecated().Event("Normal", "Second", "a later event"))
	r.awaitEvent("Normal Second", "")
	equal(r, "events sent after a restart", sent("Deprecated"), 0)
}

func TestEventsGoOneAtATimeOutlastAnOutageAndCountTheirRepeats(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	var tries, inFlight, overlaps atomic.Int32
	ready := make(chan struct{})
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Resource != "events" {
				return nil
			}
			defer inFlight.Add(-1)
			if inFlight.Add(1) > 1 {
				overlaps.Add(1)
			}
			if tries.Add(1) > 1 {
				return nil
			}
			// The other children's events are due while this one is held.
			select {
			case <-ready:
			case <-r.Context().Done():
			}
			return apierrors.NewServiceUnavailable("not now")
		})
	}
	r.wantFormation(formation.New().Group("all", res(configMap("a")), res(configMap("b")), res(configMap("c"))))
	r.awaitReady()
	close(ready)
	for range 2 {
		r.delete(configMap("a"))
		await(r, configMap("a"), "a", (*corev1.ConfigMap).GetName)
	}
	r.eventually(func() error {
		var events eventsv1.EventList
		r.must(r.List(r.Context(), &events, client.InNamespace(r.ns)))
		var got []string
		for _, e := range events.Items {
			got = append(got, fmt.Sprint(e.Reason, " ", e.Related.Name, " ", cmp.Or(e.Series, &eventsv1.EventSeries{Count: 1}).Count))
		}
		slices.Sort(got)
		return harness.Differ("events", strings.Join(got, ", "), "Created a 3, Created b 1, Created c 1")
	})
	equal(r, "events sent beside another", overlaps.Load(), 0)
}
