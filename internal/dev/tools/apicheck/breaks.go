package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
)

const upgradeHeading = "### Upgrade steps"

// listedBreaks returns the lines of a list, without comments and empty lines.
func listedBreaks(list string) (breaks []string) {
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			breaks = append(breaks, line)
		}
	}
	return breaks
}

// checkBreaks returns an error for each break that is not allowed, and for each allowed
// one that does not occur or that has no upgrade step.
func checkBreaks(changes []apidiff.Change, allowed []string, listFile, changelog string) error {
	var (
		breaks []string
		errs   []error
	)
	for _, change := range changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	slices.Sort(breaks)
	for _, message := range breaks {
		if !slices.Contains(allowed, message) {
			errs = append(errs, fmt.Errorf("%s\n\tis a break: undo it, or add that line to %s and an upgrade step to %s", message, listFile, changelogFile))
		}
	}
	explained := namesInUpgradeSteps(changelog)
	for _, message := range allowed {
		switch name := brokenName(message); {
		case !slices.Contains(breaks, message):
			errs = append(errs, fmt.Errorf("%s\n\tdoes not occur: remove it from %s", message, listFile))
		case !slices.Contains(explained, name):
			errs = append(errs, fmt.Errorf("%s\n\thas no upgrade step: name `%s` under %q in the first section of %s", message, name, upgradeHeading, changelogFile))
		}
	}
	return errors.Join(errs...)
}

// brokenName returns the identifier or package that one of apidiff's messages is about,
// such as Group for "./formation.(*Formation).Group: removed".
func brokenName(message string) string {
	subject, _, _ := strings.Cut(message, ": ")
	subject, _, _ = strings.Cut(subject, ", method set of ")
	return subject[strings.LastIndexAny(subject, "./")+1:]
}

// namesInUpgradeSteps returns the identifiers in backquotes in the upgrade steps of the
// changelog's first section. The later sections are about earlier releases.
func namesInUpgradeSteps(changelog string) (names []string) {
	_, section, _ := strings.Cut(changelog, "\n## ")
	section, _, _ = strings.Cut(section, "\n## ")
	_, steps, _ := strings.Cut(section, upgradeHeading)
	steps, _, _ = strings.Cut(steps, "\n### ")
	identifier := regexp.MustCompile(`\w+`)
	for _, code := range regexp.MustCompile("`[^`]+`").FindAllString(steps, -1) {
		names = append(names, identifier.FindAllString(code, -1)...)
	}
	return names
}
