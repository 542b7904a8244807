// Command apicheck holds a module's public Go API against that of an earlier commit.
//
//	apicheck [-record] ROOT BASE
//
// It prints the compatible changes, and fails unless the breaks are exactly those that
// are listed for BASE, each with an upgrade step in the changelog. With -record it
// instead stores BASE's API, so that later comparisons need no git history.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/exp/apidiff"
)

// These paths are relative to the module's root. The folder has BASE.api.gz and BASE.breaks.txt.
const (
	releasedFolder = "internal/dev/tools/released"
	changelogFile  = "CHANGELOG.md"
)

func main() {
	record := flag.Bool("record", false, "store the API of BASE, and compare nothing")
	flag.Parse()
	var err error
	switch root, base := flag.Arg(0), flag.Arg(1); {
	case flag.NArg() != 2:
		err = errors.New("usage: apicheck [-record] ROOT BASE")
	case *record:
		err = writeRecord(root, base)
	default:
		err = compare(os.Stdout, root, base)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func compare(out io.Writer, root, base string) error {
	released, err := readRecord(root, base)
	if errors.Is(err, fs.ErrNotExist) {
		released, err = loadCommit(root, base)
	}
	if err != nil {
		return err
	}
	current, err := loadFolder(root)
	if err != nil {
		return err
	}
	released.Path = current.Path // a record has only packages
	report := apidiff.ModuleChanges(released, current)
	if err := report.TextCompatible(out); err != nil {
		return err
	}

	listFile := filepath.Join(releasedFolder, base+".breaks.txt")
	list, err := os.ReadFile(filepath.Join(root, listFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	changelog, err := os.ReadFile(filepath.Join(root, changelogFile))
	if err != nil {
		return err
	}
	allowed := listedBreaks(string(list))
	if err := checkBreaks(report.Changes, allowed, listFile, string(changelog)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "The API is compatible with %s (%d packages, %d allowed breaks).\n", base, len(released.Packages), len(allowed))
	return err
}
