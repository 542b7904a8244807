package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"go/format"
	"path"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"
)

//go:embed templates
var templates embed.FS

const (
	firstVersion         = "v1alpha1"
	controllerGenVersion = "v0.23.0"

	controllerDir = "internal/controller"
	crdDir        = "config/crd"
	sampleDir     = "config/samples"
)

func apiDir(version string) string       { return "api/" + version }
func deepCopyFile(version string) string { return apiDir(version) + "/zz_generated.deepcopy.go" }

// values are what the templates can name.
type values struct {
	Module, Name, Group    string
	Kind, Singular, Plural string
	Sample                 string
	// Hub is the version that this one converts to and from.
	Version, Hub string
	// IsNew is set if the kind has the fields that it is scaffolded with.
	IsNew, ClusterScoped bool
	SDK                  SDK
	ControllerGen        string
}

func newValues(module, group string, kind Kind) values {
	singular := strings.ToLower(kind.Name)
	return values{
		Module: module, Name: operatorName(module), Group: group,
		Kind: kind.Name, Singular: singular, Plural: cmp.Or(kind.Plural, regularPlural(group, kind.Name)),
		Version: cmp.Or(kind.Version, firstVersion), IsNew: true, ClusterScoped: kind.ClusterScoped,
		Sample: singular + ".yaml", ControllerGen: controllerGenVersion,
	}
}

// A page is a template, and the path of the file that it makes.
type page struct{ template, path string }

// projectFiles returns the files that all kinds share.
func (v values) projectFiles() ([]file, error) {
	files, err := v.render(
		page{"gitattributes", ".gitattributes"},
		page{"gitignore", ".gitignore"},
		page{"Makefile", "Makefile"},
		page{"README.md", "README.md"},
		page{"go.mod", "go.mod"},
		page{"main.go", "cmd/main.go"},
		page{"image.go", "tools/image/main.go"},
		page{"image.mod", "tools/image/go.mod"},
		page{"image.sum", "tools/image/go.sum"},
		page{"groupversion_info.go", apiDir(v.Version) + "/groupversion_info.go"},
		page{"crd.go", crdDir + "/crd.go"},
		page{"controller.go", controllerDir + "/controller.go"},
		page{"suite_test.go", controllerDir + "/suite_test.go"},
	)
	if err != nil {
		return nil, err
	}
	sums, err := v.SDK.checksums()
	return append(files, file{path: "go.sum", content: sums}), err
}

// kindFiles returns the files of one kind. No Go file's name ends with the kind, or
// Linux and Test would make build constraints.
func (v values) kindFiles(ctx context.Context) ([]file, error) {
	files, err := v.render(
		page{"crd.yaml", crdDir + "/" + v.Group + "_" + v.Plural + ".yaml"},
		page{"sample.yaml", sampleDir + "/" + v.Sample},
		page{"types.go", apiDir(v.Version) + "/" + v.Singular + "_types.go"},
		page{"deepcopy.go", deepCopyFile(v.Version)},
		page{"definition.go", controllerDir + "/" + v.Singular + "_controller.go"},
		page{"definition_test.go", controllerDir + "/" + v.Singular + "_controller_test.go"},
	)
	if err != nil {
		return nil, err
	}
	crd := files[0]
	for _, name := range []string{"sample", "invalid"} {
		owner, err := v.renderPage(page{name + ".yaml", path.Join(controllerDir, "testdata", v.Singular, name, "owner.yaml")})
		if err != nil {
			return nil, err
		}
		golden, err := v.goldenFiles(ctx, crd, owner)
		if err != nil {
			return nil, fmt.Errorf("the golden files of %s: %w", owner.path, err)
		}
		files = append(append(files, owner), golden...)
	}
	return files, nil
}

func (v values) render(pages ...page) ([]file, error) {
	files := make([]file, len(pages))
	for i, p := range pages {
		var err error
		if files[i], err = v.renderPage(p); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (v values) renderPage(p page) (file, error) {
	name := p.template + ".tmpl"
	t, err := template.New(name).Funcs(template.FuncMap{"yaml": yamlString, "description": description}).ParseFS(templates, "templates/"+name)
	if err != nil {
		return file{}, err
	}
	var out bytes.Buffer
	if err := t.Execute(&out, v); err != nil {
		return file{}, err
	}
	content := bytes.ReplaceAll(out.Bytes(), []byte("\r\n"), []byte("\n")) // the SDK may have been checked out on Windows
	switch {
	case path.Ext(p.path) == ".go":
		content, err = format.Source(content)
	case path.Dir(p.path) == crdDir:
		content, err = refold(content)
	}
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", p.path, err)
	}
	return file{path: p.path, content: content}, nil
}

// yamlString quotes a name that YAML would take for something else, such as No or 1.5.
func yamlString(text string) (string, error) {
	encoded, err := yaml.Marshal(text)
	return strings.TrimSpace(string(encoded)), err
}

// description is what controller-gen makes of a type's comment. It drops lines that start with TODO.
func description(kind, rest string) string {
	if strings.HasPrefix(kind, "TODO") {
		return ""
	}
	return "description: " + kind + rest
}

// refold breaks long lines where controller-gen does, which depends on the length of the kind.
func refold(crd []byte) ([]byte, error) {
	content, err := yaml.YAMLToJSON(crd)
	if err == nil {
		content, err = yaml.JSONToYAML(content)
	}
	return append([]byte("---\n"), content...), err
}
