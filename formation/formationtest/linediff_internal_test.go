package formationtest

import (
	"strings"
	"testing"
)

func TestLineDiffShowsOnlyChangesAndTheirNeighbours(t *testing.T) {
	lines := func(words string) string { return strings.ReplaceAll(words, " ", "\n") + "\n" }
	repeated := strings.Repeat("a\nb\n", 150)
	for name, c := range map[string]struct{ before, after, want string }{
		"no change":           {"a\nb\n", "a\nb", ""},
		"an added line":       {lines("a b c d e"), lines("a b c d e f"), "@@ line 3 @@\n  c\n  d\n  e\n+ f\n"},
		"a removed line":      {lines("a b c d e"), lines("b c d e"), "@@ line 1 @@\n- a\n  b\n  c\n  d\n"},
		"a changed block":     {lines("a b c"), lines("x y c"), "@@ line 1 @@\n- a\n- b\n+ x\n+ y\n  c\n"},
		"a control character": {"a", "\x1b[31m", "@@ line 1 @@\n- a\n+ \\x1b[31m\n"},
		"changes far apart": {
			lines("a b c d e f g h"), lines("x a b c d e f g y"),
			"@@ line 1 @@\n+ x\n  a\n  b\n  c\n@@ line 5 @@\n  e\n  f\n  g\n- h\n+ y\n",
		},
		"changes around repeated lines": {
			"1\n" + repeated + "1\n", "2\n" + repeated + "2\n",
			"@@ line 1 @@\n- 1\n+ 2\n  a\n  b\n  a\n@@ line 299 @@\n  b\n  a\n  b\n- 1\n+ 2\n",
		},
	} {
		if got := lineDiff(c.before, c.after); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}
