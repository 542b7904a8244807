package formationtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A state is what a Ready owner has.
type state struct {
	owner    *unstructured.Unstructured
	children []*unstructured.Unstructured
	// objects has the children by name, without what differs from one install to the next.
	objects map[string]manifest.Object
	// mayStay names those that are rightly left behind, as they hold data.
	mayStay sets.Set[string]

	claims map[string]types.UID
	// pods has the names of the running pods, and mountedBy that of one for each claim.
	pods      sets.Set[string]
	mountedBy map[string]string
	// inUse names the claims that pods mount, and the wanted Secrets that have generated values.
	inUse sets.Set[string]
	// generated has those values, by Secret and key.
	generated map[string]any
	// readAtStart has, by pod, the content of each ConfigMap and Secret that the pod reads only when it starts.
	readAtStart map[podID]map[string]string
}

type podID struct {
	name string
	uid  types.UID
}

func isRetained(obj client.Object) bool {
	mark, _ := ownership.ParseMark(obj)
	return mark.Lifetime == ownership.Retained
}

func (r *trial) observe(t *testing.T) *state {
	owner, err := r.read(t, r.owner)
	must(t, err)
	s := &state{owner: owner, objects: map[string]manifest.Object{}, mayStay: sets.New[string](), inUse: sets.New[string](), generated: map[string]any{}}
	steps := map[string]formation.PlannedStep{}
	for _, step := range r.plan(t).Steps {
		if step.Wanted != nil {
			steps[r.nameOf(step.Wanted)] = step
		}
	}
	s.children = r.everything(t)
	var members []manifest.Object
	for _, obj := range s.children {
		name, kind := r.nameOf(obj), obj.GroupVersionKind().GroupKind()
		step, isWanted := steps[name]
		for key := range strings.FieldsFuncSeq(obj.GetAnnotations()[ownership.GeneratedKey], func(r rune) bool { return r == ',' }) {
			s.generated[name+", key "+key] = manifest.Object(obj.Object).Get(manifest.Fields("data", key))
			if s.mayStay.Insert(name); isWanted {
				s.inUse.Insert(name)
			}
		}
		if kinds.HoldsData(kind) || kind == kinds.Secret && manifest.Object(obj.Object).Get(manifest.Fields("data", corev1.TLSPrivateKeyKey)) != nil {
			s.mayStay.Insert(name)
		}
		expires := isWanted && manifest.Object(step.Wanted.Object).Get(manifest.Fields("spec", "ttlSecondsAfterFinished")) != nil
		switch _, isChild := ownership.ParseMark(obj); {
		case expires, step.Policy.OnChange == formation.Once:
		case !isChild && kind == kinds.Pod:
			members = append(members, containersOf(obj))
		case isChild || metav1.GetControllerOf(obj) == nil && kind != kinds.Claim: // the members of a Set are otherwise named and kept by their history
			s.objects[name] = r.normalize(obj, step.Wanted)
		}
	}
	slices.SortFunc(members, func(a, b manifest.Object) int { return cmp.Compare(a.Hash(), b.Hash()) })
	for i, member := range members {
		s.objects[fmt.Sprintf("pod %d of the owner's", i+1)] = member
	}
	r.observePods(t, s)
	return s
}

// everything returns the owner's children and members, and what a hook has made in its namespace.
func (r *trial) everything(t *testing.T) (found []*unstructured.Unstructured) {
	if !r.confined {
		found = slices.DeleteFunc(r.inventory(t), func(obj *unstructured.Unstructured) bool { return obj.GetNamespace() == r.namespace })
	}
	for _, kind := range r.kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if mapping, err := r.client().RESTMapper().RESTMapping(kind.GroupKind()); err != nil || mapping.Scope.Name() != meta.RESTScopeNameNamespace {
			continue
		}
		must(t, r.client().List(t.Context(), list, client.InNamespace(r.namespace)))
		for _, obj := range list.Items {
			controller := metav1.GetControllerOf(&obj)
			isOthers := controller != nil && controller.UID != r.owner.GetUID() || slices.Contains(r.made, obj.GetUID()) || obj.GetUID() == r.owner.GetUID()
			isNamespaces := obj.GetName() == "kube-root-ca.crt" || kind.Kind == "ServiceAccount" && obj.GetName() == "default"
			if !isOthers && !isNamespaces && obj.GetDeletionTimestamp() == nil {
				found = append(found, &obj)
			}
		}
	}
	return found
}

func containersOf(pod *unstructured.Unstructured) manifest.Object {
	containers, _ := manifest.Object(pod.DeepCopy().Object).Get(manifest.Fields("spec", "containers")).([]any)
	for _, container := range containers {
		fields, _ := container.(map[string]any)
		delete(fields, "volumeMounts") // the token's has a random name
	}
	return manifest.Object{"containers": containers}
}

