package scaffold

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// addWebhook writes a kind's Default and Validate, and puts them into its Definition.
func (p *project) addWebhook(v values) error {
	code, definition, version, err := p.findDefinition(v.Kind)
	if err != nil {
		return err
	}
	for _, element := range definition.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok && slices.Contains([]string{"Default", "Validate", "Webhook"}, types.ExprString(field.Key)) {
			return fmt.Errorf("--webhook: the Definition in %s has %s already: make sure that it has \"Webhook: true\"", code.path, types.ExprString(field.Key))
		}
	}
	code.insert(definition.Elts[len(definition.Elts)-1].End(), fmt.Sprintf(",\n\nDefault: default%[1]s,\nValidate: validate%[1]s,\nWebhook: true", v.Kind))
	content, err := code.result()
	if err != nil {
		return err
	}
	p.update(code.path, content)

	v.Version = version
	pages := []page{{"webhook.go", controllerDir + "/" + v.Singular + "_webhook.go"}}
	if v.IsNew { // nothing is known of an older kind's sample
		pages = append(pages, page{"webhook_test.go", controllerDir + "/" + v.Singular + "_webhook_test.go"})
	}
	return p.createPages(v, pages...)
}

// findDefinition returns the literal of a kind's Definition, its file, and the version that it is for.
func (p *project) findDefinition(kind string) (code *goCode, _ *ast.CompositeLit, version string, err error) {
	for _, f := range p.filesIn(controllerDir) {
		if !strings.HasSuffix(f.path, ".go") || strings.HasSuffix(f.path, "_test.go") {
			continue
		}
		if code, err = parse(f); err != nil {
			return nil, nil, "", err
		}
		for _, spec := range code.syntax.Imports {
			version, isAPI := strings.CutPrefix(pathOf(spec), p.importPath(""))
			for node := range ast.Preorder(code.syntax) {
				literal, ok := node.(*ast.CompositeLit)
				if ok && isAPI && len(literal.Elts) > 0 && literal.Type != nil && strings.HasSuffix(types.ExprString(literal.Type), ".Definition[*"+nameOf(spec)+"."+kind+"]") {
					return code, literal, version, nil
				}
			}
		}
	}
	return nil, nil, "", fmt.Errorf("--webhook: found no formation.Definition of the kind %s in %s", kind, controllerDir)
}
