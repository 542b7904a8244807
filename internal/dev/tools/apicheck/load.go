package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// loadFolder returns the public packages of the module in a folder.
func loadFolder(root string) (*apidiff.Module, error) {
	all, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedModule | packages.NeedFiles}, "./...")
	if err != nil {
		return nil, err
	}
	module := &apidiff.Module{}
	var paths []string
	for _, pkg := range all {
		if pkg.Module != nil && len(pkg.GoFiles) > 0 && isPublic(strings.TrimPrefix(pkg.PkgPath, pkg.Module.Path)) {
			module.Path, paths = pkg.Module.Path, append(paths, pkg.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s has no public Go package", root)
	}
	public, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	if err != nil {
		return nil, err
	}
	for _, pkg := range public {
		if len(pkg.Errors) > 0 {
			return nil, fmt.Errorf("%s does not compile: %w", pkg.PkgPath, pkg.Errors[0])
		}
		module.Packages = append(module.Packages, pkg.Types)
	}
	slices.SortFunc(module.Packages, func(a, b *types.Package) int { return strings.Compare(a.Path(), b.Path()) })
	return module, nil
}

// isPublic reports whether users may import the package at a path within the module.
func isPublic(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(folder string) bool {
		return folder == "internal" || folder == "cmd" || folder == "examples"
	})
}

// loadCommit is loadFolder for a commit or tag in the repository at root.
func loadCommit(root, commit string) (_ *apidiff.Module, err error) {
	work, err := os.MkdirTemp("", "apicheck")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()

	archive := filepath.Join(work, "base.tar")
	if out, err := exec.Command("git", "-C", root, "archive", "-o", archive, commit).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("git cannot export %s, so fetch it or name a recorded release: %w: %s", commit, err, bytes.TrimSpace(out))
	}
	if out, err := exec.Command("tar", "-xf", archive, "-C", work).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("tar: %w: %s", err, out)
	}
	return loadFolder(work)
}

func recordFile(root, base string) string { return filepath.Join(root, releasedFolder, base+".api.gz") }

// writeRecord stores a commit's public packages as compressed export data. The data
// has no positions, which would hold the paths of the machine that wrote it.
func writeRecord(root, commit string) error {
	module, err := loadCommit(root, commit)
	if err != nil {
		return err
	}
	var record bytes.Buffer
	compressed := gzip.NewWriter(&record)
	if err := errors.Join(gcexportdata.WriteBundle(compressed, token.NewFileSet(), module.Packages), compressed.Close()); err != nil {
		return err
	}
	return os.WriteFile(recordFile(root, commit), record.Bytes(), 0o644)
}

func readRecord(root, base string) (*apidiff.Module, error) {
	file := recordFile(root, base)
	record, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	module := &apidiff.Module{}
	data, err := gzip.NewReader(bytes.NewReader(record))
	if err == nil {
		module.Packages, err = gcexportdata.ReadBundle(data, token.NewFileSet(), map[string]*types.Package{})
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, so write it again with make apirecord: %w", file, err)
	}
	return module, nil
}
