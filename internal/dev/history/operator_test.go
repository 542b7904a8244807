package history

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/inprocess"
)

// An operator serves the owner of one site. It can crash, and its writes can fail.
type operator struct {
	site    *harness.Site
	config  *rest.Config
	kinds   []schema.GroupVersionKind
	process *inprocess.Operator

	running   bool
	willCrash bool               // or has, at a write
	tap       *formationtest.Tap // of the latest start
	crashed   <-chan struct{}

	formations sync.Map     // by the owner's spec.revision
	lastPoke   atomic.Value // the owner's annotation, as the latest pass saw it
	fault      atomic.Pointer[writeFault]
}

func newOperator(site *harness.Site, config *rest.Config, kinds []schema.GroupVersionKind) *operator {
	return &operator{site: site, config: config, kinds: kinds, process: inprocess.NewOperator(site.T, "the operator in "+site.Namespace, site.Scheme())}
}

func definitionFor(kinds []schema.GroupVersionKind) formation.Definition[*testapi.Widget] {
	definition := formation.Definition[*testapi.Widget]{Name: "history", Grants: []rbacv1.PolicyRule{grantedRule}}
	for _, kind := range kinds {
		typed, _ := scheme.Scheme.New(kind) // nil for the custom resource
		empty, isBuiltIn := typed.(client.Object)
		if !isBuiltIn {
			empty = newObject(kind, "")
		}
		definition.Owns = append(definition.Owns, empty)
	}
	return definition
}

func newObject(kind schema.GroupVersionKind, name string) *object {
	obj := &object{}
	obj.SetGroupVersionKind(kind)
	obj.SetName(name)
	return obj
}

// start starts a new process, after a crash of the one that runs.
func (o *operator) start() {
	o.crash()
	definition := definitionFor(o.kinds)
	definition.Build = func(_ context.Context, owner *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		stored, _ := o.formations.Load(owner.Spec.Revision)
		f, _ := stored.(*formation.Formation)
		return f, nil
	}
	definition.Status = func(_ context.Context, owner *testapi.Widget, _ formation.View, _ formation.Report) error {
		o.lastPoke.Store(owner.Annotations[pokeKey])
		return nil
	}
	config := rest.CopyConfig(o.config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return faultyTransport{o, next} })
	o.tap = formationtest.NewTap(config)
	// The tap does not cancel a write that it counts, so none can land after crash has returned.
	o.crashed = o.tap.CutOffAfter(math.MaxInt)
	o.process.Start(o.tap.Config(), func(mgr manager.Manager) error {
		return definition.SetupWithManager(mgr, formation.Options{Namespace: o.site.Namespace})
	})
	o.running = true
}

func (o *operator) crash() {
	if o.running {
		o.tap.CutOffAfter(0)
		o.process.Stop()
		o.running, o.willCrash = false, false
	}
}

func (o *operator) crashAfter(writes int) { o.crashed, o.willCrash = o.tap.CutOffAfter(writes), true }

func (o *operator) hasCrashed() bool {
	select {
	case <-o.crashed:
		return true
	default:
		return false
	}
}

// A writeFault lets some writes pass, and fails those that follow. It outlasts a restart.
type writeFault struct {
	pass, fail int32
	// lands is set if the server gets the write, and only its reply is lost.
	lands bool
	seen  atomic.Int32
}

func (f *writeFault) hitsNext() bool {
	n := f.seen.Add(1)
	return n > f.pass && n <= f.pass+f.fail
}

type faultyTransport struct {
	operator *operator
	next     http.RoundTripper
}

func (t faultyTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t faultyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	fault := t.operator.fault.Load()
	isWrite := req.Method != http.MethodGet && !strings.Contains(req.URL.Path, "/events")
	if fault == nil || !isWrite || !fault.hitsNext() {
		return t.next.RoundTrip(req)
	}
	if !fault.lands {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{}, Body: http.NoBody, Request: req}, nil
	}
	response, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(io.Discard, response.Body)
	return nil, errors.Join(errors.New("the reply was lost"), err, response.Body.Close())
}
