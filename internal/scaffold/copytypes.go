package scaffold

import (
	"fmt"
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// copyTypes copies the file that declares a kind to another version, with the files that it needs.
// It returns the names of the first, and those of the rest.
func (p *project) copyTypes(v values, version string) (own, shared sets.Set[string], _ error) {
	sources, err := p.sourcesOf(v)
	if err != nil {
		return nil, nil, err
	}
	present, err := declarations(p.filesIn(apiDir(version)))
	if err != nil {
		return nil, nil, err
	}
	own, shared, copied := sets.New(sources[0].declared()...), sets.New[string](), sets.New[string]()
	for i, code := range sources {
		names := code.declared()
		missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return present[identifier{apiDir(version), name}] != "" })
		if i > 0 {
			shared.Insert(names...)
		}
		if cameWithAnotherKind := i > 0 && len(missing) < len(names); cameWithAnotherKind {
			if len(missing) > 0 {
				return nil, nil, fmt.Errorf("--version: %s lacks %s, and has the rest of %s: copy it there", apiDir(version), missing[0], code.path)
			}
			p.notes = append(p.notes, fmt.Sprintf("%s has the types of %s already: if they differ, run 'make generate', and mend the conversion", apiDir(version), code.path))
			continue
		}
		copied.Insert(names...)
		code.setPackage(version)
		content, err := code.result()
		if err == nil {
			err = p.create(v.Kind, file{path: path.Join(apiDir(version), path.Base(code.path)), content: content})
		}
		if err != nil {
			return nil, nil, err
		}
	}
	deepCopies, found := p.find(deepCopyFile(v.Version))
	if !found {
		return nil, nil, fmt.Errorf("%s is missing: run 'make generate'", deepCopyFile(v.Version))
	}
	return own, shared, p.addDeepCopies(version, deepCopies, copied)
}

// sourcesOf returns the file that declares a kind, and then those with the names that it uses and the methods of its types.
func (p *project) sourcesOf(v values) (needed []*goCode, _ error) {
	var rest []*goCode
	for _, f := range p.filesIn(apiDir(v.Version)) {
		code, err := parse(f)
		if err != nil {
			return nil, err
		}
		switch {
		case slices.Contains(code.declared(), v.Kind):
			needed = append(needed, code)
		case !matches(`(_test|conversion)\.go$`, f.path): // each version has its own
			rest = append(rest, code)
		}
	}
	if needed == nil {
		return nil, fmt.Errorf("--version: no file in %s declares the type %s", apiDir(v.Version), v.Kind)
	}
	for i := 0; i < len(needed); i++ {
		used, declared := needed[i].names().Delete("knownTypes", "GroupVersion", "AddToScheme"), needed[i].declared()
		if slices.Contains(declared, "knownTypes") {
			return nil, fmt.Errorf("--version: %s needs something in %s, which each version has for itself: move it to a file of its own", v.Kind, needed[i].path)
		}
		for _, other := range p.crds {
			if kind := other.CRD.Spec.Names.Kind; kind != v.Kind && slices.Contains(declared, kind) {
				return nil, fmt.Errorf("--version: %s needs %s, which also declares the kind %s: move what the two share to a file of its own", v.Kind, needed[i].path, kind)
			}
		}
		rest = slices.DeleteFunc(rest, func(code *goCode) bool {
			isNeeded := used.HasAny(code.declared()...) || code.receivers().HasAny(declared...)
			if isNeeded {
				needed = append(needed, code)
			}
			return isNeeded
		})
	}
	return needed, nil
}

func (c *goCode) declared() (names []string) {
	for _, decl := range c.syntax.Decls {
		for _, name := range namesIn(decl) {
			if name.Name != "_" {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

func (c *goCode) receivers() sets.Set[string] {
	names := sets.New[string]()
	for _, decl := range c.syntax.Decls {
		if method, ok := decl.(*ast.FuncDecl); ok && method.Recv.NumFields() == 1 {
			names.Insert(strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*"))
		}
	}
	return names
}

// copyMarkers gives a new package those markers of another that shape the schemas of all its types.
func (p *project) copyMarkers(from, to string, isNew bool) error {
	wanted, err := p.validationMarkers(from)
	if err != nil {
		return err
	}
	present, err := p.validationMarkers(to)
	if err != nil || slices.Equal(wanted, present) {
		return err
	}
	if !isNew {
		p.notes = append(p.notes, fmt.Sprintf("%s and %s have different package markers: run 'make generate', and compare the two schemas", apiDir(from), apiDir(to)))
		return nil
	}
	f, _ := p.find(apiDir(to) + "/groupversion_info.go") // it has just been made
	p.update(f.path, []byte(strings.Replace(string(f.content), "\npackage ", "\n"+strings.Join(wanted, "\n")+"\npackage ", 1)))
	return nil
}

func (p *project) validationMarkers(version string) (markers []string, _ error) {
	for _, f := range p.filesIn(apiDir(version)) {
		code, err := parse(f)
		if err != nil {
			return nil, err
		}
		for _, group := range code.syntax.Comments {
			for _, comment := range group.List {
				if comment.Pos() < code.syntax.Package && matches(`^//\s*\+kubebuilder:validation:`, comment.Text) {
					markers = append(markers, comment.Text)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(markers))), nil
}
