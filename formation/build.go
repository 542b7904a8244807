package formation

import (
	"cmp"
	"context"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
)

// build asks the author what is wanted. It returns the groups, or the problem with prefix before it.
func (p *pass) build(ctx context.Context, build buildFunc, prefix string) (groups []compiledGroup, problem health.Health) {
	if problem := p.validate(ctx); problem.IsSet() {
		p.buildErr = problem.Err()
		return nil, problem
	}
	// A Set or an edit decides on what Build reads, so that must show every write of ours.
	if p.def.catalog.Uses(catalog.Member | catalog.Edit) {
		if err := p.env.Unconfirmed.ReadBack(ctx); err != nil {
			return nil, p.env.Explain.Error(err)
		}
	}
	f, reads, err := p.callBuild(ctx, build)
	// A Build that takes any error for "not found" would never see an object of an undeclared kind.
	if err = cmp.Or(err, p.env.Read.Undeclared()); err == nil {
		p.buildReturned = true
		groups, err = fault.Try(func() ([]compiledGroup, error) { return p.compile(ctx, f) })
	}
	if err != nil {
		problem = p.env.Explain.Build(prefix, err)
		p.buildErr = problem.Err()
		return nil, problem
	}
	p.built = *f
	if reads != nil {
		p.keepable = p.keepableBuild(f, groups, reads)
	}
	if p.req.afterBuild != nil {
		p.req.afterBuild(groups)
	}
	return groups, health.Health{}
}

// callBuild skips the call if its result is known. Reads is nil if no later pass could reuse the formation.
func (p *pass) callBuild(ctx context.Context, build buildFunc) (f *Formation, reads *buildReads, err error) {
	if last := p.reuseBuild(ctx); last != nil {
		p.children.Unchanged = last.children
		return last.formation, last.reads, nil
	}
	if p.req.keepsBuild {
		reads = &buildReads{}
	}
	view := View{p, reads}
	f, err = deadline.Call(ctx, p.env.Calls, deadline.Site{Name: "Build"}, func(ctx context.Context) (*Formation, error) {
		return build(ctx, p.def.withDefaults(p.env.Owner.Object), view)
	})
	return f, reads, err
}