// normalize drops what the API server, a controller or the engine chooses. Wanted may be nil.
func (r *trial) normalize(live, wanted *unstructured.Unstructured) manifest.Object {
	kind := live.GroupVersionKind().GroupKind()
	text, _ := json.Marshal(live.Object) // it was decoded from JSON
	uid := regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	obj, want := manifest.Object{}, manifest.Object{}
	_ = json.Unmarshal([]byte(uid.ReplaceAllString(strings.ReplaceAll(string(text), r.namespace, "NAMESPACE"), "UID")), (*map[string]any)(&obj))
	if wanted != nil {
		want = wanted.Object
	}
	annotations := obj.Map("metadata", "annotations")
	maps.DeleteFunc(annotations, func(key string, _ any) bool {
		isBookkeeping := strings.HasPrefix(key, "formation/") || strings.Contains(key, "kubernetes.io/") || strings.HasPrefix(key, "deprecated.")
		return key == ownership.HashKey || isBookkeeping && want.Get(manifest.Annotation(key)) == nil
	})
	obj["metadata"] = map[string]any{"labels": obj.Map("metadata", "labels"), "annotations": annotations}
	dropped := []manifest.Path{manifest.Fields("status"), diff.StampPath(kind)}
	for _, field := range []string{"replicas", "clusterIP", "clusterIPs", "healthCheckNodePort", "volumeName", "nodeName"} {
		if path := manifest.Fields("spec", field); want.Get(path) == nil {
			dropped = append(dropped, path)
		}
	}
	ports, _ := obj.Get(manifest.Fields("spec", "ports")).([]any)
	for _, port := range ports {
		fields, _ := port.(map[string]any)
		delete(fields, "nodePort")
	}
	switch kind {
	case kinds.Claim: // it cannot shrink
		dropped = append(dropped, manifest.Fields("spec", "resources"))
	case kinds.Pod:
		return containersOf(&unstructured.Unstructured{Object: obj})
	case kinds.Secret:
		for key, value := range obj.Map("data") {
			isGiven := wanted == nil || want.Get(manifest.Fields("data", key)) == redact.Hidden
			if obj.Map("data")[key] = r.hidden(value); !isGiven {
				dropped = append(dropped, manifest.Fields("data", key))
			}
		}
	}
	return obj.Without(dropped)
}

// hidden lets a Secret's values be compared, and not be read or guessed from the test's output.
func (r *trial) hidden(value any) string {
	encoded, _ := value.(string)
	text, _ := base64.StdEncoding.DecodeString(encoded) // the API server has checked it
	return "value " + manifest.Digest([]any{salt(), strings.ReplaceAll(string(text), r.namespace, "NAMESPACE")})[:8]
}

func (r *trial) observePods(t *testing.T, s *state) {
	var (
		pods   corev1.PodList
		claims corev1.PersistentVolumeClaimList
	)
	namespaces := sets.New(r.namespace)
	for _, child := range s.children {
		namespaces.Insert(cmp.Or(child.GetNamespace(), r.namespace))
	}
	for namespace := range namespaces {
		var (
			morePods   corev1.PodList
			moreClaims corev1.PersistentVolumeClaimList
		)
		must(t, cmp.Or(r.client().List(t.Context(), &morePods, client.InNamespace(namespace)), r.client().List(t.Context(), &moreClaims, client.InNamespace(namespace))))
		isOthers := func(name string) bool { return namespace != r.namespace && !strings.Contains(name, r.owner.GetName()) }
		pods.Items = append(pods.Items, slices.DeleteFunc(morePods.Items, func(pod corev1.Pod) bool { return isOthers(pod.Name) })...)
		claims.Items = append(claims.Items, slices.DeleteFunc(moreClaims.Items, func(claim corev1.PersistentVolumeClaim) bool { return isOthers(claim.Name) })...)
	}
	s.claims, s.readAtStart = map[string]types.UID{}, map[podID]map[string]string{}
	s.pods, s.mountedBy = sets.New[string](), map[string]string{}
	for _, claim := range claims.Items {
		if claim.DeletionTimestamp == nil {
			s.claims[claim.Name] = claim.UID
		}
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
			continue
		}
		read := map[string]string{}
		note := func(kind schema.GroupKind, name, key string) {
			source := s.objects[kind.Kind+" "+strings.ReplaceAll(pod.Namespace+"/"+name, r.namespace, "NAMESPACE")]
			switch data, _ := source["data"].(map[string]any); {
			case source == nil:
			case key == "":
				read[kind.Kind+" "+name] += fmt.Sprint(data)
			default:
				read[kind.Kind+" "+name] += fmt.Sprint(data[key])
			}
		}
		s.pods.Insert(pod.Name)
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				s.mountedBy[volume.PersistentVolumeClaim.ClaimName] = pod.Name
				s.inUse.Insert("claim " + volume.PersistentVolumeClaim.ClaimName)
			}
		}
		forEachReadAtStart(pod.Spec, note)
		s.readAtStart[podID{pod.Name, pod.UID}] = read
	}
}

