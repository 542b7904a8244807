package persistentvolume

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storage "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// scrubScript empties a directory, and fails unless it is there and ends up empty. Find
// follows no link, and has no limit on the number of files.
const scrubScript = `test -d "$1"
find "$1/." -mindepth 1 -delete
left=$(ls -A "$1")
test -z "$left"`

// maxScrubNodes bounds the pods for a hostPath volume that does not say where it is.
const maxScrubNodes = 16

func (b Binder) recycle(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (*formation.Formation, error) {
	scrub := chore{owner: volume, occasion: "scrub/" + string(volume.Spec.ClaimRef.UID), deadline: scrubDeadline(volume)}
	if scrub.exhausted() {
		return formation.New(), nil
	}
	source, err := scrubSource(volume)
	if err != nil {
		return fail(volume, "VolumeFailedRecycle", err.Error()), nil
	}

	live, err := confirmed(ctx, view, volume)
	if err != nil {
		return nil, err
	}
	if live.volume == nil || !live.released() {
		return formation.New(), nil
	}
	if live.volume.ResourceVersion != volume.ResourceVersion {
		return b.buildVolume(ctx, live.volume, view)
	}
	// With a new claim of the same name, the pods that name it are that one's.
	if live.claim == nil {
		if user, err := firstUser(ctx, view, volume.Spec.ClaimRef); user != "" || err != nil {
			return note(formation.New(), "VolumeFailedRecycle", "waiting for pod "+user+", which still uses the volume, to finish"), err
		}
	}
	if scrub.pods, err = b.scrubbers(ctx, view, volume, source); errors.As(err, &Refusal{}) {
		return fail(volume, "VolumeFailedRecycle", err.Error()), nil
	} else if err != nil {
		return nil, err
	}

	p, err := scrub.advance(ctx, view)
	switch {
	case err != nil:
		return nil, err
	case p.givenUp:
		return giveUp(scrub, volume, "VolumeFailedRecycle", p.trouble), nil
	case p.done:
		return note(unbind(formation.New().Group("scrub", p.resources...), volume), "VolumeRecycled", "the volume is empty, and available again"), nil
	}
	f := formation.New().Group("scrub", p.resources...)
	if p.trouble != "" {
		warn(f, "RecyclerPod", p.trouble)
	}
	return f, nil
}

// giveUp writes the reason before it ends the count, as the reason goes with the pods.
func giveUp(c chore, volume *corev1.PersistentVolume, reason, trouble string) *formation.Formation {
	return fail(volume, reason, trouble+"; to try again, remove the annotation "+attemptKey).Group("give up", c.begin(maxAttempts+1))
}

func scrubSource(volume *corev1.PersistentVolume) (corev1.VolumeSource, error) {
	switch source := volume.Spec.PersistentVolumeSource; {
	case source.HostPath != nil:
		return corev1.VolumeSource{HostPath: source.HostPath}, within("spec.hostPath.path", checkPath(source.HostPath.Path))
	case source.NFS != nil && source.NFS.Path == "/": // the root of an export
		return corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: source.NFS.Server, Path: "/"}}, nil
	case source.NFS != nil:
		return corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: source.NFS.Server, Path: source.NFS.Path}}, within("spec.nfs.path", checkPath(source.NFS.Path))
	}
	return corev1.VolumeSource{}, errors.New("only a hostPath or an NFS volume can be recycled")
}

func within(field string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

func scrubDeadline(volume *corev1.PersistentVolume) time.Duration {
	least := time.Minute
	if volume.Spec.NFS != nil {
		least = 5 * time.Minute
	}
	const longest = 1 << 20 // GiB; a year, and far from overflowing
	return max(least, time.Duration(min(volume.Spec.Capacity.Storage().Value()>>30, longest))*30*time.Second)
}

// firstUser names a pod that has not finished and uses the claim's name.
func firstUser(ctx context.Context, view formation.View, claim *corev1.ObjectReference) (string, error) {
	var pods corev1.PodList
	err := view.Live().List(ctx, &pods, client.InNamespace(claim.Namespace))
	for i := range pods.Items {
		if pod := &pods.Items[i]; slices.Contains(claimsInUse(pod), claim.Name) {
			return pod.Namespace + "/" + pod.Name, err
		}
	}
	return "", err
}

// scrubbers returns one pod for a network volume. A hostPath volume may have left data on
// every node that it can be used on, so each of those gets a pod.
func (b Binder) scrubbers(ctx context.Context, view formation.View, volume *corev1.PersistentVolume, source corev1.VolumeSource) ([]*corev1.Pod, error) {
	name := "recycler-for-" + volume.Name[:min(len(volume.Name), 150)]
	if source.HostPath == nil {
		pod := b.Helpers.pod(name, source, scrubScript)
		pod.Spec.Affinity, pod.Spec.Tolerations = affinityOf(volume), nil
		return []*corev1.Pod{pod}, nil
	}
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := view.Live().List(ctx, nodes); err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for _, node := range nodes.Items {
		if storage.CheckNodeAffinity(volume, node.Labels) == nil {
			pod := b.Helpers.pod(fmt.Sprintf("%s-%.3x", strings.TrimRight(name, "."), sha256.Sum256([]byte(node.Name))), source, scrubScript)
			pod.Spec.NodeName = node.Name
			pods = append(pods, pod)
		}
	}
	if len(pods) == 0 || len(pods) > maxScrubNodes {
		return nil, Refusal{Message: fmt.Sprintf("spec.nodeAffinity: the volume can be on %d nodes, and is scrubbed only if that is 1 to %d", len(pods), maxScrubNodes)}
	}
	return pods, nil
}

func affinityOf(volume *corev1.PersistentVolume) *corev1.Affinity {
	if volume.Spec.NodeAffinity == nil {
		return nil
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: volume.Spec.NodeAffinity.Required}}
}

// callOffScrub is for a volume that someone has freed by hand, or given another policy, in
// mid-scrub. Its pods are pruned, and only when they are gone may a claim have it.
func (b Binder) callOffScrub(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (*formation.Formation, error) {
	var pods corev1.PodList
	if err := view.Live().List(ctx, &pods, client.InNamespace(b.Helpers.withDefaults().Namespace)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, volume) && !finished(&pod) }) {
		return formation.New(), nil
	}
	return formation.New(setAttempt(volume, "")), nil
}
