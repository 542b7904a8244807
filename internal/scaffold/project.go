package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/formation-sdk/formation/internal/crds"
)

// project is what Add needs to know of an operator. It is read from the code, so
// there is no project file to keep in step.
type project struct {
	module, group string
	sources       []file // of the API and controller packages, less the deep copies
	deepCopies    []byte // nil if there are none
	crds          []crds.File
}

func readProject(dir string) (*project, error) {
	var (
		p   project
		err error
	)
	if p.module, err = moduleOf(dir); err != nil {
		return nil, fmt.Errorf("found no project (%w): run this in the folder that 'formation init' wrote, or pass --dir", err)
	}
	if err := checkModule(p.module); err != nil {
		return nil, fmt.Errorf("go.mod has a module that init would refuse: %w", err)
	}
	if err := errors.Join(p.readSources(dir, apiDir), p.readSources(dir, controllerDir)); err != nil {
		return nil, fmt.Errorf("the project does not have the layout that 'formation init' writes: %w", err)
	}
	if err := p.checkHooks(); err != nil {
		return nil, err
	}
	if p.group, err = p.findGroup(); err != nil {
		return nil, err
	}
	folder := os.DirFS(filepath.Join(dir, crdDir))
	if names, _ := fs.Glob(folder, "*.yaml"); names != nil { // the user may have removed the first kind
		if p.crds, err = crds.Read(crdDir, []fs.FS{folder}); err != nil {
			return nil, err
		}
	}
	return &p, nil
}

func (p *project) readSources(root, dir string) error {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() || !matches(`^[^._].*\.go$`, entry.Name()) {
			continue
		}
		f := file{path: path.Join(dir, entry.Name())}
		if f.content, err = readIn(root, f.path); err != nil {
			return err
		}
		if f.path == deepCopyFile {
			p.deepCopies = f.content
		} else {
			p.sources = append(p.sources, f)
		}
	}
	return nil
}

// checkHooks looks for the variables that the files of a new kind use.
func (p *project) checkHooks() error {
	declared, err := declarations(p.sources)
	if err != nil {
		return err
	}
	for _, hook := range []identifier{{apiDir, "knownTypes"}, {controllerDir, "All"}, {controllerDir, "options"}, {controllerDir, "cluster"}} {
		if declared[hook] == "" {
			return fmt.Errorf("the package in %s no longer declares %s, which the files of a new kind use", hook.dir, hook.name)
		}
	}
	return nil
}

func (p *project) findGroup() (string, error) {
	marker := regexp.MustCompile(`(?m)^//\s*\+groupName="?([^\s"]*)`)
	for _, f := range p.sources {
		if found := marker.FindSubmatch(f.content); found != nil && path.Dir(f.path) == apiDir {
			if err := checkGroup(string(found[1])); err != nil {
				return "", fmt.Errorf("%s has a +groupName that init would refuse: %w", f.path, err)
			}
			return string(found[1]), nil
		}
	}
	return "", fmt.Errorf("no file in %s has the marker +groupName, which gives a new kind its group", apiDir)
}

// checkResourceNames refuses a CRD that the API server would store and never serve.
func (p *project) checkResourceNames(v values) error {
	for _, f := range p.crds {
		if f.CRD.Spec.Group != v.Group {
			continue
		}
		names := f.CRD.Spec.Names
		taken := append([]string{names.Singular, names.Plural}, names.ShortNames...)
		switch where := path.Join(crdDir, f.Path); {
		case names.Kind == v.Kind:
			return fmt.Errorf("--kind: the project has the kind %s already, in %s", v.Kind, where)
		case slices.Contains(taken, v.Singular):
			return fmt.Errorf("--kind: %q is already a name of the kind %s, in %s", v.Singular, names.Kind, where)
		case slices.Contains(taken, v.Plural):
			return fmt.Errorf("the plural %q is already a name of the kind %s, in %s: pass another with --plural", v.Plural, names.Kind, where)
		}
	}
	return nil
}
