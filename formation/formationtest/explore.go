package formationtest

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// An Exploration tells [Explore] what to try. Controller, Options and Sample are required.
//
// A path is such as "spec.storage.size", with "[]" for the items of a list or a map, as in "spec.users[].name".
// A path that the schema lacks is an error. A value is anything that encodes as the field's JSON.
type Exploration struct {
	Controller formation.Controller
	// Options must have the owner's CRD. They are those of the Cluster.
	Options Options
	// Sample is one owner that becomes Ready, and any objects that it needs, as for [Cluster.CheckContract].
	Sample []client.Object
	// Cluster is what [Shared] returns. If it is nil, or skips, only the checks with no cluster run.
	Cluster func(testing.TB) *Cluster

	// Pin gives fields one value in every spec.
	Pin map[string]any
	// Skip leaves fields, and those inside them, as the sample has them.
	Skip []string
	// Suggest gives fields values of yours, in place of those that Explore would guess.
	Suggest map[string][]any

	// Invariants are given each owner with its children: the wanted ones with no cluster, where a Secret's
	// values are placeholders, and on the cluster the live ones once it is Ready. Objects have their Go types if the scheme knows them.
	// They are called from several goroutines at once.
	Invariants []func(owner client.Object, children []client.Object) error
	// Intended lists findings that are no bugs in this operator, each by a part of its text.
	Intended []string

	// Seed chooses the specs. The default is 1, and the flag -formation.seed wins.
	Seed uint64
	// Duration, if set, goes on with the next seeds until it has passed. The flag -formation.explore wins.
	Duration time.Duration
	// Dir has the saved cases. The default is testdata/_explored/NAME, after the controller.
	Dir string
}

// These are zero outside a test binary.
var (
	seedFlag     uint64
	durationFlag time.Duration
)

func init() {
	if testing.Testing() {
		flag.Uint64Var(&seedFlag, "formation.seed", 0, "the seed of formationtest.Explore")
		flag.DurationVar(&durationFlag, "formation.explore", 0, "how long each formationtest.Explore goes on, with one seed after another")
	}
}

// Explore looks for bugs in a controller. It varies the sample by the CRD's schema, and keeps the specs
// that the CRD and the Definition's Validate accept. With no cluster, over hundreds of specs, it finds:
//
//   - a Build that panics, or is not pure;
//   - a field that changes nothing;
//   - a spec that can never work. An error that names a field, such as "spec.mode: ...", is a proper refusal.
//
// On the local cluster, over changes from one spec to another, with crashes and a lagging cache, it finds:
//
//   - an end state that differs from a first install, and pods that run on with old variables;
//   - a child that leaks, and a claim or a generated value that is lost;
//   - an owner that stalls or never settles, and one that does not recover from a bad spec.
//
// A finding is shrunk to the smallest specs that show it, and fails the test. With -update it is also saved
// as a case, which every later run tries first. A field for which Explore finds no valid value fails the test too.
// Under -v it reports how many of the schema's fields it has changed.
func Explore(t *testing.T, x Exploration) {
	t.Helper()
	e := newExplorer(t, x)
	e.replay(t)
	first, began := cmp.Or(seedFlag, x.Seed, 1), time.Now()
	for seed := first; !t.Failed() && (seed == first || time.Since(began) < cmp.Or(durationFlag, x.Duration)); seed++ {
		r := e.newRound(t, seed)
		passed := t.Run("with no cluster", func(t *testing.T) {
			r.prepare()
			r.checkOffline(t)
		})
		if passed && x.Cluster != nil {
			t.Run("on the cluster", func(t *testing.T) {
				r.prepare() // go test -run may have left out the other
				r.checkOnCluster(t, x.Cluster(t))
			})
		}
		t.Logf("seed %d, after %s: %s", seed, time.Since(began).Round(time.Second/10), r.coverage())
	}
}

// A problem is what is wrong. Shrinking keeps the sort, while the text may change.
type problem struct {
	sort, text string
}

func (p *problem) Error() string { return p.sort + ": " + p.text }

func problemf(sort, format string, args ...any) *problem {
	return &problem{sort, strings.TrimSpace(fmt.Sprintf(format, args...))}
}

// The sorts of problems. Users list parts of them in Exploration.Intended.
const (
	panics       = "Build panics"
	impure       = "Build is not pure"
	ineffective  = "a field changes nothing"
	neverWorks   = "a spec is accepted and can never work"
	violates     = "an invariant does not hold"
	differs      = "the end state differs from a first install"
	leaks        = "a child leaks"
	loses        = "data is lost"
	stalls       = "a change stalls"
	neverSettles = "the owner never settles"
	neverGoes    = "the owner cannot be deleted"
	staysBroken  = "going back does not recover"
)

// unlessIntended returns nil for a problem that the author has listed.
func (e *explorer) unlessIntended(p *problem) *problem {
	if p != nil && slices.ContainsFunc(e.Intended, func(part string) bool { return strings.Contains(p.Error(), part) }) {
		return nil
	}
	return p
}

func seeded(seed, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }
