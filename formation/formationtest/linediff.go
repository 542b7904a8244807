package formationtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/formation-sdk/formation/internal/tree"
)

// diffContext is how many equal lines are shown around a change.
const diffContext = 3

// lineDiff prints cmp's comparison as whole lines. Its own report of two texts turns
// to quoted runs of bytes when a change is small, and gives no line numbers.
func lineDiff(before, after string) string {
	split := func(text string) []string { return strings.Split(strings.TrimRight(text, "\n"), "\n") }
	var r lineReporter
	cmp.Equal(split(before), split(after), cmp.Reporter(&r))

	var b strings.Builder
	number, skipped := 1, true
	for i, line := range r.lines {
		near := r.lines[max(i-diffContext, 0):min(i+diffContext+1, len(r.lines))]
		shown := slices.ContainsFunc(near, func(line string) bool { return line[0] != ' ' })
		if shown && skipped {
			fmt.Fprintf(&b, "@@ line %d @@\n", number)
		}
		if shown {
			b.WriteString(tree.Printable(line) + "\n")
		}
		if skipped = !shown; line[0] != '+' {
			number++
		}
	}
	return b.String()
}

// lineReporter collects the lines of both texts, each after a space, "-" or "+".
type lineReporter struct {
	step  cmp.PathStep
	lines []string
}

func (r *lineReporter) PushStep(step cmp.PathStep) { r.step = step }
func (r *lineReporter) PopStep()                   {}

func (r *lineReporter) Report(result cmp.Result) {
	before, after := r.step.Values()
	if result.Equal() {
		r.lines = append(r.lines, "  "+before.String())
		return
	}
	if before.IsValid() {
		r.lines = append(r.lines, "- "+before.String())
	}
	if after.IsValid() {
		r.lines = append(r.lines, "+ "+after.String())
	}
}
