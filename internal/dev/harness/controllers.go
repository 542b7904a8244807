package harness

import (
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// Start starts controllers at our site, beside any that run. Each has a new tap, and only
// the permissions that it asks for.
func (w *World) Start(controllers ...formation.Controller) {
	w.Helper()
	for _, c := range controllers {
		tap := formationtest.NewTap(w.Ours.Cluster.ConfigFor(w.T, c))
		w.Taps, w.stops = append(w.Taps, tap), append(w.stops, w.Ours.Cluster.Run(w.T, tap.Config(), c, w.Options))
	}
}

// Restart stops our controllers, and starts those in [World.Controllers] afresh.
func (w *World) Restart() {
	w.Helper()
	w.Stop()
	w.Start(w.Controllers...)
}

// Stop stops our controllers, and drops their taps.
func (w *World) Stop() {
	for _, stop := range w.stops {
		stop()
	}
	w.Taps, w.stops = nil, nil
}

// TakeOver runs do with a built-in controller switched off in our cluster. Then it stops our
// controllers and hands back, also if do ends the test, because other tests share the cluster.
func (w *World) TakeOver(builtIn string, do func()) {
	w.Helper()
	expect.NoError(w, w.Ours.Cluster.RestartControllers(w.Context(), builtIn))
	defer func() {
		w.Stop()
		expect.NoError(w, w.Ours.Cluster.RestartControllers(w.Context()))
	}()
	do()
}

// Requests is [Site.Requests] for our controllers, tap by tap. It also leaves out discovery.
func (w *World) Requests(keep func(formationtest.Request) bool) (lines []string) {
	for _, tap := range w.Taps {
		lines = append(lines, w.Ours.Requests(tap, func(r formationtest.Request) bool { return r.Resource != "" && keep(r) })...)
	}
	return lines
}

// ResetTaps forgets the requests so far.
func (w *World) ResetTaps() {
	for _, tap := range w.Taps {
		tap.Reset()
	}
}
