package scaffold

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func added(t *testing.T, dir string, kinds ...Kind) map[string]string {
	t.Helper()
	for _, kind := range kinds {
		_, err := Add(t.Context(), dir, kind)
		expect.NoError(t, err)
	}
	return contents(t, dir)
}

func TestRetargetChangesOnlyTheNamesThatHaveMoved(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"all of them": {
			"import \"m/old\"\n\nvar a old.Site // old.Site\n",
			"import \"m/v1\"\n\nvar a v1.Site // old.Site\n",
		},
		"some": {
			"import (\n\t\"m/old\"\n)\n\nvar a, b = old.Site{}, old.Other{}\n",
			"import (\n\t\"m/old\"\n\t\"m/v1\"\n)\n\nvar a, b = v1.Site{}, old.Other{}\n",
		},
		"to a package that is imported": {
			"import (\n\t\"a\"\n\tx \"m/old\"\n\ty \"m/v1\"\n)\n\nvar a, b = x.Site{}, y.Other{}\n",
			"import (\n\t\"a\"\n\ty \"m/v1\"\n)\n\nvar a, b = y.Site{}, y.Other{}\n",
		},
		"beside another v1": {
			"import (\n\tv1 \"k8s.io/api/core/v1\"\n\t\"m/old\"\n)\n\nvar a, b = old.Site{}, v1.Pod{}\n",
			"import (\n\tv1 \"k8s.io/api/core/v1\"\n\townv1 \"m/v1\"\n)\n\nvar a, b = ownv1.Site{}, v1.Pod{}\n",
		},
	} {
		code, err := parse(file{path: "a.go", content: []byte("package p\n\n" + c.before)})
		expect.NoError(t, err)
		code.retarget("m/old", "m/v1", sets.New("Site"))
		got, err := code.result()
		expect.NoError(t, err)
		expect.Equal(t, name, string(got), "package p\n\n"+c.after)
	}
}

func TestANewVersionTakesAlongWhatItsTypesNeed(t *testing.T) {
	dir := initialized(t, site())
	before := added(t, dir, Kind{Name: "Backup"})
	put(t, dir, "api/v1alpha1/site_types.go", strings.Replace(before["api/v1alpha1/site_types.go"], "	Page string", "	Backup Shared\n	Page string", 1))
	put(t, dir, "api/v1alpha1/shared.go", "package v1alpha1\n\ntype Shared struct{}\n")
	put(t, dir, "api/v1alpha1/methods.go", "package v1alpha1\n\nfunc (*Site) Labels() any { return map[string]int{Key: 1} }\n")
	put(t, dir, "api/v1alpha1/keys.go", "package v1alpha1\n\nconst Key = \"a\"\n")
	put(t, dir, "api/v1alpha1/doc.go", "// +kubebuilder:validation:Optional\npackage v1alpha1\n")
	uses := func(names string) string {
		return "package more\n\nimport \"" + site().Module + "/api/v1alpha1\"\n\nvar _ = []any{" + names + "}\n"
	}
	put(t, dir, "more/site.go", uses("v1alpha1.Site{}, v1alpha1.Shared{}"))
	put(t, dir, "more/backup.go", uses("v1alpha1.Backup{}, v1alpha1.Shared{}"))
	put(t, dir, "api/v1alpha1/unrelated.go", "package v1alpha1\n\ntype Unrelated struct{}\n")
	after := added(t, dir, Kind{Name: "Site", Version: "v1"})
	expect.Equal(t, "a type that it uses", after["api/v1/shared.go"], "package v1\n\ntype Shared struct{}\n")
	expect.Equal(t, "its methods", strings.HasPrefix(after["api/v1/methods.go"], "package v1\n"), true)
	expect.Equal(t, "a map's key", after["api/v1/keys.go"] != "", true)
	expect.Equal(t, "the package's marker", strings.Contains(after["api/v1/groupversion_info.go"], "\n// +kubebuilder:validation:Optional\npackage v1\n"), true)
	expect.Equal(t, "a shared type beside the kind", after["more/site.go"], strings.ReplaceAll(uses("v1.Site{}, v1.Shared{}"), "v1alpha1", "v1"))
	expect.Equal(t, "a shared type beside another", after["more/backup.go"], uses("v1alpha1.Backup{}, v1alpha1.Shared{}"))
	expect.Equal(t, "other files", after["api/v1/unrelated.go"]+after["api/v1/backup_types.go"], "")
	expect.Equal(t, "another kind's controller", after["internal/controller/backup_controller.go"], before["internal/controller/backup_controller.go"])
	expect.Equal(t, "its controller has moved", strings.Contains(after["internal/controller/site_controller.go"], "Definition[*v1.Site]"), true)

	put(t, dir, "api/v1alpha1/shared.go", "package v1alpha1\n\ntype Shared struct{}\ntype Later struct{}\n")
	put(t, dir, "api/v1alpha1/backup_types.go", strings.Replace(before["api/v1alpha1/backup_types.go"], "	Page string", "	L Later\n	Page string", 1))
	refused(t, dir, "api/v1 lacks Later", func() (Result, error) { return Add(t.Context(), dir, Kind{Name: "Backup", Version: "v1"}) })

	alpha := added(t, dir, Kind{Name: "Site", Version: "v2alpha1"})
	for _, path := range []string{"internal/controller/site_controller.go", "api/v1/site_types.go", "api/v1/site_conversion.go"} {
		expect.Equal(t, path+", once an alpha version is added", alpha[path], after[path])
	}
}

func TestAddRefusesAVersionOrAWebhookThatWouldBreakTheProject(t *testing.T) {
	v2 := Kind{Name: "Site", Version: "v2"}
	for _, c := range []struct {
		kind                Kind
		path, content, want string
	}{
		{kind: Kind{Name: "Site", Version: "../v2"}, want: `--version: "../v2" must be like v1`},
		{kind: Kind{Name: "Site", Version: "v1"}, want: "pass a new --version, or --webhook"},
		{kind: Kind{Name: "Site", Version: "v2", ClusterScoped: true}, want: "scope cannot change"},
		{kind: Kind{Name: "Site", Version: "v2", Plural: "places"}, want: `has the plural "sites"`},
		{kind: Kind{Name: "Backup", Webhook: true}, want: "has Default already"},
		{Kind{Name: "Site", Webhook: true}, "internal/controller/site_controller.go", "package controller", "found no formation.Definition of the kind Site"},
		{v2, "api/v1/site_conversion.go", "package v1\nfunc (*Site) Hub() {}\nfunc mine() {}", "has more than the method Hub"},
		{v2, "api/v1/site_types.go", "package v1\ntype Site struct{ B BackupSpec }", "also declares the kind Backup"},
		{v2, "api/v1/site_types.go", "package v1", "no file in api/v1 declares the type Site"},
		{v2, "api/v1/groupversion_info.go", "// +groupName=" + site().Group + "\npackage v1\nvar knownTypes []any\nfunc (*Site) M() {}", "move it to a file of its own"},
		{v2, "api/v2.go", "package api", "would be overwritten"},
	} {
		dir := initialized(t, site())
		added(t, dir, Kind{Name: "Site", Version: "v1"}, Kind{Name: "Backup", Webhook: true})
		if c.path != "" {
			put(t, dir, c.path, c.content)
		}
		refused(t, dir, c.want, func() (Result, error) { return Add(t.Context(), dir, c.kind) })
	}
}
