package formationtest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
)

// An exploredCase is a finding that can be tried again. Users keep these as files, so no field or value may be renamed.
type exploredCase struct {
	// Found is for the reader.
	Found  string         `json:"found,omitempty"`
	Check  caseCheck      `json:"check"`
	Fault  trouble        `json:"fault,omitzero"`
	First  map[string]any `json:"first"`
	Second map[string]any `json:"second"`
}

type caseCheck string

const (
	checkSpec   caseCheck = "spec"   // the second spec by itself
	checkEffect caseCheck = "effect" // the two give different objects
	checkChange caseCheck = "change" // from the first to the second and back
	checkBad    caseCheck = "bad"    // from the first to the second, which fails, and back
)

// trouble is what happens to the controller during each change.
type trouble struct {
	CrashAfterWrites int  `json:"crashAfterWrites,omitempty"`
	CacheLags        bool `json:"cacheLags,omitempty"`
}

func (f trouble) String() string {
	switch {
	case f.CrashAfterWrites > 0:
		return fmt.Sprintf("The operator crashed after write %d of each change.\n", f.CrashAfterWrites)
	case f.CacheLags:
		return "The operator's cache lagged.\n"
	}
	return ""
}

func (c exploredCase) describe(p *problem) string {
	first, _ := show.YAML(c.First) // they are decoded JSON
	second, _ := show.YAML(c.Second)
	text := show.Error(p) + c.Fault.String()
	if reflect.DeepEqual(c.First, c.Second) {
		return text + "\nThe spec:\n" + string(first)
	}
	return fmt.Sprintf("%s\nThe first spec:\n%s\nThe second spec:\n%s\nThe difference (-first +second):\n%s", text, first, second, lineDiff(string(first), string(second)))
}

func (r *round) report(t *testing.T, p *problem, c exploredCase) {
	t.Helper()
	next := "To save it as a case, add -update."
	if updating() {
		c.Found = p.sort
		text, err := yaml.Marshal(c)
		path := filepath.Join(r.Dir, fmt.Sprintf("%s-%.4x.yaml", c.Check, sha256.Sum256(text)))
		must(t, cmp.Or(err, os.MkdirAll(r.Dir, 0o777), os.WriteFile(path, text, 0o666)))
		next = "It is saved as " + path + "."
	}
	t.Errorf("%s\nTo repeat it, run go test with -formation.seed=%d. %s", c.describe(p), r.seed, next)
}

// replay tries the saved cases. One whose spec is now refused has been mended.
func (e *explorer) replay(t *testing.T) {
	t.Helper()
	entries, err := os.ReadDir(e.Dir)
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	for _, entry := range entries {
		path := filepath.Join(e.Dir, entry.Name())
		if entry.Name()[0] == '.' || filepath.Ext(path) == ".md" {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			var c exploredCase
			must(t, input.DecodeFile(path, &c))
			for _, spec := range []map[string]any{c.First, c.Second} {
				if kind := e.owner.GroupVersionKind(); (&unstructured.Unstructured{Object: spec}).GroupVersionKind().GroupKind() != kind.GroupKind() {
					t.Fatalf("%s: first and second must each be a %s", path, kind.Kind)
				}
			}
			if p := e.replayCase(t, path, c); p != nil {
				t.Errorf("%s: %s", path, c.describe(p))
			}
		})
	}
}

func (e *explorer) replayCase(t *testing.T, path string, c exploredCase) *problem {
	first, second := e.render(c.First, offline.Now()), e.render(c.Second, offline.Now())
	if refusal := cmp.Or(first.refusal, second.refusal); refusal != nil {
		t.Logf("%s is now refused: %v", path, refusal)
		return nil
	}
	switch c.Check {
	case checkSpec:
		return cmp.Or(e.judge(second), e.checkPure(t, second))
	case checkEffect:
		if first.text != second.text {
			return nil
		}
		return e.unlessIntended(problemf(ineffective, "these two specs give the same objects"))
	case checkChange, checkBad:
		if e.Cluster == nil {
			t.Skip("it needs Exploration.Cluster")
		}
		return e.newLab(t, e.Cluster(t)).try(t, c)
	}
	t.Fatalf("%s: the check %q is none of spec, effect, change and bad", path, c.Check)
	return nil
}
