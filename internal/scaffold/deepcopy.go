package scaffold

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// deepCopies is controller-gen's file, taken apart.
type deepCopies struct {
	header  []byte
	methods map[string][]byte // by the name of their type
}

// addDeepCopies puts the methods of new types where controller-gen would, and keeps the others as they
// are, since the user's types may have changed in any way. It takes those of the named types, or with nil all.
func (p *project) addDeepCopies(version string, source file, only sets.Set[string]) error {
	more, err := splitDeepCopies(source)
	if err != nil {
		return err
	}
	maps.DeleteFunc(more.methods, func(name string, _ []byte) bool { return only != nil && !only.Has(name) })
	target, exists := p.find(deepCopyFile(version))
	all := deepCopies{header: more.header, methods: map[string][]byte{}}
	if exists {
		if all, err = splitDeepCopies(target); err != nil {
			return err
		}
	}
	maps.Copy(all.methods, more.methods)
	merged := file{path: deepCopyFile(version), content: all.header}
	for _, name := range slices.Sorted(maps.Keys(all.methods)) {
		merged.content = append(merged.content, all.methods[name]...)
	}
	from, err := parse(source)
	if err != nil {
		return err
	}
	code, err := parse(merged)
	if err != nil {
		return err
	}
	code.setPackage(version)
	code.matchImports(from)
	if merged.content, err = code.result(); exists {
		p.update(merged.path, merged.content)
	} else {
		p.changes = append(p.changes, merged)
	}
	return err
}

func splitDeepCopies(f file) (deepCopies, error) {
	content := f.content
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, f.path, content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return deepCopies{}, fmt.Errorf("%w: remove the file, and run 'make generate'", err)
	}
	if !ast.IsGenerated(syntax) {
		return deepCopies{}, fmt.Errorf("%s is no longer marked as generated, so it is left alone: move your code out of it, and run 'make generate'", f.path)
	}
	// Each method runs from its comment to the next one's, so that no byte is lost.
	d, end := deepCopies{methods: map[string][]byte{}}, len(content)
	for _, decl := range slices.Backward(syntax.Decls) {
		method, ok := decl.(*ast.FuncDecl)
		if !ok || method.Recv.NumFields() != 1 {
			continue
		}
		first := method.Pos()
		if method.Doc != nil {
			first = method.Doc.Pos()
		}
		start := positions.Position(first).Offset
		name := strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")
		d.methods[name] = slices.Concat(content[start:end], []byte("\n"), d.methods[name])
		end = start
	}
	d.header = slices.Clone(content[:end])
	return d, nil
}
