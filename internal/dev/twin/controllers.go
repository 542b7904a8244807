package twin

import (
	"strings"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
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
	Must(w.T, w.Ours.Cluster.RestartControllers(w.Context(), builtIn))
	defer func() {
		w.Stop()
		Must(w.T, w.Ours.Cluster.RestartControllers(w.Context()))
	}()
	do()
}

// Requests returns those of our controllers that keep selects, such as "create pods web-0",
// tap by tap. It leaves out events, discovery and watches, and our namespace's name.
func (w *World) Requests(keep func(formationtest.Request) bool) (lines []string) {
	for _, tap := range w.Taps {
		for _, r := range tap.Requests() {
			if r.Resource != "events" && r.Resource != "" && r.Verb != "watch" && keep(r) {
				lines = append(lines, strings.Replace(r.String(), w.Ours.Namespace+"/", "", 1))
			}
		}
	}
	return lines
}

// ResetTaps forgets the requests so far.
func (w *World) ResetTaps() {
	for _, tap := range w.Taps {
		tap.Reset()
	}
}
