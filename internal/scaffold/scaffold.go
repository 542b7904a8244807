// Package scaffold writes a new operator, and adds kinds, versions and webhooks to one.
//
// It also writes what controller-gen and "go test -update" would, so that a project
// works before either has been run. The tests of cmd/formation compare the two.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"
)

// Project describes a new operator.
type Project struct {
	Module, Group string
	Kind          Kind
	SDK           SDK
	// SkipTidy leaves go.mod and go.sum for the user's own "go mod tidy".
	SkipTidy bool
	// Progress, if set, is told before a step that can be slow.
	Progress func(step string)
}

// Kind names a custom resource.
type Kind struct {
	Name string
	// Plural is its resource. Empty means the regular plural.
	Plural string
	// Version, if empty, is v1alpha1 in a new project, and otherwise the project's or the kind's newest.
	Version                string
	ClusterScoped, Webhook bool
}

// Result says what was written.
type Result struct {
	// Created and Updated hold paths in the project, with slashes.
	Created, Updated []string
	// Program and Sample are the paths of the operator, once built, and of the kind's sample.
	Program, Sample string
	// Notes say what the user has to look at.
	Notes []string
}

// Init writes a project into dir, which may exist if it has none of the project's
// files. After an error, dir is as it was.
func Init(ctx context.Context, dir string, p Project) (Result, error) {
	if err := errors.Join(checkModule(p.Module), checkGroup(p.Group), checkKind(p.Kind)); err != nil {
		return Result{}, err
	}
	sdk, err := p.SDK.resolve()
	if err != nil {
		return Result{}, err
	}
	v := newValues(p.Module, p.Group, p.Kind)
	v.SDK = sdk
	shared, err := v.projectFiles()
	if err != nil {
		return Result{}, err
	}
	own, err := v.kindFiles(ctx)
	if err != nil {
		return Result{}, err
	}
	if err := checkIdentifiers(v.Kind, shared, own); err != nil {
		return Result{}, err
	}

	if err := checkAbsent(dir, slices.Concat(shared, own)); err != nil {
		return Result{}, err
	}
	project := &project{module: p.Module, group: p.Group, changes: slices.Concat(shared, own)}
	if p.Kind.Webhook {
		if err := project.addWebhook(v); err != nil {
			return Result{}, err
		}
	}
	files := project.changes
	return v.result(files), write(dir, files, func() error {
		if p.SkipTidy {
			return nil
		}
		if p.Progress != nil {
			p.Progress("Running go mod tidy.")
		}
		return tidy(ctx, dir)
	})
}

// Add adds a kind to the project in dir, or to a kind that it has a version or a webhook.
// After an error, dir is as it was.
func Add(ctx context.Context, dir string, kind Kind) (Result, error) {
	if err := checkKind(kind); err != nil {
		return Result{}, err
	}
	p, err := readProject(dir)
	if err != nil {
		return Result{}, err
	}
	var v values
	if crd := p.crdOf(kind.Name); crd != nil {
		v, err = p.extendKind(*crd, kind)
	} else {
		kind.Version = cmp.Or(kind.Version, slices.MaxFunc(p.versions, version.CompareKubeAwareVersionStrings))
		v = newValues(p.module, p.group, kind)
		err = p.addKind(ctx, v)
	}
	if err == nil && kind.Webhook {
		err = p.addWebhook(v)
	}
	if err == nil {
		err = checkAbsent(dir, p.changes)
	}
	if err != nil {
		return Result{}, err
	}
	result := v.result(p.changes)
	result.Notes = p.notes
	return result, write(dir, p.changes, ctx.Err)
}

func (p *project) addKind(ctx context.Context, v values) error {
	if err := cmp.Or(p.checkResourceNames(v), p.addPackage(v)); err != nil {
		return err
	}
	files, err := v.kindFiles(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(f file) bool { return f.path == deepCopyFile(v.Version) })
	if err := p.addDeepCopies(v.Version, files[i], nil); err != nil {
		return err
	}
	return p.create(v.Kind, slices.Delete(files, i, i+1)...)
}

func (v values) result(files []file) Result {
	r := Result{Program: "bin/" + v.Name, Sample: sampleDir + "/" + v.Sample}
	for _, f := range files {
		if f.replaces {
			r.Updated = append(r.Updated, f.path)
		} else {
			r.Created = append(r.Created, f.path)
		}
	}
	return r
}

func tidy(ctx context.Context, dir string) error {
	cmd := exec.CommandContext(ctx, "go", "mod", "tidy")
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("go mod tidy was interrupted, so nothing is written: %w", context.Cause(ctx))
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("go mod tidy failed (%w), so nothing is written:\n%s\n"+
		"It needs Go 1.26, the SDK and a module proxy. If the SDK is in a folder, pass --sdk PATH.\n"+
		"To write the project anyway, pass --skip-tidy, and run 'go mod tidy' in it later",
		err, strings.Join(lines[max(0, len(lines)-12):], "\n"))
}

// readIn reads a file of a project, whose paths have slashes, less any byte-order mark.
func readIn(dir, path string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(path)))
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}
