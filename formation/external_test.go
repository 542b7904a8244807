package formation_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/show"
	"github.com/formation-sdk/formation/status"
)

// A bank is an outside system. It has a plan for each account, and gives a new token with each Apply.
type bank struct {
	*rig
	callLog
	kind formation.External[string]

	state    sync.Mutex
	accounts map[string]string
	token    string
	down     bool
}

func newBank(t *testing.T, interval time.Duration) *bank {
	b := &bank{rig: newRig(t, &corev1.Secret{}, &corev1.ConfigMap{}), accounts: map[string]string{}}
	b.kind = formation.External[string]{
		Name: "Account", Interval: interval,
		Observe: func(_ context.Context, _ formation.TaskContext, id, plan string) (state formation.ExternalState, err error) {
			state = formation.ExternalMissing // which an error must override
			err = b.do(func() {
				if have, found := b.accounts[id]; found {
					state = map[bool]formation.ExternalState{true: formation.ExternalCurrent, false: formation.ExternalDiffers}[have == plan]
				}
			})
			return state, err
		},
		Apply: func(_ context.Context, _ formation.TaskContext, id, plan string) (outputs map[string]string, err error) {
			err = b.do(func() {
				b.add("apply %s %s", id, plan)
				b.accounts[id], b.token = plan, rand.Text()
				outputs = map[string]string{"token": b.token}
			})
			return outputs, err
		},
		Delete: func(_ context.Context, _ formation.TaskContext, id string) error {
			return b.do(func() {
				b.add("delete %s", id)
				delete(b.accounts, id)
			})
		},
	}
	b.definition.Externals = []formation.ExternalKind{b.kind}
	return b
}

func (b *bank) do(change func()) error {
	b.state.Lock()
	defer b.state.Unlock()
	if b.down {
		return errors.New("the bank does not answer")
	}
	change()
	return nil
}

func (b *bank) setDown(down bool) {
	b.state.Lock()
	defer b.state.Unlock()
	b.down = down
}

func (b *bank) holds() (accounts map[string]string, token string) {
	b.state.Lock()
	defer b.state.Unlock()
	return maps.Clone(b.accounts), b.token
}

func (b *bank) awaitAccounts(idsAndPlans ...string) {
	b.Helper()
	b.eventually(func() error {
		accounts, _ := b.holds()
		return harness.Differ("accounts", fmt.Sprint(accounts), fmt.Sprint(pairs(idsAndPlans)))
	})
}

func TestExternalResourceIsCreatedChangedRenamedAndDeleted(t *testing.T) {
	b := newBank(t, 0)
	b.want(b.kind.New("ann", "basic"))
	entry := b.awaitReady().Status.Resources[0]
	equal(b.rig, "its entry in status", []string{entry.Type, entry.Kind, entry.Name}, []string{"account", "Account", "ann"})
	b.assertQuiet()
	b.want(b.kind.New("ann", "gold"))
	b.awaitReady()

	b.stop()
	b.want(b.kind.New("bob", "gold"))
	equal(b.rig, "the plan", show.Summary(b.planned()), "group 1:\n  + create  Account bob (Waiting: Running)\nno longer wanted:\n  - prune   Account ann (held: Gated)\nresult: Waiting: Running\n")
	b.start()
	b.awaitReady()
	b.awaitAccounts("bob", "gold")

	b.delete(b.widget())
	b.awaitGone(b.widget())
	equal(b.rig, "calls", b.take(), []string{"apply ann basic", "apply ann gold", "apply bob gold", "delete ann", "delete bob"})
}

func TestExternalResourceThatDriftsIsRepairedAtTheNextCheck(t *testing.T) {
	b := newBank(t, 50*time.Millisecond)
	b.want(b.kind.New("ann", "basic"))
	b.awaitReady()
	for _, drift := range []func(){func() { delete(b.accounts, "ann") }, func() { b.accounts["ann"] = "free" }} {
		b.must(b.do(drift))
		b.awaitAccounts("ann", "basic")
	}
	b.awaitEvent("Normal Repaired", "Account ann")
}

