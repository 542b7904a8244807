package scaffold

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func site() Project {
	return Project{Module: "example.com/site", Group: "web.example.com", Kind: Kind{Name: "Site"}, SDK: SDK{Dir: "../.."}, SkipTidy: true}
}

func initialized(t *testing.T, p Project) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if _, err := Init(t.Context(), dir, p); err != nil {
		t.Fatal(err)
	}
	return dir
}

func put(t *testing.T, dir, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, path), []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

// contents has an entry for each folder and link too.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = readIn(dir, path)
		}
		found[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// refused checks that a command fails with the given words, and leaves dir as it was.
func refused(t *testing.T, dir, want string, command func() (Result, error)) {
	t.Helper()
	before := contents(t, dir)
	if _, err := command(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Errorf("a refusal for %q changed the folder (-before +after):\n%s", want, diff)
	}
}

func TestBadNamesAreRefusedBeforeAnyFileIsWritten(t *testing.T) {
	text := []string{"", `A"b`, "A'b", "A`b", "A[b]", "A{{.}}", "A: b", "A b", "A\nb", "Ab\n", "A$(b)", "../Ab", "Ä", `a.b/c"d`, "a.b/[c]", "a.b\n"}
	for flag, c := range map[string]struct {
		set   func(*Project, string)
		names []string
	}{
		"--kind": {func(p *Project, s string) { p.Kind.Name = s }, append([]string{
			"site", "1Site", "Web-App", "Web_App", "List", "Status", "WatchEvent", "Con", "GroupVersion", "AddToScheme", "A" + strings.Repeat("a", maxKind),
		}, text...)},
		"--plural": {func(p *Project, s string) { p.Kind.Plural = s }, append([]string{"Sites", "1sites", "si.tes"}, text[1:]...)},
		"--group": {func(p *Project, s string) { p.Group = s }, append([]string{
			"apps", "Example.com", "example..com", "example.com/v1", "k8s.io", "a.kubernetes.io", "nul.example.com", strings.Repeat("a.", 100) + "com",
		}, text...)},
		"--module": {func(p *Project, s string) { p.Module = s }, append([]string{
			"/a", "a/", "a//b", "-a", ".a", "a.", "https://example.com/a", "a.b/c@v1", "a.b/v1", "a.b/vendor/c", "a.b/aux", "std", SDKModule, SDKModule + "/a", "k8s.io/api",
		}, text...)},
	} {
		for _, name := range c.names {
			p, parent := site(), t.TempDir()
			c.set(&p, name)
			refused(t, parent, flag+": ", func() (Result, error) { return Init(t.Context(), filepath.Join(parent, "new"), p) })
		}
	}
}

func TestInitKeepsTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "notes.txt", "mine")
	initHere := func() (Result, error) { return Init(t.Context(), dir, site()) }
	for _, path := range []string{"README.md", "go.sum", deepCopyFile(firstVersion)} {
		put(t, dir, path, "mine")
		refused(t, dir, filepath.Join(dir, path), initHere)
		if err := os.Remove(filepath.Join(dir, path)); err != nil {
			t.Fatal(err)
		}
	}
	link := filepath.Join(dir, "Makefile")
	if err := os.Symlink("nowhere", link); err != nil {
		t.Fatal(err)
	}
	refused(t, dir, link, initHere)
	if err := os.Remove(link); err != nil {
		t.Fatal(err)
	}

	result, err := initHere()
	if got := contents(t, dir); err != nil || got["notes.txt"] != "mine" || got[result.Sample] == "" {
		t.Errorf("beside a file that is not in the way: %v, with the files %q", err, slices.Sorted(maps.Keys(got)))
	}
}

func TestFailedTidyLeavesNothing(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	p, parent := site(), t.TempDir()
	p.SDK, p.SkipTidy = SDK{Version: "v0.0.1-missing", Fetchable: true}, false
	refused(t, parent, "--skip-tidy", func() (Result, error) { return Init(t.Context(), filepath.Join(parent, "a", "b"), p) })
}

