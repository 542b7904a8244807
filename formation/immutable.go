package formation

import (
	"slices"
	"strings"

	"github.com/formation-sdk/formation/internal/manifest"
)

// immutableEntry has a short digest: it tells two wanted values apart, and guards nothing.
func immutableEntry(want manifest.Object, path manifest.Path) string {
	return path.String() + "=" + manifest.Digest([]any{path.String(), want.Get(path)})[:12]
}

// immutableDigests returns the value of the annotation that changedImmutable reads.
func (c *child) immutableDigests(want manifest.Object) string {
	var entries []string
	for _, path := range c.immutable {
		entries = append(entries, immutableEntry(want, path))
	}
	return strings.Join(entries, " ")
}

// changedImmutable compares what is wanted now with what was wanted then, by their
// digests. The live values would mislead, as defaults and webhooks have been at them;
// they are used only where there is no digest, as on an object that is being adopted.
func changedImmutable(c *child, o *observation) ([]string, error) {
	live, err := manifest.Decode(o.live)
	if err != nil {
		return nil, err
	}
	annotations := o.live.GetAnnotations()
	want := o.want.Without(c.ignored)
	if len(c.immutable) == 0 {
		same := !manifest.Comparable(annotations[HashKey]) && manifest.Contains(live["spec"], want.Without(c.yielded)["spec"]) &&
			manifest.Contains(live["data"], want["data"])
		if c.onChange != Replace || same {
			return nil, nil
		}
		return []string{"the object"}, nil
	}
	stored := strings.Fields(annotations[immutableKey])
	var changed []string
	for _, path := range c.immutable {
		prefix := path.String() + "="
		same := slices.Contains(stored, immutableEntry(want, path))
		if !slices.ContainsFunc(stored, func(entry string) bool { return strings.HasPrefix(entry, prefix) }) {
			same = manifest.Contains(live.Get(path), want.Get(path))
		}
		if !same {
			changed = append(changed, path.String())
		}
	}
	return changed, nil
}

func immutableChange(o observation) error {
	return verdict{failed(reasonImmutable, "%s cannot change in place: undo the change, delete the object, or give it the policy Replace",
		strings.Join(o.immutable, ", "))}
}

func refusedAsImmutable(err error) bool {
	text := err.Error()
	return strings.Contains(text, "immutable") || strings.Contains(text, "Forbidden") || strings.Contains(text, "not change")
}