func TestExternalResourceThatExistedIsLeftAloneUnlessThePolicyAdoptsIt(t *testing.T) {
	b := newBank(t, 0)
	b.accounts["ann"] = "theirs"
	b.want(b.kind.New("ann", "basic"))
	b.awaitStalled(status.ReasonNotOwned, "Account ann", "AdoptIfUnowned")
	b.want()
	b.awaitReady()
	b.want(b.kind.New("ann", "basic"))
	b.awaitStalled(status.ReasonNotOwned)
	b.delete(b.widget())
	b.awaitGone(b.widget())
	equal(b.rig, "calls", b.take(), nil)

	b.want(b.kind.New("ann", "basic").WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned}))
	b.awaitReady()
	b.want()
	b.awaitAccounts()
	equal(b.rig, "calls", b.take(), []string{"apply ann basic", "delete ann"})
}

func TestCopyOfAnOwnerTakesOverNoExternalResource(t *testing.T) {
	b := newBank(t, 0)
	b.want(b.kind.New("ann", "basic"))
	b.awaitReady()
	twin := backUp(b.rig, b.widget())
	twin.Name = "twin"
	b.create(twin)
	b.delete(twin)
	b.awaitGone(twin)
	equal(b.rig, "calls", b.take(), []string{"apply ann basic"})
}

func TestOutageIsReconcilingAndNeverNotFound(t *testing.T) {
	b := newBank(t, 50*time.Millisecond)
	b.accounts["ann"], b.down = "theirs", true
	b.want(b.kind.New("ann", "basic"))
	b.awaitReconciling(status.ReasonRetrying, "the bank does not answer")
	b.setDown(false)
	b.awaitStalled(status.ReasonNotOwned)

	b.want(b.kind.New("bob", "basic"))
	b.awaitReady()
	b.setDown(true)
	b.awaitReconciling(status.ReasonRetrying, "the bank does not answer")
	b.setDown(false)
	b.awaitReady()

	b.setDown(true)
	b.delete(b.widget())
	b.awaitReconciling(status.ReasonRetrying, "Account bob", "the bank does not answer")
	b.setDown(false)
	b.awaitGone(b.widget())
	equal(b.rig, "calls", b.take(), []string{"apply bob basic", "delete bob"})
}

func TestOutputsGoToASecretAndComeBackIfItIsLost(t *testing.T) {
	b := newBank(t, 0)
	inSecret := func() (token string) {
		b.eventually(func() error {
			live, err := read(b.rig, secret("ann"))
			_, token = b.holds()
			return errors.Join(err, harness.Differ("the token", valuesOf(live)["token"], token))
		})
		b.awaitReady()
		return token
	}
	b.want(b.kind.New("ann", "basic").WithOutputs("ann"))
	b.awaitReady()
	first := inSecret()
	b.assertQuiet()
	equal(b.rig, "calls", b.take(), []string{"apply ann basic"})
	b.delete(secret("ann"))
	b.assertNowhere(first, inSecret())
	equal(b.rig, "calls", b.take(), []string{"apply ann basic"})
}

func TestOutputsCanGoToAnotherNamespace(t *testing.T) {
	b := newBank(t, 0)
	b.acrossNamespaces()
	other := b.Cluster.Namespace(t)
	b.want(b.kind.New("ann", "basic").WithOutputs("ann").WithNamespace(other))
	b.awaitReady()
	var live corev1.Secret
	b.must(b.Get(b.Context(), client.ObjectKey{Namespace: other, Name: "ann"}, &live))
	_, token := b.holds()
	equal(b.rig, "the token", valuesOf(&live)["token"], token)
	b.assertQuiet()
}

