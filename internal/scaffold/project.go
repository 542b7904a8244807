package scaffold

import (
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
	versions      []string
	sources       []file // its Go files as they were found
	crds          []crds.File
	// changes are the files to write.
	changes []file
	notes   []string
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
	if err := p.readSources(dir); err != nil {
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

// readSources passes over the folders that the go command does, and over other modules.
func (p *project) readSources(root string) error {
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			_, noModule := os.Stat(filepath.Join(root, name, "go.mod"))
			if noModule == nil || name == "bin" || matches(`^([._].*|vendor|testdata|node_modules)$`, entry.Name()) {
				return fs.SkipDir
			}
		case matches(`^[^._].*\.go$`, entry.Name()):
			f := file{path: name}
			f.content, err = readIn(root, name)
			p.sources = append(p.sources, f)
			if version := path.Base(path.Dir(name)); path.Dir(name) == apiDir(version) && isVersion(version) && !slices.Contains(p.versions, version) {
				p.versions = append(p.versions, version)
			}
		}
		return err
	})
	if err == nil && p.versions == nil {
		return fmt.Errorf("there is no package such as %s", apiDir(firstVersion))
	}
	return err
}

// files returns the project's Go files and the new files, with the changes so far.
func (p *project) files() []file {
	unchanged := slices.DeleteFunc(slices.Clone(p.sources), func(f file) bool { return indexOf(p.changes, f.path) >= 0 })
	return append(unchanged, p.changes...)
}

// filesIn returns those in some folders, less the deep copies.
func (p *project) filesIn(dirs ...string) []file {
	return slices.DeleteFunc(p.files(), func(f file) bool {
		return !slices.Contains(dirs, path.Dir(f.path)) || f.path == deepCopyFile(path.Base(path.Dir(f.path)))
	})
}

func (p *project) find(path string) (f file, found bool) {
	files := p.files()
	if i := indexOf(files, path); i >= 0 {
		return files[i], true
	}
	return f, false
}

func indexOf(files []file, path string) int {
	return slices.IndexFunc(files, func(f file) bool { return f.path == path })
}

// create adds new files for a kind, unless they would declare a name a second time.
func (p *project) create(kind string, files ...file) error {
	var dirs []string
	for _, f := range files {
		dirs = append(dirs, path.Dir(f.path))
	}
	err := checkIdentifiers(kind, p.filesIn(dirs...), files)
	p.changes = append(p.changes, files...)
	return err
}

// createPages is create for templates.
func (p *project) createPages(v values, pages ...page) error {
	files, err := v.render(pages...)
	if err != nil {
		return err
	}
	return p.create(v.Kind, files...)
}

// update replaces the content of a file that exists, or is about to.
func (p *project) update(path string, content []byte) {
	if i := indexOf(p.changes, path); i >= 0 {
		p.changes[i].content = content
	} else {
		p.changes = append(p.changes, file{path: path, content: content, replaces: true})
	}
}

func (p *project) crdOf(kind string) *crds.File {
	for i, f := range p.crds {
		if f.CRD.Spec.Group == p.group && f.CRD.Spec.Names.Kind == kind {
			return &p.crds[i]
		}
	}
	return nil
}

// checkHooks looks for the variables that the files of a new kind use.
func (p *project) checkHooks() error {
	hooks, dirs := []identifier{{controllerDir, "All"}, {controllerDir, "options"}, {controllerDir, "cluster"}}, []string{controllerDir}
	for _, version := range p.versions {
		hooks, dirs = append(hooks, identifier{apiDir(version), "knownTypes"}), append(dirs, apiDir(version))
	}
	declared, err := declarations(p.filesIn(dirs...))
	if err != nil {
		return err
	}
	for _, hook := range hooks {
		if declared[hook] == "" {
			return fmt.Errorf("the package in %s no longer declares %s, which the files of a new kind use", hook.dir, hook.name)
		}
	}
	return nil
}

func (p *project) findGroup() (string, error) {
	marker := regexp.MustCompile(`(?m)^//\s*\+groupName="?([^\s"]*)`)
	dir := apiDir(p.versions[0])
	for _, f := range p.filesIn(dir) {
		if found := marker.FindSubmatch(f.content); found != nil {
			if err := checkGroup(string(found[1])); err != nil {
				return "", fmt.Errorf("%s has a +groupName that init would refuse: %w", f.path, err)
			}
			return string(found[1]), nil
		}
	}
	return "", fmt.Errorf("no file in %s has the marker +groupName, which gives a new kind its group", dir)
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
		case slices.Contains(taken, v.Singular):
			return fmt.Errorf("--kind: %q is already a name of the kind %s, in %s", v.Singular, names.Kind, where)
		case slices.Contains(taken, v.Plural):
			return fmt.Errorf("the plural %q is already a name of the kind %s, in %s: pass another with --plural", v.Plural, names.Kind, where)
		}
	}
	return nil
}