func TestGoModAsksForTheSDK(t *testing.T) {
	checkout := filepath.Join(t.TempDir(), `it's "my" (sdk) [1] => //`)
	put(t, checkout, "go.mod", "// A comment.\r\nmodule "+SDKModule+"\r\n")
	put(t, checkout, "go.sum", "")
	t.Chdir(filepath.Dir(checkout))
	type module struct{ Path, Version string }
	type replacement struct{ Old, New module }
	type goMod struct {
		Require []module
		Replace []replacement
	}
	replaced := []replacement{{module{Path: SDKModule}, module{Path: checkout}}}
	for sdk, want := range map[SDK]goMod{
		{Version: "v1.2.3", Fetchable: true}:                {[]module{{SDKModule, "v1.2.3"}}, nil},
		{Version: "v1.2.3", Fetchable: true, Dir: checkout}: {[]module{{SDKModule, "v1.2.3"}}, replaced},
		{Version: "v0.4.0+dirty", Dir: checkout}:            {[]module{{SDKModule, "v0.4.0"}}, replaced},
		{Dir: filepath.Base(checkout)}:                      {[]module{{SDKModule, "v0.0.0"}}, replaced},
	} {
		p := site()
		p.SDK = sdk
		var got goMod
		out, err := exec.CommandContext(t.Context(), "go", "mod", "edit", "-json", filepath.Join(initialized(t, p), "go.mod")).CombinedOutput()
		if err != nil || json.Unmarshal(out, &got) != nil {
			t.Fatalf("%+v: %v\n%s", sdk, err, out)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", sdk, diff)
		}
	}
}

func TestMissingSDKIsRefused(t *testing.T) {
	for want, sdk := range map[string]SDK{
		"does not know where its SDK is": {Version: "v1.2.3"},
		"the SDK is not in nowhere":      {Dir: "nowhere"},
		"it holds the module":            {Dir: "../dev/tools"},
	} {
		p, dir := site(), t.TempDir()
		p.SDK = sdk
		refused(t, dir, want, func() (Result, error) { return Init(t.Context(), dir, p) })
	}
}

func TestAddChangesOnlyTheDeepCopies(t *testing.T) {
	dir := initialized(t, site())
	const theirs = "func (in *Extra) DeepCopyInto(out *Extra) { *out = *in }\n"
	put(t, dir, deepCopyFile(firstVersion), contents(t, dir)[deepCopyFile(firstVersion)]+"\n"+theirs)
	before := contents(t, dir)
	result, err := Add(t.Context(), dir, Kind{Name: "Backup"})
	if err != nil {
		t.Fatal(err)
	}
	after := contents(t, dir)
	var changed []string
	for path, content := range before {
		if after[path] != content {
			changed = append(changed, path)
		}
	}
	if want := []string{deepCopyFile(firstVersion)}; !slices.Equal(changed, want) || !slices.Equal(result.Updated, want) {
		t.Errorf("it changed %q and reported %q, want %q", changed, result.Updated, want)
	}
	for _, want := range []string{theirs, "(in *Site) DeepCopyObject", "(in *Backup) DeepCopyObject"} {
		if !strings.Contains(after[deepCopyFile(firstVersion)], want) {
			t.Errorf("the deep copies lack %q", want)
		}
	}
}

