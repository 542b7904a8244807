package scaffold

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
)

// An identifier is a name at the top level of the package in dir.
type identifier struct{ dir, name string }

// checkIdentifiers refuses a kind whose files would declare a name a second time,
// as SiteList and SiteSpec would beside Site.
func checkIdentifiers(kind string, existing, added []file) error {
	taken, err := declarations(existing)
	if err != nil {
		return err
	}
	wanted, err := declarations(added)
	if err != nil {
		return err
	}
	for _, id := range slices.SortedFunc(maps.Keys(wanted), func(a, b identifier) int { return strings.Compare(a.name, b.name) }) {
		if where := taken[id]; where != "" {
			return fmt.Errorf("--kind: %q needs the Go name %s, which %s has taken: choose another kind", kind, id.name, where)
		}
	}
	return nil
}

// declarations returns the path of the file that declares each identifier.
func declarations(files []file) (map[identifier]string, error) {
	declared := map[identifier]string{}
	for _, f := range files {
		if path.Ext(f.path) != ".go" {
			continue
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), f.path, f.content, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(syntax.Name.Name, "_test") { // a package of its own
			continue
		}
		for _, decl := range syntax.Decls {
			for _, name := range namesIn(decl) {
				declared[identifier{path.Dir(f.path), name.Name}] = f.path
			}
		}
	}
	return declared, nil
}

func namesIn(decl ast.Decl) (names []*ast.Ident) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil && decl.Name.Name != "init" {
			names = append(names, decl.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			}
		}
	}
	return names
}
