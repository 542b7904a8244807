package member

import (
	"testing"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

func TestFailureNamesWhatWaitsToBePrunedItsOwnKindFirst(t *testing.T) {
	gated := health.Waiting(status.ReasonGated, "gated")
	all := results(health.Failed("Broken", "broken"), gated, gated, gated, gated, gated)
	for i := 2; i < len(all); i++ {
		all[i].Action = Delete
	}
	all[0].ID.Kind, all[5].ID.Kind = kinds.Service, kinds.Service
	expect.Equal(t, "message", Summarize(all).Message,
		"Service shop/a: broken; no longer wanted, and kept until the rest is ready: Service shop/f, Pod shop/c, Pod shop/d, and 1 more")
}
