package history

import (
	"fmt"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

type step func(*history)

// stepsNamed returns the steps of the named sorts, each as often as it should be drawn.
func stepsNamed(names []string) (steps []step, err error) {
	sorts := map[string]struct {
		step   step
		weight int
	}{
		"change":  {(*history).changeFormation, 7},
		"edit":    {(*history).editByHand, 7},
		"undo":    {(*history).undoRollout, 2},
		"add":     {(*history).addHarmlessly, 4},
		"grow":    {(*history).growClaim, 1},
		"fail":    {(*history).failWrites, 2},
		"crash":   {(*history).crashOperator, 3},
		"restore": {(*history).restore, 1},
	}
	for _, name := range names {
		sort, known := sorts[name]
		if !known {
			return nil, fmt.Errorf("-history.steps: there is no step %q", name)
		}
		for range sort.weight {
			steps = append(steps, sort.step)
		}
	}
	return steps, nil
}

// play installs a formation, and takes random steps.
func (h *history) play(steps []step) {
	h.build()
	h.tell("install the scene %q with %s", h.scene.name, h.choices)
	expect.NoError(h, h.Create(h.Context(), harness.At(h.Site, newOwner(h.revision))))
	h.operator.start()
	if h.random.IntN(8) > 0 {
		h.tell("settle")
		h.settle()
	}
	for left := 4 + h.random.IntN(9); left > 0; left-- {
		h.isEnding = left == 1
		h.recordRollout()
		oneOf(h.random, steps)(h)
		switch chance := h.random.IntN(2); {
		case chance == 0:
		case h.operator.running:
			h.tell("settle")
			h.settle()
		case h.random.IntN(2) == 0:
			h.tell("start the operator")
			h.operator.start()
		}
	}
}

func (h *history) changeFormation() {
	changes := h.choices.change()
	h.build()
	h.tell("change the formation: %s", changes)
	expect.NoError(h, h.Patch(h.Context(), harness.At(h.Site, newOwner(0)), harness.MergePatch(`{"spec":{"revision":%d}}`, h.revision)))
}

func (h *history) failWrites() {
	fault := &writeFault{pass: h.random.Int32N(3), fail: 1 + h.random.Int32N(2), lands: h.random.IntN(2) == 0}
	if fault.lands {
		h.tell("after %d more writes, lose the replies to %d", fault.pass, fault.fail)
	} else {
		h.tell("after %d more writes, refuse %d", fault.pass, fault.fail)
	}
	h.operator.fault.Store(fault)
}

func (h *history) crashOperator() {
	writes := h.random.IntN(4) - 1
	if writes <= 0 && h.operator.running {
		h.tell("the operator crashes, and stays down")
		h.operator.crash()
		return
	}
	if !h.operator.running || h.operator.willCrash {
		h.operator.start()
	}
	writes = max(writes, 1)
	h.tell("the operator runs, and will crash after %d more writes", writes)
	h.operator.crashAfter(writes)
}
