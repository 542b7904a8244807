// Package persistentvolume binds claims to volumes, provisions volumes, and reclaims them.
// Each job is two formations, one for claims and one for volumes, made almost wholly of edits.
//
// [Binder] can take over from the built-in binder, and hand back, with no write. The two
// must never run together. A [Provisioner], such as [LocalPath], works beside either.
package persistentvolume

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// Helpers says how to run the short-lived pods that work on a node's files.
type Helpers struct {
	// Namespace must allow hostPath volumes, and whoever may change its pods can
	// destroy volumes. The default is kube-system.
	Namespace string
	// Image needs sh, mkdir, chmod, rm, find and ls. The default is busybox:1.37.
	Image string
}

func (h Helpers) withDefaults() Helpers {
	return Helpers{Namespace: cmp.Or(h.Namespace, "kube-system"), Image: cmp.Or(h.Image, "busybox:1.37")}
}

// Binder binds claims and reclaims volumes.
type Binder struct {
	// Helpers are the pods that scrub a volume whose policy is Recycle.
	Helpers Helpers
	// DisableProvisioning hands no claim to a provisioner.
	DisableProvisioning bool
}

const binderSource = "persistentvolume-controller"

// Claims returns the controller "persistentvolume-claims", which makes all four writes of a binding.
func (b Binder) Claims() formation.Definition[*corev1.PersistentVolumeClaim] {
	return formation.Definition[*corev1.PersistentVolumeClaim]{
		Name:        "persistentvolume-claims",
		EventSource: binderSource,
		Reads:       []client.Object{&storagev1.StorageClass{}, &corev1.Pod{}},
		Edits: []formation.EditKind{
			{Kind: &corev1.PersistentVolume{}, Status: true},
			{Kind: &corev1.PersistentVolumeClaim{}, Status: true},
		},
		Cached: []client.Object{&storagev1.StorageClass{}},
		Indexes: []formation.Index{
			{Kind: &corev1.PersistentVolume{}, Name: reservedIndex, Keys: reservedFor},
			{Kind: &corev1.PersistentVolume{}, Name: freeIndex, Keys: shelfOf, Order: smallerFirst},
			{Kind: &corev1.Pod{}, Name: unscheduledIndex, Keys: claimsOfUnscheduled},
		},
		Build: b.buildClaim,
	}
}

// Volumes returns the controller "persistentvolume", which releases volumes and reclaims them.
func (b Binder) Volumes() formation.Definition[*corev1.PersistentVolume] {
	return formation.Definition[*corev1.PersistentVolume]{
		Name:        "persistentvolume",
		EventSource: binderSource,
		Owns:        []client.Object{&corev1.Pod{}},
		Reads:       []client.Object{&corev1.PersistentVolumeClaim{}, &corev1.Node{}},
		Edits:       []formation.EditKind{{Kind: &corev1.PersistentVolume{}, Status: true}, {Kind: &corev1.Pod{}, Delete: true}},
		Cached:      []client.Object{&corev1.PersistentVolumeClaim{}, &corev1.Node{}},
		Build:       b.buildVolume,

		BuildWhileDeleting: true, // its protection is lifted only once its phase is not Bound
	}
}

// find returns the object, or nil if there is none.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, from client.Reader, namespace, name string) (P, error) {
	obj := P(new(T))
	if err := from.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, obj); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return obj, nil
}

func warn(f *formation.Formation, reason, message string) *formation.Formation {
	return f.Event(corev1.EventTypeWarning, reason, message)
}

func note(f *formation.Formation, reason, message string) *formation.Formation {
	return f.Event(corev1.EventTypeNormal, reason, message)
}

func annotated(obj client.Object, key string) bool {
	_, ok := obj.GetAnnotations()[key]
	return ok
}
