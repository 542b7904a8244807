package manual

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/formation-sdk/formation/formation/formationtest"
)

const root = "../../.."

// ownTest is run, and its snippets are compiled, by the tests of the formation command.
const ownTest = "docs/tutorial.md"

// files returns the content of each file with the suffix, by its path from the root.
func files(t *testing.T, suffix string) map[string]string {
	t.Helper()
	found, tree := map[string]string{}, os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".git" && entry.IsDir(): // in a worktree it is a file, and SkipDir would skip its siblings
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			content, err := fs.ReadFile(tree, name)
			found[name] = strings.ReplaceAll(string(content), "\r\n", "\n")
			return err
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("no %s files: %v", suffix, err)
	}
	return found
}

type block struct{ place, text string }

// blocks returns the fenced blocks that open with the given lines.
func blocks(t *testing.T, opening string) (found []block) {
	t.Helper()
	pattern := regexp.MustCompile("(?ms)^" + regexp.QuoteMeta(opening) + "\n(.*?)^```$")
	for name, page := range files(t, ".md") {
		for _, at := range pattern.FindAllStringSubmatchIndex(page, -1) {
			if name != ownTest {
				found = append(found, block{fmt.Sprintf("%s:%04d", name, strings.Count(page[:at[0]], "\n")+1), page[at[2]:at[3]]})
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("no block opens with %q", opening)
	}
	slices.SortFunc(found, func(a, b block) int { return strings.Compare(a.place, b.place) })
	return found
}

// flatten drops indentation, alignment and empty lines.
func flatten(code string) string {
	var b strings.Builder
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			b.WriteString("\n" + strings.Join(words, " ") + "\n")
		}
	}
	return b.String()
}

func isExcerpt(snippet, source string) bool {
	for part := range strings.SplitSeq(snippet, "\n// ...\n") {
		var found bool
		if _, source, found = strings.Cut(source, part); !found {
			return false
		}
	}
	return true
}

func TestGoSnippetsAreExcerptsOfCompiledCode(t *testing.T) {
	var sources []string
	for _, source := range files(t, ".go") {
		sources = append(sources, flatten(source))
	}
	for _, b := range blocks(t, "```go") {
		snippet := flatten(b.text)
		if !slices.ContainsFunc(sources, func(source string) bool { return isExcerpt(snippet, source) }) {
			t.Errorf("%s: no Go file has these lines:\n%s", b.place, b.text)
		}
	}
}

func TestCommandsRun(t *testing.T) {
	cluster := formationtest.Shared(formationtest.Options{})(t)
	tools := filepath.Dir(cluster.Kubectl(t.Context()).Path)
	for _, b := range blocks(t, "<!-- run -->\n```sh") {
		cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", b.text)
		cmd.Dir = root
		cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig(), "KUBECACHEDIR="+t.TempDir(), "KUBERC=off",
			"PATH="+tools+string(filepath.ListSeparator)+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s\n%s", b.place, err, b.text, out)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	code := regexp.MustCompile("(?s)```.*?```")
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]*))?\)`).FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading #%s", name, target, link[2])
			}
		}
	}
}

func anchors(page string) (found []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(strings.ToLower(page), -1) {
		found = append(found, strings.ReplaceAll(regexp.MustCompile(`[^a-z0-9 -]`).ReplaceAllString(heading[1], ""), " ", "-"))
	}
	return found
}
