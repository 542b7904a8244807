// Package probe lets the test kit ask a plan for what no user may see.
package probe

import (
	"context"
	"sync/atomic"
)

// A Result is filled in by a plan whose Build has no mistake.
type Result struct {
	// Salt is given by the caller, and goes into the Digest.
	Salt string
	// Digest covers the wanted children and their policies, the values of Secrets included.
	Digest string
	// Opaque is set if the spec may have effects that the plan does not show: the
	// Definition has code that a plan does not call, or Build has read the cluster.
	Opaque atomic.Bool
}

type key struct{}

// Into returns a context for one plan.
func Into(ctx context.Context, r *Result) context.Context { return context.WithValue(ctx, key{}, r) }

// From returns nil unless the context is from [Into].
func From(ctx context.Context) *Result {
	r, _ := ctx.Value(key{}).(*Result)
	return r
}
