package persistentvolume

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// A Provisioner turns the claims that a binder hands it into volumes, and deletes their
// storage again. It only says which resources do that. It is handed claims by the built-in
// binder and by [Binder] alike.
type Provisioner struct {
	// Name names its controllers: this one for volumes, and with "-claims" the one for claims.
	Name string
	// Provisioner is what a StorageClass calls it, such as "example.com/disks".
	Provisioner string
	// Owns, Reads and Edits declare the kinds that its functions use, as in a Definition.
	Owns, Reads []client.Object
	Edits       []formation.EditKind

	// Populates says that Provision honours a claim's data source. Otherwise such a claim is refused.
	Populates bool

	// Provision is pure, as a Build is. It is called until the volume exists, even if the
	// claim is deleted or bound elsewhere meanwhile: the volume is then reclaimed as usual.
	Provision func(ctx context.Context, request Request, view formation.View) (Provisioned, error)
	// Delete is pure too. It is called for a volume that a live read has shown to be released,
	// and whose policy is Delete, until its work is done.
	Delete func(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (Work, error)
}

// A Request is a claim that needs a volume.
type Request struct {
	Claim *corev1.PersistentVolumeClaim
	Class *storagev1.StorageClass
	// Node is the one that the scheduler has chosen, or empty if the class binds at once.
	Node string
	// VolumeName is what the volume will be called. No other volume ever has that name.
	VolumeName string
}

// Work is what has to happen before a volume is created, or deleted.
type Work struct {
	// Resources form one group. They are pruned once the work is over, unless they are retained.
	Resources []formation.Resource
	// More says that they are not all of it. The work is done when this is false and they are ready.
	More bool
	// Trouble, if set, becomes a warning event.
	Trouble string
}

// Provisioned is a volume's storage. The rest of the volume comes from the claim and its class.
type Provisioned struct {
	Work
	Source       corev1.PersistentVolumeSource
	NodeAffinity *corev1.VolumeNodeAffinity
	// Capacity counts if it is more than the claim asks for.
	Capacity resource.Quantity
}

// A Refusal is an error that says why a plug-in cannot do something, and that trying again
// will not help. Its resources are pruned. A volume that cannot be deleted becomes Failed.
type Refusal struct {
	Message string
	// OtherNode, from Provision, asks the scheduler to choose again.
	OtherNode bool

	then formation.Resource // is made once a volume's failure has been recorded
}

func (r Refusal) Error() string { return r.Message }

func asRefusal(err error) (Refusal, bool) {
	if pointer, ok := errors.AsType[*Refusal](err); ok {
		return *pointer, true
	}
	return errors.AsType[Refusal](err)
}

// Controllers returns those that provision and delete. An operator runs them all.
func (p Provisioner) Controllers() ([]formation.Controller, error) {
	if p.Provisioner == "" || p.Provision == nil || p.Delete == nil {
		return nil, fmt.Errorf("provisioner %q: it needs a Provisioner, Provision and Delete", p.Name)
	}
	claims, volumes := p.definitions()
	return []formation.Controller{claims, volumes}, nil
}

func (p Provisioner) definitions() (claims, volumes formation.Controller) {
	return formation.Definition[*corev1.PersistentVolumeClaim]{
			Name:        p.Name + "-claims",
			EventSource: p.Provisioner,
			Owns:        append(slices.Clip(p.Owns), &corev1.PersistentVolume{}),
			Reads:       withKind(p.Reads, &storagev1.StorageClass{}),
			Edits:       append(slices.Clip(p.Edits), formation.EditKind{Kind: &corev1.PersistentVolumeClaim{}}),
			Cached:      []client.Object{&storagev1.StorageClass{}},
			Build:       p.buildClaim,

			BuildWhileDeleting: true, // storage that has been begun must get its volume, or nothing would delete it
		}, formation.Definition[*corev1.PersistentVolume]{
			Name:        p.Name,
			EventSource: p.Provisioner,
			Owns:        p.Owns,
			Reads:       withKind(p.Reads, &corev1.PersistentVolumeClaim{}),
			Edits:       append(slices.Clip(p.Edits), formation.EditKind{Kind: &corev1.PersistentVolume{}, Status: true, Delete: true}),
			Build:       p.buildVolume,

			BuildWhileDeleting: true, // deleting the volume first must still free its storage
		}
}

func withKind[T client.Object](kinds []client.Object, kind T) []client.Object {
	if slices.ContainsFunc(kinds, func(other client.Object) bool { _, same := other.(T); return same }) {
		return kinds
	}
	return append(slices.Clip(kinds), kind)
}
