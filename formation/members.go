package formation

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/status"
)

// A Member is one pod of a StatefulSet, which need not exist.
type Member struct {
	Name    string
	Ordinal int
}

// A MemberHook is a [Task] about one member. It is called until it reports Ready, and must be idempotent.
type MemberHook func(ctx context.Context, t TaskContext, member Member) (Health, error)

// MemberHooks make a StatefulSet change one member at a time, each change once the other members are
// ready. Members are added first, then restarted, and removed last. The owner's annotations record each
// step before it begins, so no crash and no further edit skips a hook.
//
// The engine sets the update strategy OnDelete, and deletes the pods itself, so the Definition needs
// Pod in Edits, with Delete. The StatefulSet must set its replicas. Any hook may be nil. Under
// whenScaled: Delete, the engine also deletes a removed member's claims itself, and needs the same for those.
type MemberHooks struct {
	// BeforeScaleUp comes before the member's pod exists, and AfterScaleUp once that is ready. With
	// either, a new StatefulSet also gets its members one by one, from ordinal 0.
	BeforeScaleUp, AfterScaleUp MemberHook
	// BeforeScaleDown comes while the member still runs, and AfterScaleDown once its pod is gone. They
	// are also called for a member that is no longer wanted before its scale-up has ended.
	BeforeScaleDown, AfterScaleDown MemberHook
	// BeforeRestart comes before a pod is deleted for a new template, and AfterRestart once its successor is ready.
	// A member that is evicted meanwhile, or has been unready for 30 seconds, gets only AfterRestart.
	BeforeRestart, AfterRestart MemberHook

	// RestartOrder sorts the members that have yet to restart, and is called before each restart. It
	// gets them from the highest ordinal down, which is the default.
	RestartOrder func(ctx context.Context, t TaskContext, members []Member) ([]Member, error)

	// Version names what the pod template runs, for [NextVersion].
	Version string
}

// MemberHooksProvider is a StatefulSet with [MemberHooks], as one from package builders can be. The zero value is none.
type MemberHooksProvider interface {
	MemberHooks() MemberHooks
}

func (h MemberHooks) internal() *child.MemberHooks {
	hooks := &child.MemberHooks{ByName: map[string]child.MemberHook{}, Version: h.Version}
	for name, hook := range map[string]MemberHook{
		"BeforeScaleUp": h.BeforeScaleUp, "AfterScaleUp": h.AfterScaleUp, "BeforeScaleDown": h.BeforeScaleDown,
		"AfterScaleDown": h.AfterScaleDown, "BeforeRestart": h.BeforeRestart, "AfterRestart": h.AfterRestart,
	} {
		if hook != nil {
			hooks.ByName[name] = func(ctx context.Context, c *call.Context, m child.Member) (health.Health, error) {
				verdict, err := hook(ctx, TaskContext{c}, Member(m))
				return health.Health(verdict), err
			}
		}
	}
	if h.RestartOrder != nil {
		hooks.RestartOrder = func(ctx context.Context, c *call.Context, outdated []child.Member) (sorted []child.Member, _ error) {
			members := make([]Member, len(outdated))
			for i, m := range outdated {
				members[i] = Member(m)
			}
			members, err := h.RestartOrder(ctx, TaskContext{c}, members)
			for _, m := range members {
				sorted = append(sorted, child.Member(m))
			}
			return sorted, err
		}
	}
	if len(hooks.ByName) == 0 && h.RestartOrder == nil && h.Version == "" {
		return nil
	}
	return hooks
}

// NextVersion returns the version that a StatefulSet should run now, on its way to the wanted one. Give that
// to [MemberHooks.Version], and the Health to [Formation.Await]. An empty namespace stands for the owner's.
//
// Next returns the version to go to from the last one that every member has run, which is the wanted one if
// nothing lies between. It is asked again once every member has restarted, and its hooks have ended. If it
// returns an error, as for a downgrade, the version stays as it is and the Health stalls the owner.
// A new StatefulSet, or one that has had no Version so far, gets the wanted one.
func NextVersion(view View, statefulSet client.ObjectKey, wanted string, next func(from, to string) (string, error)) (version string, awaited Health) {
	if view.pass == nil || next == nil {
		return wanted, Failed(status.ReasonBuildFailed, "NextVersion needs Build's View and a function")
	}
	env := view.current().env
	statefulSet.Namespace = cmp.Or(statefulSet.Namespace, env.Owner.GetNamespace())
	record := env.Journal.Read().StatefulSets[statefulSet.String()]
	if record.Reached == "" || record.Reached == wanted {
		return wanted, Ready()
	}
	version, err := next(record.Reached, wanted)
	switch subject := "StatefulSet " + statefulSet.String(); {
	case err != nil:
		return record.Version, Failed(status.ReasonCannotUpgrade, "%s cannot go from version %s to %s: %v", subject, record.Reached, wanted, err)
	case version == "" || version == record.Reached:
		return record.Version, Failed(status.ReasonCannotUpgrade, "%s has no next version on the way from %s to %s", subject, record.Reached, wanted)
	case version != wanted:
		return version, Waiting(status.ReasonUpgrading, "%s goes to version %s first, on its way to %s", subject, version, wanted)
	}
	return version, Ready()
}
