package formationtest

import (
	"fmt"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/formation-sdk/formation/internal/tree"
)

// diffContext is how many equal lines are shown around a change.
const diffContext = 3

// lineDiff returns the lines that differ, among their neighbours. Each run of lines
// is headed by its line number in before. Control characters are escaped.
func lineDiff(before, after string) string {
	split := func(text string) []string { return strings.Split(strings.TrimRight(text, "\n"), "\n") }
	from, to := split(before), split(after)

	var b strings.Builder
	write := func(sign string, lines []string) {
		for _, line := range lines {
			b.WriteString(sign + tree.Printable(line) + "\n")
		}
	}
	// Manifests repeat most of their lines, which autoJunk would refuse to match.
	const autoJunk = false
	for _, hunk := range difflib.NewMatcherWithJunk(from, to, autoJunk, nil).GetGroupedOpCodes(diffContext) {
		fmt.Fprintf(&b, "@@ line %d @@\n", hunk[0].I1+1)
		for _, op := range hunk {
			if op.Tag == 'e' {
				write("  ", from[op.I1:op.I2])
				continue
			}
			write("- ", from[op.I1:op.I2])
			write("+ ", to[op.J1:op.J2])
		}
	}
	return b.String()
}
