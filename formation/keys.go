package formation

import (
	"github.com/formation-sdk/formation/formation/internal/ownership"
)

// Annotations that people and tools read or set.
const (
	// HashKey is "formation/hash". On a child, it is the hash of what was last applied to it.
	HashKey = ownership.HashKey

	// UpdateKey is "formation/update". On a child, the value "disabled" in any letter case
	// freezes the child: it is not updated, repaired, replaced or pruned.
	UpdateKey = ownership.UpdateKey

	// PausedKey is "formation/paused". On an owner, the value "true" in any letter case
	// stops all writes but those of its status.
	PausedKey = ownership.PausedKey

	// AdoptKey is "formation/adopt". On an object that no living owner holds, it hands the
	// object to the owner whose UID is the value, whatever the resource's [Policy] says.
	AdoptKey = ownership.AdoptKey
)
