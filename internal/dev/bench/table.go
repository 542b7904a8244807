package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

type row struct {
	title   string
	results map[contender][]result
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r row) values(who contender, of func(result) float64) (values []float64) {
	for _, got := range r.results[who] {
		values = append(values, of(got))
	}
	return values
}

// compare returns the two medians, and their ratio.
func (r row) compare(format string, of func(result) float64) string {
	theirs, mine := median(r.values(peer, of)), median(r.values(ours, of))
	if theirs == 0 {
		return fmt.Sprintf(format, mine)
	}
	return fmt.Sprintf(format+" → "+format+" (%.2f×)", theirs, mine, mine/theirs)
}

// printTable prints Markdown. Each cell has the peer's median, and then ours.
func printTable(w io.Writer, rows []row) {
	line := func(cells ...string) { _, _ = fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }
	line("Scenario", "Seconds", "Floor", "CPU seconds", "The API server's", "Peak MiB", "Writes", "Reads", "Events", "Conflicts, worst", "At rest, worst", "Status lag in ms, worst")
	line(slices.Repeat([]string{"---"}, 12)...)
	for _, r := range rows {
		seconds := func(got result) float64 { return got.elapsed.Seconds() }
		counts := func(summary func([]float64) float64, of func(result) int) string {
			number := func(got result) float64 { return float64(of(got)) }
			if len(r.results[peer]) == 0 {
				return fmt.Sprintf("%.0f", summary(r.values(ours, number)))
			}
			return fmt.Sprintf("%.0f → %.0f", summary(r.values(peer, number)), summary(r.values(ours, number)))
		}
		worst := func(values []float64) float64 { return slices.Max(append(values, 0)) }
		least, lag := "–", counts(worst, func(got result) int { return int(got.lag.Milliseconds()) })
		if strings.Trim(lag, "0 →") == "" { // it is not measured in this scenario
			lag = "–"
		}
		if len(r.results[floor]) > 0 && len(r.results[peer]) > 0 {
			least = fmt.Sprintf("%.2f×", median(r.values(floor, seconds))/median(r.values(peer, seconds)))
		}
		line(r.title, r.compare("%.2f", seconds), least,
			r.compare("%.2f", func(got result) float64 { return got.cpu.Seconds() }),
			r.compare("%.2f", func(got result) float64 { return got.serverCPU.Seconds() }),
			r.compare("%.0f", func(got result) float64 { return got.peakMiB }),
			counts(median, func(got result) int { return got.requests.writes() }),
			counts(median, func(got result) int { return got.requests.reads() }),
			counts(median, func(got result) int { return got.requests.events() }),
			counts(worst, func(got result) int { return got.requests.conflicts() }),
			counts(worst, func(got result) int { return got.idle }), lag)
	}
}

// printGrowth prints what one object costs in the larger run, over what it does at the usual size.
func printGrowth(w io.Writer, rows []row, scale float64) {
	header := "\n| Per object | Time | CPU | Peak memory |\n| --- | --- | --- | --- |\n"
	for _, r := range rows {
		if len(r.results[small]) == 0 {
			continue
		}
		growth := func(of func(result) float64) float64 {
			return median(r.values(ours, of)) / median(r.values(small, of)) / scale
		}
		_, _ = fmt.Fprintf(w, "%s| %s | %.2f× | %.2f× | %.2f× |\n", header, r.title,
			growth(func(got result) float64 { return got.elapsed.Seconds() }),
			growth(func(got result) float64 { return got.cpu.Seconds() }),
			growth(func(got result) float64 { return got.peakMiB }))
		header = ""
	}
}
