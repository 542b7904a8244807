// Package planted holds copies of the webapp example's Definition, each with one bug of a kind that real
// operators have. The bugs were written by a model, without sight of the tool that is measured on them.
//
// No bug shows when the sample examples/webapp/shop.yaml is merely installed.
package planted

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

// A Bug is a WebApp controller with one mistake in it.
type Bug struct {
	// Name is lower-case words with dashes. It is also part of the Definition's name.
	Name string
	// Fault says what goes wrong, and for which spec or change.
	Fault string
	// Controller is the Definition with the mistake.
	Controller formation.Controller
}

// A variant says which mistake build makes.
type variant string

const (
	correct            variant = "correct"
	sizeAssumed        variant = "size-assumed"
	unsortedChecksum   variant = "unsorted-checksum"
	tolerationsDropped variant = "tolerations-dropped"
	zeroAsUnset        variant = "zero-as-unset"
	tagAsLabel         variant = "tag-as-label"
	labelsInSelector   variant = "labels-in-selector"
	workerRetained     variant = "worker-retained"
	configMerged       variant = "config-merged"
	passwordRenamed    variant = "password-renamed"
	claimRenamed       variant = "claim-renamed"
	wrongCountAwaited  variant = "wrong-count-awaited"
	rolloutHeld        variant = "rollout-held"
)

// All returns the bugs, always in the same order.
func All() []Bug {
	return []Bug{
		sizeAssumed.bug("Build panics when an entry of spec.database.storage has no size."),
		unsortedChecksum.bug("With two or more keys in spec.config, a checksum on the web pods follows map order, so they roll at random."),
		tolerationsDropped.bug("The tolerations in spec.database.pod never reach the database's pod."),
		zeroAsUnset.bug("A spec.replicas of 0 is taken for unset, so the web pods keep running."),
		tagAsLabel.bug("A spec.image with a digest or a registry's port makes an invalid label, so the app is never installed."),
		labelsInSelector.bug("A change to spec.web.pod.labels changes the web Deployment's immutable selector, and stalls the owner."),
		workerRetained.bug("When spec.worker is turned off, the worker's Deployment stays and keeps running."),
		configMerged.bug("A key that is removed from spec.config stays in the ConfigMap, and so in the pods."),
		passwordRenamed.bug("A change to spec.config generates a new password, while the database's data keeps the old one."),
		claimRenamed.bug("A new size for a created claim in spec.web.storage gives the pods a new, empty claim in place of their data."),
		wrongCountAwaited.bug("The owner never becomes ready when spec.web.replicas overrides spec.replicas with another number."),
		rolloutHeld.bug("After a spec whose web pods cannot become ready, no later spec reaches the web Deployment, so going back does not recover."),
	}
}

// Correct returns the copy with no bug.
func Correct() formation.Controller { return correct.controller() }

func (v variant) bug(fault string) Bug {
	return Bug{Name: string(v), Fault: fault, Controller: v.controller()}
}

func (v variant) controller() formation.Controller {
	return formation.Definition[*v1alpha1.WebApp]{
		Name: "planted-" + string(v),
		Owns: []client.Object{
			&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.PersistentVolumeClaim{},
			&appsv1.StatefulSet{}, &batchv1.Job{}, &appsv1.Deployment{},
		},
		Build: v.build,
	}
}
