package scaffold

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// deepCopies is controller-gen's file, taken apart.
type deepCopies struct {
	header  []byte
	methods map[string][]byte // by the name of their type
}

// mergeDeepCopies puts the methods of new types where controller-gen would, and keeps
// the others as they are, since the user's types may have changed in any way.
func mergeDeepCopies(existing, added []byte) ([]byte, error) {
	all, err := splitDeepCopies(existing)
	if err != nil {
		return nil, err
	}
	more, err := splitDeepCopies(added)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(all.header, []byte(`"k8s.io/apimachinery/pkg/runtime"`)) { // every kind has been removed
		all.header = append(all.header, "import \"k8s.io/apimachinery/pkg/runtime\"\n\n"...)
	}
	maps.Copy(all.methods, more.methods)
	merged := all.header
	for _, name := range slices.Sorted(maps.Keys(all.methods)) {
		merged = append(merged, all.methods[name]...)
	}
	return format.Source(merged)
}

func splitDeepCopies(content []byte) (deepCopies, error) {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, deepCopyFile, content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return deepCopies{}, fmt.Errorf("%w: remove the file, and run 'make generate'", err)
	}
	if !ast.IsGenerated(syntax) {
		return deepCopies{}, fmt.Errorf("%s is no longer marked as generated, so it is left alone: move your code out of it, and run 'make generate'", deepCopyFile)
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