// forEachReadAtStart yields the variables' sources, and the volumes that are mounted by a subPath. An empty key stands for all.
func forEachReadAtStart(pod corev1.PodSpec, yield func(kind schema.GroupKind, name, key string)) {
	for _, c := range pod.Containers {
		for _, source := range c.EnvFrom {
			if source.ConfigMapRef != nil {
				yield(kinds.ConfigMap, source.ConfigMapRef.Name, "")
			} else if source.SecretRef != nil {
				yield(kinds.Secret, source.SecretRef.Name, "")
			}
		}
		for _, variable := range c.Env {
			if from := cmp.Or(variable.ValueFrom, &corev1.EnvVarSource{}); from.ConfigMapKeyRef != nil {
				yield(kinds.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
			} else if from.SecretKeyRef != nil {
				yield(kinds.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
			}
		}
		for _, mount := range c.VolumeMounts {
			i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
			if mount.SubPath == "" || i < 0 {
				continue
			}
			if volume := pod.Volumes[i]; volume.ConfigMap != nil {
				yield(kinds.ConfigMap, volume.ConfigMap.Name, mount.SubPath)
			} else if volume.Secret != nil {
				yield(kinds.Secret, volume.Secret.SecretName, mount.SubPath)
			}
		}
	}
}

// staleIn describes the pods that have outlived a change to what they read at their start.
func (s *state) staleIn(later *state) (found []string) {
	for pod, before := range s.readAtStart {
		for source, content := range later.readAtStart[pod] {
			if earlier, known := before[source]; known && earlier != content {
				found = append(found, fmt.Sprintf("%s has changed, and the pod %s, which reads it only at its start, was not restarted", source, pod.name))
			}
		}
	}
	slices.Sort(found)
	return found
}

// lostIn describes the claims and generated values that a later state has lost. Edited describes the change of spec.
func (s *state) lostIn(later *state, edited string) (found []string) {
	asksToDelete := regexp.MustCompile(`:(Delete|\w+Empty)[ \]]`).MatchString(fmt.Sprint(s.owner.Object["spec"], later.owner.Object["spec"]))
	for _, name := range slices.Sorted(maps.Keys(s.claims)) {
		switch pod := s.mountedBy[name]; {
		case later.claims[name] == s.claims[name], asksToDelete:
		case later.claims[name] == "" && pod != "" && !later.pods.Has(pod):
			found = append(found, "a claim has been deleted along with its pod: "+name)
		default:
			found = append(found, "the claim "+name+" has been deleted")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.generated)) {
		if !reflect.DeepEqual(later.generated[name], s.generated[name]) {
			found = append(found, "the generated value of "+name+" has changed, or is gone")
		}
	}
	// Data is as good as lost if something new takes its place, unless the spec names that.
	renames := regexp.MustCompile(`(?i)(name|claim)\w* \S+ \S+\n`).MatchString(edited) && !strings.Contains(edited, "<nil>")
	for _, old := range sets.List(s.inUse.Difference(later.inUse)) {
		for _, successor := range sets.List(later.inUse.Difference(s.inUse)) {
			if strings.Fields(old)[0] == strings.Fields(successor)[0] && !renames && !asksToDelete {
				found = append(found, fmt.Sprintf("%s is no longer used, and %s has taken its place", old, successor))
			}
		}
	}
	return found
}

// leakedBeside allows, for each kind, as many other names as two first installs disagree on.
func (s *state) leakedBeside(install, again *state) []string {
	unstable := sets.List(sets.KeySet(again.objects).Difference(sets.KeySet(install.objects)))
	return slices.DeleteFunc(sets.List(sets.KeySet(s.objects).Difference(sets.KeySet(install.objects)).Difference(s.mayStay)), func(name string) bool {
		i := slices.IndexFunc(unstable, func(other string) bool { return strings.Fields(other)[0] == strings.Fields(name)[0] })
		if i >= 0 {
			unstable = slices.Delete(unstable, i, i+1)
		}
		return i >= 0
	})
}

// differencesFrom leaves out what two first installs disagree on.
func (s *state) differencesFrom(install, again *state) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(install.objects)) {
		if again.objects[name] == nil {
			continue
		}
		if s.objects[name] == nil {
			found = append(found, name+" is missing")
			continue
		}
		for _, change := range managed.Between(install.objects[name], s.objects[name]) {
			if reflect.DeepEqual(install.objects[name].Get(change.Path), again.objects[name].Get(change.Path)) {
				shown := diff.NewChange(change.Path.String(), change.From, change.To)
				found = append(found, fmt.Sprintf("%s: %s is %s, and in a first install %s", name, shown.Path, cmp.Or(shown.To, "absent"), cmp.Or(shown.From, "absent")))
			}
		}
	}
	return found
}
