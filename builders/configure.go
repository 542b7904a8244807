package builders

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/formation"
)

// A Layer is settings for one or more workloads, to be given to [Configure].
//
// Each workload takes what applies to it: settings for the containers it has, or
// a number of replicas if its kind has one. What applies to none is a mistake.
type Layer struct {
	origin    origin
	path      string
	owner     string
	settings  config.ResourceConfig
	links     []config.LinkVolumeData
	workloads []Workload
}

// An origin is where a layer comes from. A higher one wins.
type origin int

const (
	fromCode origin = iota // an Add or Set method
	fromDefaults
	fromUser
)

// Settings returns a layer of users' settings. The path says where they are in the
// custom resource, such as "spec.web", and starts every message about them.
func Settings(path string, settings config.ResourceConfig, workloads ...Workload) Layer {
	return Layer{origin: fromUser, path: path, settings: *settings.DeepCopy(), workloads: slices.Clone(workloads)}
}

// Links returns a layer that links volumes and sources of environment variables to
// the containers that their visibility matches. The path is as for [Settings].
func Links(path string, links []config.LinkVolumeData, workloads ...Workload) Layer {
	return Layer{origin: fromUser, path: path, links: deepCopies(links), workloads: slices.Clone(workloads)}
}

// Defaults returns a layer of the author's own, below all users' settings and free
// of WithForbidden. It suits what many workloads share, and a claim that users may resize.
func Defaults(settings config.ResourceConfig, workloads ...Workload) Layer {
	defaults := Settings("defaults", settings, workloads...)
	defaults.origin = fromDefaults
	return defaults
}

// Configure puts layers on top of their workloads. A later layer wins, so settings
// for all components go before those for one. The owner is the custom resource's
// name, which a visibility may leave out of a workload's.
//
// It returns the claims that storage of type create asks for. Put them in the
// formation, in the group of their workloads or an earlier one.
//
// Mistakes come out of the workloads' Create. A workload is configured by one call,
// which may come before or after its other methods.
func Configure(owner string, layers ...Layer) []formation.Resource {
	layers = slices.Clone(layers)
	slices.SortStableFunc(layers, func(a, b Layer) int { return cmp.Compare(a.origin, b.origin) })

	var (
		workloads []Workload
		mistakes  []formation.Resource
		layersOf  = map[Workload][]Layer{}
	)
	for _, l := range layers {
		if len(l.workloads) == 0 || slices.ContainsFunc(l.workloads, isNil) {
			mistakes = append(mistakes, mistake(owner, "the layer %q has no workload, or one that is nil", l.path))
			continue
		}
		l.owner = owner
		for i, w := range l.workloads {
			if layersOf[w] == nil {
				workloads = append(workloads, w)
			}
			if slices.Index(l.workloads, w) == i {
				layersOf[w] = append(layersOf[w], l)
			}
		}
	}
	for _, w := range workloads {
		plan := w.plan()
		if plan.layers != nil {
			plan.steps = plus(plan.steps, func(d *draft) {
				d.problems.Addf("it was given to Configure twice: pass all its layers in one call")
			})
		}
		plan.layers = layersOf[w]
	}
	return append(claimsFor(workloads), mistakes...)
}

func isNil(w Workload) bool {
	value := reflect.ValueOf(w)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// mistake carries an error that has no workload to come out of.
func mistake(owner, format string, args ...any) formation.Resource {
	return PersistentVolumeClaim(owner, "1").fail("builders.Configure: "+format, args...)
}

// subject returns what messages call a field of the layer.
func (l Layer) subject(format string, args ...any) string {
	if l.origin == fromCode {
		return l.path
	}
	return l.path + fmt.Sprintf(format, args...)
}

// anywhere reports whether d, or else another of the layer's workloads, passes the test.
func (l Layer) anywhere(d *draft, test func(*draft) bool) bool {
	return test(d) || slices.ContainsFunc(l.workloads, func(w Workload) bool { return w.plan() != d.plan && test(w.outline()) })
}

// choices words what the layer's workloads have, for a message.
func (l Layer) choices(d *draft, of func(*draft) []string) string {
	all := of(d)
	if len(l.workloads) <= 1 {
		return "it has: " + check.List(all)
	}
	for _, w := range l.workloads {
		all = append(all, of(w.outline())...)
	}
	slices.Sort(all)
	return "its workloads have: " + check.List(slices.Compact(all))
}

// allow reports a user's setting that the author has forbidden.
func (d *draft) allow(l Layer, subject string, field config.Field, used bool) {
	if used && l.origin == fromUser && slices.Contains(d.plan.forbidden, field) {
		d.problems.Addf("%s: the operator does not let users set %s here: remove it", subject, field)
	}
}
