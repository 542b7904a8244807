package formation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/manifest"
)

// mark is the annotation on every child that says whose it is, and how it is to be
// removed. The child itself is the only record that no crash or wiped status can lose.
type mark struct {
	Controller string    `json:"controller"`
	Owner      string    `json:"owner"`
	UID        types.UID `json:"uid"`
	// Child is the child's own identity, which makes a copy of the mark worthless.
	Child    string   `json:"child"`
	Lifetime lifetime `json:"lifetime"`
	// Order rises from group to group. Higher ones are removed first.
	Order  int    `json:"order"`
	Origin origin `json:"origin,omitempty"`
	// GuardedBy, on a claim, lists the generated Secrets that have existed while it did.
	GuardedBy string `json:"guardedBy,omitempty"`
}

// lifetime is what removes a child when its owner goes.
type lifetime string

const (
	byReference lifetime = "reference" // the garbage collector
	byFinalizer lifetime = "finalizer" // the engine: the child can have no owner reference
	byCollector lifetime = "collector" // the engine, afterwards: it was too late for a finalizer too
	retained    lifetime = "retained"  // nothing
)

// origin is what asked for a child.
type origin string

const (
	fromBuild    origin = ""
	fromApply    origin = "apply"
	fromFinalize origin = "finalize"
)

// ref is an identity as marks spell it.
func (id identity) ref() string {
	return id.kind.String() + "/" + id.key.Namespace + "/" + id.key.Name
}

func (m mark) ownerKey() client.ObjectKey {
	_, key, _ := strings.Cut(m.Owner, "/")
	namespace, name, _ := strings.Cut(key, "/")
	return client.ObjectKey{Namespace: namespace, Name: name}
}

func (m mark) String() string {
	data, _ := json.Marshal(m) // strings and an int
	return string(data)
}

func parseMark(obj client.Object) (m mark, ok bool) {
	text, ok := obj.GetAnnotations()[markKey]
	return m, ok && json.Unmarshal([]byte(text), &m) == nil
}

// markOf returns the mark that was made for this very object, if it has one.
func markOf(id identity, obj client.Object) (mark, bool) {
	if m, ok := parseMark(obj); ok && m.Child == id.ref() {
		return m, true
	}
	return mark{}, false
}

// standing is how an existing object relates to the owner of a pass.
type standing uint8

const (
	ours      standing = iota
	returning          // retained by an earlier owner of the same name
	unowned
	leftover // of an earlier owner of the same name, and about to be collected
	foreign
)

// standingOf also names the holder of a foreign object.
func (p *pass) standingOf(id identity, obj client.Object) (standing, string) {
	m, marked := markOf(id, obj)
	return p.standingBy(m, marked, obj)
}

func (p *pass) standingBy(m mark, marked bool, obj client.Object) (standing, string) {
	uid := p.owner.GetUID()
	ref := metav1.GetControllerOfNoCopy(obj)
	sameName := m.Owner == p.self.ref()
	switch {
	case ref != nil && ref.UID != uid && sameName && ref.UID == m.UID:
		return leftover, ""
	case ref != nil && ref.UID != uid:
		return foreign, ref.Kind + " " + ref.Name
	case marked && m.Controller != p.name && (ref != nil || m.Lifetime != byReference):
		return foreign, fmt.Sprintf("the controller %q", m.Controller)
	case ref != nil || marked && m.UID == uid && m.Controller == p.name:
		return ours, ""
	case rendered(obj) && !marked && obj.GetLabels()[managedByLabel] == p.name:
		return ours, ""
	case sameName && m.Lifetime == byCollector && p.outlasts:
		return leftover, ""
	case sameName && m.Lifetime == retained:
		return returning, ""
	case marked && !sameName && m.Lifetime != byReference:
		kind, key, _ := strings.Cut(m.Owner, "/")
		kind, _, _ = strings.Cut(kind, ".")
		return foreign, kind + " " + strings.TrimPrefix(key, "/")
	}
	return unowned, ""
}

func frozen(obj client.Object) bool {
	return strings.EqualFold(obj.GetAnnotations()[UpdateKey], "disabled")
}

// marked reports whether the engine's own metadata on live is as m says.
func (p *pass) marked(live client.Object, m mark) bool {
	referenced := metav1.IsControlledBy(live, p.owner)
	return live.GetLabels()[managedByLabel] == p.name &&
		live.GetAnnotations()[markKey] == m.String() &&
		referenced == (m.Lifetime == byReference)
}

// setMark puts the engine's own metadata on an object that is about to be sent.
func (p *pass) setMark(obj manifest.Object, m mark) {
	obj.Map("metadata", "labels")[managedByLabel] = p.name
	obj.Map("metadata", "annotations")[markKey] = m.String()

	metadata := obj.Map("metadata")
	refs, _ := metadata["ownerReferences"].([]any)
	refs = slices.DeleteFunc(refs, manifest.Step{Item: true, Name: "uid", Value: string(m.UID)}.Picks)
	if m.Lifetime == byReference {
		refs = append(refs, map[string]any{
			"apiVersion": p.catalog.owner.gvk.GroupVersion().String(), "kind": p.self.kind.Kind,
			"name": p.owner.GetName(), "uid": string(m.UID),
			"controller": true, "blockOwnerDeletion": true,
		})
	}
	metadata["ownerReferences"] = refs
	if len(refs) == 0 {
		delete(metadata, "ownerReferences")
	}
}
