package stored

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// Some keys are only read, or are there for a moment, so no snapshot would notice a new name.
func TestKeysInTheCodeAreThoseThatTheManualPromises(t *testing.T) {
	root, used := os.DirFS("../../.."), sets.New[string]()
	find := func(into sets.Set[string], file, pattern string) {
		text, err := fs.ReadFile(root, file)
		expect.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			into.Insert(string(match[1]))
		}
	}
	for _, folder := range []string{"builders", "controllers", "formation", "internal/podupdate", "resources", "status"} {
		expect.NoError(t, fs.WalkDir(root, folder, func(file string, _ fs.DirEntry, err error) error {
			if file == "formation/formationtest" {
				return fs.SkipDir
			}
			if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
				find(used, file, `"(formation/[a-z][a-z.-]*)"`)
			}
			return err
		}))
	}
	used.Delete("formation/unowned") // the name of an index

	const manual = "docs/reference/compatibility.md"
	promised := sets.New[string]()
	find(promised, manual, "`(formation/[a-z][a-z.-]*)[A-Z.]*`")
	if lost := promised.Difference(used); len(lost) > 0 {
		t.Errorf("clusters have these keys, and the code no longer knows them: %q", sets.List(lost))
	}
	if added := used.Difference(promised); len(added) > 0 {
		t.Errorf("these keys are new: if they are to stay for good, add them to %s: %q", manual, sets.List(added))
	}
}