func TestExternalResourceIsAppliedAgainWhenItsInputChanges(t *testing.T) {
	b := newBank(t, 0)
	b.want(b.kind.New("ann", "basic").WithPolicy(formation.Policy{RollOn: formation.Inputs{Secrets: []string{"login"}}}))
	b.awaitReconciling(status.ReasonInputMissing, "login")
	b.create(secret("login", "password", "one"))
	b.awaitReady()
	_, before := b.holds()
	b.tamper(secret("login"), `{"stringData":{"password":"two"}}`)
	b.eventually(func() error {
		_, token := b.holds()
		return harness.Differ("it was applied again", fmt.Sprint(token != before), "true")
	})
}

func TestExternalResourceFollowsItsRemovalPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		policy             formation.RemovalPolicy
		propagation        metav1.DeletionPropagation
		dropped, ownerGone string
	}{
		"retain":  {formation.Retain, metav1.DeletePropagationBackground, "ann bob", "ann bob"},
		"outlive": {formation.OutliveOwner, metav1.DeletePropagationBackground, "bob", "bob"},
		"orphan":  {"", metav1.DeletePropagationOrphan, "bob", "bob"},
		"default": {"", metav1.DeletePropagationForeground, "bob", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t, 0)
			account := func(id string) formation.Resource {
				return b.kind.New(id, "").WithPolicy(formation.Policy{OnRemoval: c.policy})
			}
			assertLeft := func(ids string) {
				want := map[string]string{}
				for id := range strings.FieldsSeq(ids) {
					want[id] = ""
				}
				accounts, _ := b.holds()
				equal(b.rig, "accounts", accounts, want)
			}
			b.want(account("ann"), account("bob"))
			b.awaitReady()
			b.want(account("bob"))
			b.awaitReady()
			assertLeft(c.dropped)
			b.delete(b.widget(), client.PropagationPolicy(c.propagation))
			b.awaitGone(b.widget())
			assertLeft(c.ownerGone)
		})
	}
}

func TestOutputsThatComeOnlyOnceAreKeptAndTheirLossStallsTheOwner(t *testing.T) {
	b := newBank(t, 0)
	apply := b.kind.Apply
	b.kind.Apply = func(ctx context.Context, t formation.TaskContext, id, plan string) (map[string]string, error) {
		outputs, err := apply(ctx, t, id, plan)
		return map[string]map[string]string{"first": outputs, "misnamed": {"a/b": "c"}}[plan], err
	}
	b.want(b.kind.New("ann", "misnamed").WithOutputs("ann"))
	b.awaitStalled(status.ReasonHookFailed, `the key "a/b"`)
	b.want(b.kind.New("ann", "first").WithOutputs("ann"))
	b.awaitReady()
	_, token := b.holds()
	b.want(b.kind.New("ann", "second").WithOutputs("ann"))
	b.awaitReady()
	equal(b.rig, "the Secret", valuesOf(get(b.rig, secret("ann"))), map[string]string{"token": token})
	b.delete(secret("ann"))
	b.awaitStalled(status.ReasonSecretLost, "restore Secret ann")
}

func TestOfTwoOwnersThatWantOneIDThroughAnOutageOnlyOneGetsIt(t *testing.T) {
	b := newBank(t, 0)
	b.down = true
	b.want(b.kind.New("ann", "basic"))
	twin := b.widget()
	twin.Name = "twin"
	b.create(twin)
	b.awaitReconciling(status.ReasonRetrying)
	b.setDown(false)
	b.eventually(func() error {
		var reasons []string
		for _, w := range harness.List(b.Site, &testapi.WidgetList{}).Items {
			for _, entry := range w.Status.Resources {
				reasons = append(reasons, entry.Reason)
			}
		}
		return harness.Differ("NotOwned", fmt.Sprint(strings.Count(fmt.Sprint(reasons), status.ReasonNotOwned)), "1")
	})
	equal(b.rig, "calls", b.take(), []string{"apply ann basic"})
}
