package builders_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func documentation(t *testing.T) *doc.Package {
	t.Helper()
	names, err := filepath.Glob("*.go")
	expect.NoError(t, err)
	set, files := token.NewFileSet(), make([]*ast.File, len(names))
	for i, name := range names {
		files[i], err = parser.ParseFile(set, name, nil, parser.ParseComments)
		expect.NoError(t, err)
	}
	pkg, err := doc.NewFromFiles(set, files, "builders")
	expect.NoError(t, err)
	return pkg
}

func TestEveryBuilderHasAnExampleThatRuns(t *testing.T) {
	var with []string
	for _, builder := range documentation(t).Types {
		examples := builder.Examples
		for _, start := range builder.Funcs {
			examples = slices.Concat(examples, start.Examples)
		}
		if strings.HasSuffix(builder.Name, "Builder") && slices.ContainsFunc(examples, func(e *doc.Example) bool { return e.Output != "" }) {
			with = append(with, builder.Name)
		}
	}
	all := []string{"ContainerBuilder", "ClaimTemplateBuilder"}
	for _, b := range everyBuilder() {
		all = append(all, reflect.TypeOf(b).Elem().Name())
	}
	slices.Sort(all)
	expect.Equal(t, "builders with an example", with, all)
}

// pkg.go.dev reads a package with go/doc's default mode, which loses methods that
// are promoted through two unexported types. The go doc command does not.
func TestEveryMethodOfABuilderShowsInItsDocumentation(t *testing.T) {
	pkg := documentation(t)
	for _, b := range everyBuilder() {
		builder := reflect.TypeOf(b)
		var has, shown []string
		for method := range builder.Methods() {
			has = append(has, method.Name)
		}
		i := slices.IndexFunc(pkg.Types, func(t *doc.Type) bool { return t.Name == builder.Elem().Name() })
		for _, method := range pkg.Types[i].Methods {
			if method.Doc != "" {
				shown = append(shown, method.Name)
			}
		}
		expect.Equal(t, builder.String(), shown, has)
	}
}
