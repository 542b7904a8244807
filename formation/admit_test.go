package formation_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func defaultPort(w *testapi.Widget) {
	if w.Spec.Port == (intstr.IntOrString{}) {
		w.Spec.Port = intstr.FromInt32(80)
	}
}

// portOnlyRises has a rule about the owner alone, one about its change, and a warning.
func portOnlyRises(old, w *testapi.Widget) (warnings []string, errs field.ErrorList) {
	path, port := field.NewPath("spec", "port"), w.Spec.Port.IntVal
	if port == 13 {
		errs = append(errs, field.Invalid(path, port, "it is unlucky"))
	}
	if old != nil && port < old.Spec.Port.IntVal {
		errs = append(errs, field.Invalid(path, port, fmt.Sprintf("it was %d, and may only rise", old.Spec.Port.IntVal)))
	}
	if port == 666 {
		warnings = append(warnings, "spec.port is ominous")
	}
	return warnings, errs
}

// buildPort passes the owner's annotations on, as some operators do.
func buildPort(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
	child := configMap("port", "port", w.Spec.Port.String())
	for key := range w.Annotations {
		if strings.HasPrefix(key, "formation/accepted") {
			child.Data["leak"] = key
		}
	}
	return formation.New(res(child)), nil
}

func (r *rig) setPort(port any) error {
	return r.Patch(r.Context(), r.widget(), mergePatch(`{"spec":{"port":%#v}}`, port))
}

func (r *rig) awaitPort(port string) {
	r.Helper()
	r.awaitReady()
	equal(r, "the child", get(r, configMap("port")).Data, map[string]string{"port": port})
}

func TestEveryFunctionSeesDefaultsThatAPassDoesNotStore(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Default = defaultPort
	r.definition.Status = func(_ context.Context, w *testapi.Widget, view formation.View, _ formation.Report) error {
		seenByTask, _ := view.TaskResult("look", "")
		w.Status.Note = w.Spec.Port.String() + " " + seenByTask
		return nil
	}
	r.wantBuild(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		f, err := buildPort(ctx, w, view)
		return f.Group("look", formation.Task("look", "", func(_ context.Context, t formation.TaskContext) (formation.Health, error) {
			t.SetResult(t.Owner().(*testapi.Widget).Spec.Port.String())
			return formation.Ready(), nil
		})), err
	})
	r.awaitPort("80")
	equal(r, "what Status and a task have seen", r.owner().Status.Note, "80 80")
	equal(r, "the stored spec", r.owner().Spec, testapi.WidgetSpec{})
	r.assertQuiet()
}

func TestAPassComparesWithTheSpecThatItLastActedOn(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Default, r.definition.Validate = defaultPort, portOnlyRises
	r.wantBuild(buildPort)
	r.awaitPort("80")
	r.assertQuiet()

	r.must(r.setPort(70))
	r.awaitStalled(status.ReasonInvalidSpec, "spec.port: Invalid value: 70: it was 80, and may only rise")
	r.stop()
	r.must(r.setPort(75)) // a rise from the stored spec, which was never accepted
	r.start()
	r.awaitStalled(status.ReasonInvalidSpec, "75: it was 80")
	r.assertChildWrites()

	r.must(r.setPort(666))
	r.awaitPort("666")
	r.awaitEvent("Warning SpecWarning", "spec.port is ominous")

	replaced := r.owner()
	replaced.Annotations, replaced.Spec.Port = nil, intstr.FromInt32(90)
	r.must(r.Update(r.Context(), replaced))
	r.awaitStalled(status.ReasonInvalidSpec, "90: it was 666")
	r.start()
	r.passes(1)
	r.awaitStalled(status.ReasonInvalidSpec, "90: it was 666")
	r.must(r.setPort(666))
	r.awaitPort("666")

	// A restore keeps the record, and a copy under another name does not take it over.
	backup := r.owner()
	r.delete(backup)
	r.awaitGone(backup, configMap("port"))
	backup.UID, backup.ResourceVersion, backup.Spec.Port = "", "", intstr.FromInt32(90)
	r.create(backup)
	r.awaitStalled(status.ReasonInvalidSpec, "90: it was 666")
	backup.Name = "copy"
	r.create(backup)
	await(r, configMap("port"), map[string]string{"port": "90"}, dataOf)
}

