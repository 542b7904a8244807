package formation

// Annotations that people and tools read or set.
const (
	// HashKey, on a child, is the hash of what was last applied to it.
	HashKey = "formation/hash"

	// UpdateKey, on a child, freezes it while its value is "disabled" in any
	// letter case: it is not updated, repaired, replaced or pruned.
	UpdateKey = "formation/update"

	// PausedKey, on an owner, stops all writes but status while its value is "true".
	PausedKey = "formation/paused"

	// AdoptKey, on an object that has no owner, hands it to the owner whose UID
	// is the value, whatever the resource's [Policy] says.
	AdoptKey = "formation/adopt"
)

// The engine's own keys. They are stored in clusters, so none may ever change.
const (
	managedByLabel = "formation/managed-by" // child: the Definition's name; selects what is cached whole
	markKey        = "formation/owner"      // child: its mark
	immutableKey   = "formation/immutable"  // child: a digest per immutable path
	generatedKey   = "formation/generated"  // Secret: the keys that were generated
	inputsKey      = "formation/inputs"     // pod template: the stamp of its ConfigMaps and Secrets
	orphanKey      = "formation/orphan"     // owner: it is being deleted without its children
)

func fieldManager(definition string) string { return "formation/" + definition }

// Two finalizers record which phase a deletion is in. With one, a restart during
// teardown would run Finalize again, against children that are already gone.
func finalizeFinalizer(definition string) string { return "formation/" + definition + "-finalize" }
func teardownFinalizer(definition string) string { return "formation/" + definition + "-teardown" }
