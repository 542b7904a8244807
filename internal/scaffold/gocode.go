package scaffold

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"
)

// goCode is a user's Go file that is being edited. The edits are made in its text, so every comment stays where it is.
type goCode struct {
	file
	syntax *ast.File
	edits  []textEdit
}

type textEdit struct {
	from, to token.Pos
	text     string
}

func parse(f file) (*goCode, error) {
	syntax, err := parser.ParseFile(token.NewFileSet(), f.path, f.content, parser.ParseComments|parser.SkipObjectResolution)
	return &goCode{file: f, syntax: syntax}, err
}

func (c *goCode) replace(node ast.Node, text string) {
	c.edits = append(c.edits, textEdit{node.Pos(), node.End(), text})
}

func (c *goCode) insert(at token.Pos, text string) { c.edits = append(c.edits, textEdit{at, at, text}) }

func (c *goCode) offset(at token.Pos) int { return int(at - c.syntax.FileStart) }

func (c *goCode) text(node ast.Node) string {
	return string(c.content[c.offset(node.Pos()):c.offset(node.End())])
}

// result returns the edited file, formatted.
func (c *goCode) result() ([]byte, error) {
	slices.SortStableFunc(c.edits, func(a, b textEdit) int { return cmp.Compare(a.from, b.from) })
	content := slices.Clone(c.content)
	for _, e := range slices.Backward(c.edits) {
		content = slices.Replace(content, c.offset(e.from), c.offset(e.to), []byte(e.text)...)
	}
	formatted, err := format.Source(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	return formatted, nil
}

func (c *goCode) setPackage(name string) { c.replace(c.syntax.Name, name) }

func pathOf(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
	return unquoted
}

func nameOf(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(pathOf(spec))
}

func (c *goCode) importOf(path string) *ast.ImportSpec {
	if i := slices.IndexFunc(c.syntax.Imports, func(spec *ast.ImportSpec) bool { return pathOf(spec) == path }); i >= 0 {
		return c.syntax.Imports[i]
	}
	return nil
}

// uses returns the selections from a package, such as v1.Site.
func (c *goCode) uses(name string) (found []*ast.SelectorExpr) {
	for node := range ast.Preorder(c.syntax) {
		if selection, ok := node.(*ast.SelectorExpr); ok {
			if from, ok := selection.X.(*ast.Ident); ok && from.Name == name {
				found = append(found, selection)
			}
		}
	}
	return found
}

// names returns the identifiers that may refer to something at the top level of the file's package.
func (c *goCode) names() sets.Set[string] {
	names, notReferences := sets.New[string](), sets.New[ast.Node](c.syntax.Name)
	for node := range ast.Preorder(c.syntax) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			notReferences.Insert(node.Sel)
		case *ast.CompositeLit:
			_, isMap := node.Type.(*ast.MapType)
			_, isArray := node.Type.(*ast.ArrayType)
			for _, element := range node.Elts {
				if field, ok := element.(*ast.KeyValueExpr); ok && !isMap && !isArray {
					notReferences.Insert(field.Key)
				}
			}
		case *ast.FuncDecl:
			notReferences.Insert(node.Name)
		case *ast.Field:
			for _, name := range node.Names {
				notReferences.Insert(name)
			}
		case *ast.Ident:
			if !notReferences.Has(node) {
				names.Insert(node.Name)
			}
		}
	}
	return names
}

// declarationOf returns the import declaration that has the spec.
func (c *goCode) declarationOf(spec *ast.ImportSpec) (decl *ast.GenDecl) {
	for _, d := range c.syntax.Decls {
		if d.Pos() <= spec.Pos() && spec.End() <= d.End() {
			decl, _ = d.(*ast.GenDecl)
		}
	}
	return decl
}

// addImport puts the spec after another, which may be nil.
func (c *goCode) addImport(spec string, after *ast.ImportSpec) {
	switch {
	case after == nil:
		c.insert(c.syntax.Name.End(), "\n\nimport "+spec)
	case c.declarationOf(after).Lparen.IsValid():
		c.insert(after.End(), "\n"+spec)
	default:
		c.insert(after.End(), "\nimport "+spec)
	}
}

func (c *goCode) removeImport(spec *ast.ImportSpec) {
	if decl := c.declarationOf(spec); !decl.Lparen.IsValid() {
		c.replace(decl, "")
		return
	}
	indent := 0
	for at := c.offset(spec.Pos()); slices.Contains([]byte(" \t"), c.content[at-indent-1]); {
		indent++
	}
	if c.content[c.offset(spec.Pos())-indent-1] == '\n' {
		indent++ // an empty line would part the group
	}
	c.edits = append(c.edits, textEdit{spec.Pos() - token.Pos(indent), spec.End(), ""})
}

// matchImports drops the imports that the file does not use, and adds those of another that it does.
func (c *goCode) matchImports(other *goCode) {
	var last *ast.ImportSpec
	imported := sets.New[string]()
	for _, spec := range c.syntax.Imports {
		if len(c.uses(nameOf(spec))) == 0 {
			c.removeImport(spec)
		} else {
			last = spec
			imported.Insert(nameOf(spec))
		}
	}
	for _, spec := range other.syntax.Imports {
		if len(c.uses(nameOf(spec))) > 0 && !imported.Has(nameOf(spec)) {
			c.addImport(other.text(spec), last)
		}
	}
}

// usesAny reports whether the file takes one of the names from a package.
func (c *goCode) usesAny(path string, names sets.Set[string]) bool {
	spec := c.importOf(path)
	return spec != nil && slices.ContainsFunc(c.uses(nameOf(spec)), func(use *ast.SelectorExpr) bool { return names.Has(use.Sel.Name) })
}

// retarget has the file take some names from another package, and reports whether it uses any of them.
func (c *goCode) retarget(fromPath, toPath string, names sets.Set[string]) bool {
	from := c.importOf(fromPath)
	if from == nil {
		return false
	}
	all := c.uses(nameOf(from))
	moved := slices.DeleteFunc(slices.Clone(all), func(use *ast.SelectorExpr) bool { return !names.Has(use.Sel.Name) })
	if len(moved) == 0 {
		return false
	}
	to, name, spec := c.importOf(toPath), path.Base(toPath), strconv.Quote(toPath)
	if c.names().Has(name) { // as v1 often is, for a package of Kubernetes
		name = "own" + name
		spec = name + " " + spec
	}
	switch leavesNone := len(moved) == len(all); {
	case to != nil && leavesNone:
		name = nameOf(to)
		c.removeImport(from)
	case to != nil:
		name = nameOf(to)
	case leavesNone:
		c.replace(from, spec)
	default:
		c.addImport(spec, from)
	}
	for _, use := range moved {
		c.replace(use.X, name)
	}
	return true
}