// A field that a new CRD defaults is in the stored owner, and was not when its spec was accepted.
func TestAnOwnerAtRestIsComparedWithItself(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Validate = portOnlyRises
	r.wantBuild(buildPort)
	r.awaitPort("0")
	r.stop()
	key := "formation/accepted." + r.definition.Name
	r.tamper(r.widget(), `{"metadata":{"annotations":{%q:%q}}}`, key, strings.Replace(r.owner().Annotations[key], `"content":{`, `"content":{"spec":{"port":80}`, 1))
	r.start()
	r.passes(1)
	r.awaitReady()
}

type portHook struct {
	formation.Resource
	seen chan string
}

func (h portHook) Reconcile(_ context.Context, _ client.Client, owner metav1.Object) (bool, error) {
	select {
	case h.seen <- owner.(*testapi.Widget).Spec.Port.String():
	default:
	}
	return false, nil
}

func TestAReconcileHookSeesDefaults(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Default = defaultPort
	hook := portHook{res(configMap("hooked")), make(chan string, 1)}
	r.want(hook)
	equal(r, "the port", receive(r, hook.seen), "80")
}

func TestALargeSpecIsRememberedToo(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Validate = func(old, w *testapi.Widget) ([]string, field.ErrorList) {
		if old != nil && len(w.Spec.Port.StrVal) < len(old.Spec.Port.StrVal) {
			return nil, field.ErrorList{field.Forbidden(field.NewPath("spec", "port"), fmt.Sprint("it had ", len(old.Spec.Port.StrVal)))}
		}
		return nil, nil
	}
	r.want()
	r.must(r.setPort(strings.Repeat("port", 100_000)))
	r.awaitReady()
	r.start()
	r.must(r.setPort("short"))
	r.awaitStalled(status.ReasonInvalidSpec, "it had 400000")

	var noise strings.Builder // fits no annotation, and must not stall the owner for that
	for noise.Len() <= 400_000 {
		noise.WriteString(rand.Text())
	}
	r.must(r.setPort(noise.String()))
	r.awaitReady()
	r.tamper(r.widget(), `{"metadata":{"annotations":{"others":%q}},"spec":{"port":%q}}`, strings.Repeat("x", 250_000), noise.String()[:30_000]+strings.Repeat("x", 400_000))
	r.awaitReady()
}

func TestAFailingDefaultOrValidateStallsItsOwnerAndHoldsUpNoDeletion(t *testing.T) {
	for name, spoil := range map[string]func(*formation.Definition[*testapi.Widget]){
		"Default": func(d *formation.Definition[*testapi.Widget]) {
			d.Default = func(*testapi.Widget) { panic("oops") }
		},
		"Validate": func(d *formation.Definition[*testapi.Widget]) {
			d.Validate = func(_, _ *testapi.Widget) ([]string, field.ErrorList) { panic("oops") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &corev1.ConfigMap{})
			r.definition.OrderedTeardown = true
			r.want(res(configMap("kept")))
			r.awaitReady()
			spoil(&r.definition)
			r.start()
			r.awaitStalled(status.ReasonHookFailed, name+": panic: oops")
			r.assertChildWrites()
			r.delete(r.widget())
			r.awaitGone(r.widget(), configMap("kept"))
		})
	}
}

func TestAdmissionIsOnlyForCustomResources(t *testing.T) {
	_, _, err := formation.Definition[*corev1.Secret]{Name: "secrets", Webhook: true}.Kinds(newScheme(t))
	expect.Equal(t, "the error", fmt.Sprint(err), `definition "secrets": Default, Validate and Webhook are only for custom resources`)
}
