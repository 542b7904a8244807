package formation

import (
	"time"

	"github.com/formation-sdk/formation/formation/internal/child"
)

// Policy says how the engine treats one resource. The zero value is the safe
// one: it applies changes, replaces nothing, adopts nothing, and keeps data.
//
// A path is JSON field names joined by dots. Brackets quote a map key or pick a
// list item by one of its fields:
//
//	spec.replicas
//	metadata.annotations["example.com/checked"]
//	spec.template.spec.containers[name=web].resources
type Policy struct {
	// OnChange is what happens when the wanted object changes.
	OnChange ChangePolicy

	// OnRemoval is what happens when the resource leaves the formation, or its
	// owner is deleted.
	OnRemoval RemovalPolicy

	// Adopt is what happens when an object of that name exists and has no owner.
	Adopt AdoptPolicy

	// Ignore lists the paths that are left to others. The wanted value is only the
	// first one: it is set on creation, and then neither updated nor repaired.
	Ignore []string

	// Immutable lists the paths that cannot change in place. If the API server refuses
	// or ignores such a change, status names the path. Under [Replace] only these paths replace.
	Immutable []string

	// Replaces names earlier children of the same kind and namespace that cannot exist beside
	// this one, such as a Service with the same node port. They are deleted before this one is
	// written, and not after it is ready: once the earlier groups are ready, and the API server
	// has accepted this one in a dry run. A name that a prune would not delete has no effect.
	// It is refused for what holds data.
	Replaces []string

	// Generate gives a Secret random values: for each key, that many letters and
	// digits, from 8 to 4096. A value is made once. If someone changes it, theirs stays. It also
	// stays when its key leaves this map, as there may be data that opens with nothing else.
	// A lost value is made anew, unless a claim was in use with it: that stalls the owner
	// with the reason SecretLost.
	Generate map[string]int

	// RollOn names the inputs of a workload. Its pods roll when their content changes.
	RollOn Inputs

	// GrowClaims lets a StatefulSet's claim templates grow. Its claims are enlarged, and
	// the object is then replaced while its pods keep running. A smaller size, or a claim
	// that cannot grow, is a failure that deletes nothing, and the object's other
	// changes are still applied.
	//
	// The Definition needs PersistentVolumeClaim in Edits or Owns, and the owner a
	// FormationStatus. It does not go with [CreateOnly], an [Update] hook, [Replace] without
	// Immutable, or an Ignore path in the claim templates.
	GrowClaims bool

	// Certificate has the engine keep a CA or a certificate in a Secret. Package builders sets it.
	Certificate *Certificate
}

// A Certificate describes the keys tls.crt, tls.key and ca.crt of a Secret. The engine makes an ECDSA P-256
// key, and a new one with each renewal, which comes when a third of the lifetime is left, by [Options.Clock].
// A certificate is good for both servers and clients.
//
// A new CA takes over in three steps: it joins the old one in every ca.crt, it signs every certificate,
// and the old one leaves ca.crt. Each step waits for the formation's workloads that roll on those Secrets,
// and lasts five minutes or a sixtieth of the CA's lifetime, whichever is less.
type Certificate struct {
	// IsCA makes a CA, which signs itself. Its Secret is retained by default.
	IsCA bool
	// Issuer names the Secret of the CA, which is in the same namespace, and in the same or an earlier group.
	Issuer string
	// At least one of the three is needed. A CA has only the first.
	CommonName            string
	DNSNames, IPAddresses []string
	// Lifetime is at least a minute. The default is 90 days, and for a CA ten years. A certificate ends
	// with its CA at the latest. One that would outlast a lifetime which has been shortened is renewed at once.
	Lifetime time.Duration
}

// DerivedValuesProvider is a Secret with values that are computed from its others, such as a URI with a
// generated password in it. A Secret from package builders can be one.
type DerivedValuesProvider interface {
	// DerivedValues returns a pure function for each key. It gets the Secret's values that are not derived.
	// The Secret has the result from its first write on, and follows when those values change.
	DerivedValues() map[string]func(values map[string]string) string
}

