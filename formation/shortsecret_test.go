package formation_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

//go:noinline
func refusePIN(pin int) { panic(fmt.Sprint("refused ", pin)) }

func TestShortSecretIsBlankedInStatusEventsTheLogAndPlans(t *testing.T) {
	t.Parallel()
	const pin = "73914"
	for name, quote := range map[string]func(pin string, f *formation.Formation) error{
		"an error": func(pin string, _ *formation.Formation) error { return fmt.Errorf("refused %s", pin) },
		"a panic": func(pin string, _ *formation.Formation) error {
			number, err := strconv.Atoi(pin)
			if err == nil {
				refusePIN(number)
			}
			return err
		},
		"a verdict and an event": func(pin string, f *formation.Formation) error { //nolint:unparam // the table sets its signature
			f.Await(formation.Failed("BuildFailed", "refused %s", pin)).Event(corev1.EventTypeWarning, "Refused", "refused "+pin)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &corev1.Secret{})
			r.create(secret("login", "pin", pin))
			r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
				var s corev1.Secret
				if err := view.Live().Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "login"}, &s); err != nil {
					return nil, err
				}
				value, f := string(s.Data["pin"]), formation.New()
				clear(s.Data)
				return f, quote(value, f)
			})
			r.awaitStalled("BuildFailed", "refused [redacted]")
			r.awaitEvent("Warning BuildFailed", "refused [redacted]")
			plan, err := r.definition.Plan(t.Context(), r.owner(), formation.PlanOptions{Reader: r, Scheme: r.Scheme(), Mapper: r.RESTMapper()})
			for what, text := range map[string]string{"log": r.logged(), "plan": fmt.Sprint(plan, err)} {
				if !strings.Contains(text, "refused [redacted]") || strings.Contains(text, "refused "+pin) || strings.Contains(text, "(0x120ba") {
					t.Errorf("the %s is %s", what, text)
				}
			}
		})
	}
}
