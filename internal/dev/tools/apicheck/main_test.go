package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const releasedSource = `package shop
type Cart struct{ Size int }
func (*Cart) Add(item string) {}
type Payer interface{ Pay() }
`

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// exportedRelease returns a module that has a record of its release v1, and no git history.
func exportedRelease(t *testing.T) (root string) {
	t.Helper()
	root = t.TempDir()
	writeFiles(t, root, map[string]string{
		"go.mod":                          "module example.com/m\ngo 1.26\n",
		"shop/shop.go":                    releasedSource,
		"tax/tax.go":                      "package tax\n",
		"shop/internal/db/db.go":          "package db\nfunc Open() {}\n",
		releasedFolder + "/v1.breaks.txt": "",
	})
	commit := exec.Command("sh", "-c", `git init -q && git add . && git tag v1 "$(git write-tree)"`)
	commit.Dir, commit.Env = root, []string{"PATH=" + os.Getenv("PATH")} // without the user's git settings
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := writeRecord(root, "v1"); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(filepath.Join(root, ".git")); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestOnlyListedAndExplainedBreaksPassWithNoHistory(t *testing.T) {
	const (
		source, list = "shop/shop.go", releasedFolder + "/v1.breaks.txt"
		removal      = "./shop.(*Cart).Add: removed"
		steps        = "# Changelog\n## Unreleased\n### Upgrade steps\n"
		step         = "- Call `Put` in place of `Cart.Add`.\n"
	)
	edited := func(from, to string) string { return strings.Replace(releasedSource, from, to, 1) }
	renamed := edited("Add", "Put")
	release := exportedRelease(t)
	for name, c := range map[string]struct {
		files map[string]string
		want  string // a part of the error, or empty for none
	}{
		"no change":                  {nil, ""},
		"an addition":                {map[string]string{source: releasedSource + "func New() {}"}, ""},
		"a change to what is hidden": {map[string]string{"shop/internal/db/db.go": "package db"}, ""},
		"an explained break":         {map[string]string{source: renamed, list: "# why\n\n" + removal + "\n", changelogFile: steps + step}, ""},

		"a removed method":          {map[string]string{source: renamed, changelogFile: steps + step}, removal + "\n\tis a break"},
		"a changed field":           {map[string]string{source: edited("Size int", "Size string")}, "Cart.Size: changed"},
		"a method for an interface": {map[string]string{source: edited("Pay()", "Pay(); Refund()")}, "Payer.Refund: added"},
		"a removed package":         {map[string]string{"tax/tax.go": "//go:build ignore\n\npackage tax"}, "package example.com/m/tax: removed"},
		"code that does not build":  {map[string]string{source: releasedSource + "var X Y"}, "does not compile"},
		"a break that is gone":      {map[string]string{list: removal, changelogFile: steps + step}, removal + "\n\tdoes not occur"},
		"a break with no step":      {map[string]string{source: renamed, list: removal, changelogFile: steps + "- Add `AddAll`.\n### Added\n" + step}, "has no upgrade step"},
		"a step of an old release":  {map[string]string{source: renamed, list: removal, changelogFile: "# Changelog\n## Unreleased\n## v1\n### Upgrade steps\n" + step}, "has no upgrade step"},
		"a damaged record":          {map[string]string{releasedFolder + "/v1.api.gz": ""}, "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			if err := os.CopyFS(root, os.DirFS(release)); err != nil {
				t.Fatal(err)
			}
			writeFiles(t, root, map[string]string{changelogFile: steps})
			writeFiles(t, root, c.files)
			err := compare(io.Discard, root, "v1")
			if c.want == "" && err != nil {
				t.Errorf("got %v, want no error", err)
			}
			if c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
	if err := compare(io.Discard, release, "v2"); err == nil || !strings.Contains(err.Error(), "git cannot export v2") {
		t.Errorf("with neither a record nor history: got %v", err)
	}
}

func TestBrokenNameIsTheLastIdentifier(t *testing.T) {
	for message, want := range map[string]string{
		"./formation.New: changed from func() to func(a.B)":                                   "New",
		"./builders.(*object[Self, Object]).Clone, method set of *DeploymentBuilder: removed": "Clone",
		"package example.com/m/formation/rollout: removed":                                    "rollout",
	} {
		if got := brokenName(message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}