// Inputs names ConfigMaps and Secrets in a workload's namespace. Each is either
// a child in the same or an earlier group, or someone else's object of a kind
// that the Definition declares.
type Inputs struct {
	ConfigMaps []string
	Secrets    []string
}

// ChangePolicy is what happens to a child when the wanted object changes.
// Empty means the default: [Apply], which package resources turns into [Replace]
// for Jobs, Pods and RBAC bindings.
type ChangePolicy string

const (
	// Apply merges the change into the live object, and repairs drift.
	Apply ChangePolicy = "Apply"

	// CreateOnly creates the object whenever it is missing, and never changes its content.
	CreateOnly ChangePolicy = "CreateOnly"

	// Replace deletes the object, waits until it and its pods are gone, and creates
	// it again. It does so for a change at one of [Policy.Immutable], or for any
	// change if that is empty, and only if the API server accepts the new object
	// in a dry run. Other changes are applied, and so is drift unless only a new
	// object can be without it. The [View] shows the old object until the new one exists.
	Replace ChangePolicy = "Replace"

	// Once is [CreateOnly] for a Job that must not run again once it has succeeded, even if it is
	// deleted. The owner's status and annotations record that while the Job is in the formation, so the owner
	// needs a FormationStatus. A Job that has failed stays. Delete it to have it run again, as it is wanted then.
	Once ChangePolicy = "Once"
)

// RemovalPolicy is what happens to a child that is no longer wanted. Empty means
// the default: [Retain] for what holds or guards data (claims, volumes,
// namespaces, CRDs, CAs and generated Secrets), and [Delete] for the rest.
type RemovalPolicy string

const (
	// Delete prunes the child, and removes it with its owner.
	Delete RemovalPolicy = "Delete"

	// DeleteAfterFinalize is Delete for a child that [Definition.Finalize] needs. It gets
	// no owner reference, as a foreground deletion collects those children first.
	DeleteAfterFinalize RemovalPolicy = "DeleteAfterFinalize"

	// Retain leaves the child in the cluster. An owner of the same kind,
	// namespace and name that wants it again takes it back.
	Retain RemovalPolicy = "Retain"

	// OutliveOwner prunes the child when it leaves the formation, and retains it when its owner
	// is deleted. It is for backups.
	OutliveOwner RemovalPolicy = "OutliveOwner"
)

// AdoptPolicy is what happens when a wanted name is taken. Empty means [AdoptNever].
type AdoptPolicy string

const (
	// AdoptNever reports the clash, and leaves the object alone.
	AdoptNever AdoptPolicy = "Never"

	// AdoptIfUnowned takes over an object that no living owner holds, and the
	// fields of whoever wrote it: those that are not wanted are removed.
	AdoptIfUnowned AdoptPolicy = "IfUnowned"
)

func (p Policy) internal() child.Policy {
	return child.Policy{
		OnChange: string(p.OnChange), OnRemoval: string(p.OnRemoval), Adopt: string(p.Adopt), Replaces: p.Replaces,
		Ignore: p.Ignore, Immutable: p.Immutable, Generate: p.Generate, RollOn: p.RollOn, GrowClaims: p.GrowClaims,
		Certificate: (*child.Certificate)(p.Certificate),
	}
}

func publicPolicy(p child.Policy) Policy {
	return Policy{
		OnChange: ChangePolicy(p.OnChange), OnRemoval: RemovalPolicy(p.OnRemoval), Adopt: AdoptPolicy(p.Adopt), Replaces: p.Replaces,
		Ignore: p.Ignore, Immutable: p.Immutable, Generate: p.Generate, RollOn: p.RollOn, GrowClaims: p.GrowClaims,
		Certificate: (*Certificate)(p.Certificate),
	}
}
