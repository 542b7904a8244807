package history

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/status"
)

// conclude ends all faults, and judges what the operator makes of the history.
func (h *history) conclude() outcome {
	h.operator.fault.Store(nil)
	if h.operator.willCrash {
		h.settle() // which lets the crash come where it was meant to
	}
	if !h.operator.running || h.operator.willCrash {
		h.operator.start()
	}
	first := h.firstInstall()
	result := h.awaitRight(first)
	if len(result.problems) == 0 {
		noise := h.checkQuiet(len(result.stalls) > 0)
		result = h.awaitRight(first) // a pass that had yet to see the last step may have spoilt it
		result.merge(noise)
	}
	h.operator.crash()
	wipe(h.Site, objectsAt(h.Site, h.scene.kinds)) // or a long run would use up the node ports
	return result
}

// firstInstall returns the children that the last formation has in a fresh namespace.
func (h *history) firstInstall() map[string]*object {
	site := harness.NewSite(h.T, h.Cluster)
	fresh := newOperator(site, h.operator.config, h.scene.kinds)
	fresh.formations.Store(h.revision, h.formation)
	expect.NoError(h, site.Create(h.Context(), harness.At(site, newOwner(h.revision))))
	fresh.start()
	formationtest.Eventually(h, func() error {
		if owner := ownerAt(site); !holds(owner, status.ConditionReady) {
			return fmt.Errorf("the first install is not Ready: %+v", owner.Status.Conditions)
		}
		return nil
	})
	fresh.crash()
	children := objectsAt(site, h.scene.kinds)
	wipe(site, children)
	return byID(children)
}

// awaitRight judges again and again, until the outcome is right or patience has run out. It does
// not poke the owner, since the operator must notice by itself what there is to do.
func (h *history) awaitRight(first map[string]*object) outcome {
	deadline := time.Now().Add(*patience)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		isLast := time.Now().After(deadline)
		h.bindClaims()
		if result := h.judge(first); isLast || len(result.problems) == 0 {
			return result
		}
		<-time.After(pause)
	}
}

// checkQuiet requires that passes send no request, and that a restart sends no write. A
// stalled owner is retried, so there it only requires that no child changes.
func (h *history) checkQuiet(isStalled bool) outcome {
	if isStalled {
		h.runPasses()
		before := h.versions()
		h.operator.start()
		h.runPasses()
		if after := h.versions(); !maps.Equal(before, after) {
			return failed("not quiet", "children change while Stalled", "the versions %v became %v", before, after)
		}
		return outcome{}
	}
	// The operator may still be catching up with the last step, so it gets a few tries.
	var requests []string
	for range 4 {
		h.operator.tap.Reset()
		h.runPasses()
		if requests = h.Requests(h.operator.tap, func(formationtest.Request) bool { return true }); len(requests) == 0 {
			break
		}
	}
	if len(requests) > 0 {
		return failed("not quiet", "requests at rest", "at rest it sends %q", requests)
	}
	h.operator.start()
	h.runPasses()
	if writes := h.Requests(h.operator.tap, formationtest.Request.IsWrite); len(writes) > 0 {
		return failed("not quiet", "writes after a restart", "after a restart it sends %q", writes)
	}
	return outcome{}
}

func (h *history) versions() map[string]string {
	versions := map[string]string{}
	for _, child := range objectsAt(h.Site, h.scene.kinds) {
		versions[idOf(child)] = child.GetResourceVersion()
	}
	return versions
}

// pokeKey is an annotation on the owner that is changed to start a pass.
const pokeKey = "poke"

func (h *history) poke() string {
	h.pokes++
	poke := strconv.Itoa(h.pokes)
	expect.NoError(h, h.Patch(h.Context(), harness.At(h.Site, newOwner(0)), harness.MergePatch(`{"metadata":{"annotations":{%q:%q}}}`, pokeKey, poke)))
	return poke
}

// runPasses returns once a whole pass has run. A pass has ended when the next one is seen.
func (h *history) runPasses() {
	for range 2 {
		poke := h.poke()
		formationtest.Eventually(h, func() error {
			if h.operator.lastPoke.Load() != poke {
				return errors.New("no pass has seen the owner's change")
			}
			return nil
		})
	}
}
