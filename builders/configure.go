package builders

import (
	"cmp"
	"errors"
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
// best after its containers are added: those decide which claims it needs.
func Configure(owner string, layers ...Layer) []formation.Resource {
	layers = slices.Clone(layers)
	slices.SortStableFunc(layers, func(a, b Layer) int { return cmp.Compare(a.origin, b.origin) })

	var (
		workloads []Workload
		mistakes  []error
		// A plan is the key, since an author's type around a builder may be unfit for one.
		layersOf = map[*podPlan][]Layer{}
	)
	for _, l := range layers {
		given := len(l.workloads)
		l.owner, l.workloads = owner, slices.DeleteFunc(slices.Clone(l.workloads), isNil)
		if given == 0 || len(l.workloads) < given {
			mistakes = append(mistakes, fmt.Errorf("builders.Configure: the layer %q has no workload, or one that is nil", l.path))
		}
		for i, w := range l.workloads {
			plan := w.plan()
			if layersOf[plan] == nil {
				workloads = append(workloads, w)
			}
			if !slices.ContainsFunc(l.workloads[:i], func(earlier Workload) bool { return earlier.plan() == plan }) {
				layersOf[plan] = append(layersOf[plan], l)
			}
		}
	}
	if len(workloads) == 0 {
		return carriers(owner, mistakes)
	}
	for _, w := range workloads {
		plan := w.plan()
		if plan.layers != nil {
			mistakes = append(mistakes, errors.New("it was given to Configure twice: pass all its layers in one call"))
		}
		// The first workload reports the call's mistakes: a caller who expects no claim drops the result.
		plan.layers, plan.mistakes, mistakes = layersOf[plan], plus(plan.mistakes, mistakes...), nil
	}
	return claimsFor(workloads)
}

func isNil(w Workload) bool {
	value := reflect.ValueOf(w)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// carriers returns resources for the errors that have no workload to come out of.
func carriers(owner string, mistakes []error) (resources []formation.Resource) {
	for _, err := range mistakes {
		resources = append(resources, PersistentVolumeClaim(owner, "1").fail("%w", err))
	}
	return resources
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
		d.problems.Addf("%s: the operator does not let users set %s here: remove it", subject, inWords(field))
	}
}

func inWords(field config.Field) string {
	switch field {
	case config.FieldMetadata:
		return "labels and annotations"
	case config.FieldServiceAccount:
		return "the service account"
	case config.FieldImage:
		return "images"
	case config.FieldEnv:
		return "the environment"
	case config.FieldHostPath:
		return "host paths"
	case config.FieldSecrets:
		return "references to Secrets"
	default:
		return string(field)
	}
}
