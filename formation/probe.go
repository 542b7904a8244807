package formation

import (
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/probe"
)

// fillProbe has the pass of a plan report to the test kit.
func (p *pass) fillProbe(r *probe.Result) {
	p.env.Read.OnRead = func(object.ID) { r.Opaque.Store(true) }
	p.req.afterBuild = func(groups []compiledGroup) {
		digest, plain := p.children.Digest(r.Salt)
		members := 0
		for _, group := range groups {
			members += len(group.members)
		}
		if r.Digest = digest; members > plain || p.def.finalize != nil || p.schedules.Any() {
			r.Opaque.Store(true)
		}
	}
}