func TestAddRefusesWhatWouldBreakTheProject(t *testing.T) {
	backup := Kind{Name: "Backup"}
	for _, c := range []struct {
		kind                Kind
		path, content, want string
	}{
		{kind: Kind{Name: `Back"up`}, want: "--kind: "},
		{kind: Kind{Name: "Site"}, want: "has the kind Site already"},
		{kind: Kind{Name: "SITE"}, want: `"site" is already a name of the kind Site`},
		{kind: Kind{Name: "Sites"}, want: `"sites" is already a name of the kind Site`},
		{kind: Kind{Name: "Place", Plural: "sites"}, want: "pass another with --plural"},
		{kind: Kind{Name: "SiteSpec"}, want: "needs the Go name SiteSpec, which api/v1alpha1/site_types.go has taken"},
		{backup, "internal/controller/mine.go", "package controller\nfunc buildBackup() {}", "needs the Go name buildBackup"},
		{backup, "config/samples/backup.yaml", "mine", "would be overwritten"},
		{backup, deepCopyFile(firstVersion) + ".new", "mine", "file exists"},
		{backup, deepCopyFile(firstVersion), "package v1alpha1 // mine", "no longer marked as generated"},
		{backup, "internal/controller/controller.go", "package controller", "no longer declares All"},
		{backup, "api/v1alpha1/site_types.go", "package v1alpha1\ntype {", "api/v1alpha1/site_types.go:2"},
		{backup, "api/v1alpha1/groupversion_info.go", "package v1alpha1\nvar knownTypes []any", "+groupName"},
		{backup, "go.mod", "go 1.26.0", "names no module"},
	} {
		dir := initialized(t, site())
		if c.path != "" {
			put(t, dir, c.path, c.content)
		}
		refused(t, dir, c.want, func() (Result, error) { return Add(t.Context(), dir, c.kind) })
	}
	empty := t.TempDir()
	refused(t, empty, "found no project", func() (Result, error) { return Add(t.Context(), empty, backup) })
}

func TestAddReadsAWindowsCheckout(t *testing.T) {
	unix, windows := initialized(t, site()), initialized(t, site())
	for path, content := range contents(t, windows) {
		if content != "" {
			put(t, windows, path, "\ufeff"+strings.ReplaceAll(content, "\n", "\r\n"))
		}
	}
	var (
		result Result
		err    error
	)
	for _, dir := range []string{unix, windows} {
		if result, err = Add(t.Context(), dir, Kind{Name: "Backup"}); err != nil {
			t.Fatal(err)
		}
		more, err := Add(t.Context(), dir, Kind{Name: "Site", Version: "v1", Webhook: true})
		if err != nil {
			t.Fatal(err)
		}
		result.Created = slices.Concat(result.Created, more.Created, more.Updated)
	}
	want, got := contents(t, unix), contents(t, windows)
	for _, path := range append(result.Created, result.Updated...) {
		if diff := cmp.Diff(want[path], got[path]); diff != "" {
			t.Errorf("%s (-unix +windows):\n%s", path, diff)
		}
	}
}

func TestOperatorIsNamedAfterItsModule(t *testing.T) {
	for module, want := range map[string]string{
		"guestbook":                        "guestbook",
		"example.com/My_Cache-operator/v2": "my-cache",
		"example.com/_":                    "manager",
		strings.Repeat("a", 80):            strings.Repeat("a", maxOperatorName),
	} {
		if got := operatorName(module); got != want {
			t.Errorf("%s: got %q, want %q", module, got, want)
		}
	}
}

func TestProjectsGenerateWithTheSDKsControllerGen(t *testing.T) {
	tools, err := readIn("../dev/tools", "go.mod")
	if want := "sigs.k8s.io/controller-tools " + controllerGenVersion; err != nil || !strings.Contains(string(tools), want) {
		t.Errorf("internal/dev/tools/go.mod does not require %s (%v)", want, err)
	}
}

// The example's copy is the one that is compiled and linted.
func TestTheImageToolIsTheExamples(t *testing.T) {
	dir := initialized(t, site())
	for _, name := range []string{"main.go", "go.mod", "go.sum"} {
		written, err := readIn(dir, "tools/image/"+name)
		expect.NoError(t, err)
		example, err := readIn("../../examples/etcd", "tools/image/"+name)
		expect.NoError(t, err)
		expect.Equal(t, name, string(written), string(example))
	}
}
