package formation

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/manifest"
)

// recentOwners is how many owners keep their drafts. Passes come in bursts, so that spares
// most of them the work, and memory does not grow with the owners that are at rest.
const recentOwners = 32

// A draft is all that follows from a child's object and policy alone. Most of a settled
// pass would go into working that out again.
type draft struct {
	source   [sha256.Size]byte
	pass     uint64
	manifest manifest.Object
	rules    rules
	uses     []manifest.Use

	// hash and recordHash are those of the manifest with this stamp.
	stamp, hash, recordHash string
	digests                 map[identity]digest // of its inputs
}

type drafts map[identity]*draft

type digest struct{ version, value string }

func (p *pass) recentDrafts() drafts {
	if p.recent == nil || p.solo || !p.uses(useOwn) {
		return nil
	}
	found, _ := p.recent.Get(p.memory)
	kept, known := found.(drafts)
	if !known {
		kept = drafts{}
		p.recent.Add(p.memory, kept)
	}
	return kept
}

func (p *pass) dropUnusedDrafts() {
	maps.DeleteFunc(p.drafts, func(_ identity, d *draft) bool { return d.pass < p.number })
}

// draft gives the child its manifest and its rules.
func (p *pass) draft(c *child, obj client.Object, gvk schema.GroupVersionKind, policy Policy) (err error) {
	source, known := fingerprint(obj, policy)
	if known = known && p.drafts != nil && c.update == nil; known {
		if d := p.drafts[c.id]; d != nil && d.source == source {
			c.draft, c.manifest, c.rules, d.pass = d, d.manifest, d.rules, p.number
			return nil
		}
	}
	if c.manifest, err = manifest.New(obj, gvk); err != nil {
		return err
	}
	metadata := c.manifest.Map("metadata")
	metadata["name"], metadata["namespace"] = c.id.key.Name, c.id.key.Namespace
	if c.id.key.Namespace == "" {
		delete(metadata, "namespace")
	}
	err = errors.Join(checkMetadata(obj, c.id.key.Name), c.resolve(policy))
	c.draft = &draft{source: source, pass: p.number, manifest: c.manifest, rules: c.rules, uses: c.manifest.Uses(c.id.kind)}
	if known && err == nil {
		p.drafts[c.id] = c.draft
	}
	return err
}

// fingerprint is quick for Kubernetes' own types, whose protobuf has sorted maps and every
// field. Any other type that has a Marshal may only have inherited its metadata's.
func fingerprint(obj client.Object, policy Policy) (sum [sha256.Size]byte, ok bool) {
	goType := reflect.Indirect(reflect.ValueOf(obj)).Type()
	group, builtIn := strings.CutPrefix(goType.PkgPath(), "k8s.io/api/")
	// These have a RawExtension, whose Object is in the manifest and not in the protobuf.
	if !builtIn || goType.Name() == "ControllerRevision" || strings.HasPrefix(group, "resource/") {
		return sum, false
	}
	// Marshal writes to each Quantity, after which one that was unset no longer looks it.
	message, ok := obj.DeepCopyObject().(interface{ Marshal() ([]byte, error) })
	if !ok {
		return sum, false
	}
	data, err := message.Marshal()
	rules, _ := json.Marshal(policy) // it has only strings and numbers
	content := sha256.Sum256(data)
	return sha256.Sum256(append(rules, content[:]...)), err == nil
}

func (d *draft) digestOf(id identity, live client.Object) (value string, err error) {
	if known := d.digests[id]; known.version == version(live) && known.version != "" {
		return known.value, nil
	}
	if d.digests == nil {
		d.digests = map[identity]digest{}
	}
	if value, err = contentDigest(id.kind, live); err == nil {
		d.digests[id] = digest{version(live), value}
	}
	return value, err
}
