package controllers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A controller that seems to need one of these shows what the model lacks: add it there.
func TestControllersAreOnlyFormations(t *testing.T) {
	forbiddenImport := regexp.MustCompile(`formation-sdk/formation/internal/|k8s\.io/client-go/(kubernetes|dynamic|rest)|controller-runtime("|/pkg/(manager|reconcile|controller|builder)")|"net/http"`)
	forbiddenName := regexp.MustCompile(`^(client\.(New\w*|Client|WithWatch|Writer|StatusWriter|SubResource\w+)|formation\.(NewEngine|Reconcile|Converged))$`)
	files := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}
		files++
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.ImportSpec:
				if forbiddenImport.MatchString(n.Path.Value) {
					t.Errorf("%s imports %s", path, n.Path.Value)
				}
			case *ast.SelectorExpr:
				if pkg, ok := n.X.(*ast.Ident); ok && forbiddenName.MatchString(pkg.Name+"."+n.Sel.Name) {
					t.Errorf("%s uses %s.%s", path, pkg.Name, n.Sel.Name)
				}
			case *ast.FuncDecl:
				if n.Recv != nil && (n.Name.Name == "Reconcile" || n.Name.Name == "Converged") {
					t.Errorf("%s implements %s, which is handed a client that writes", path, n.Name.Name)
				}
			}
		}
		return nil
	})
	if err != nil || files < 2 {
		t.Fatalf("read %d files: %v", files, err)
	}
}
