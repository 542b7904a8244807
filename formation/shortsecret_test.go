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
	for name, quote := range map[string]func(pin string) (*formation.Formation, error){
		"an error": func(pin string) (*formation.Formation, error) { return nil, fmt.Errorf("refused %s", pin) },
		"a panic": func(pin string) (*formation.Formation, error) {
			number, err := strconv.Atoi(pin)
			refusePIN(number)
			return nil, err
		},
		"a verdict and an event": func(pin string) (*formation.Formation, error) {
			return formation.New().Await(formation.Failed("BuildFailed", "refused %s", pin)).Event(corev1.EventTypeWarning, "Refused", "refused "+pin), nil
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
				value := string(s.Data["pin"])
				clear(s.Data)
				return quote(value)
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
