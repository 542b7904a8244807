package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/scaffold"
)

// TestMain makes the test binary the command itself when it is called by one of the
// command's names, which saves linking another.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "formation", pluginName, completerName:
		main()
	}
	m.Run()
}

// installed returns a folder with the command under each of its names.
func installed(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	expect.NoError(t, err)
	dir := t.TempDir()
	for _, name := range []string{"formation", pluginName, completerName} {
		expect.NoError(t, os.Symlink(self, filepath.Join(dir, name)))
	}
	return dir
}

// environ is this process's environment, less the user's cluster and preferences.
func environ(t *testing.T, more ...string) []string {
	return append(append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBERNETES_SERVICE_HOST=", "KUBERNETES_MASTER=",
		"KUBECACHEDIR="+t.TempDir(), "KUBERC=off", "GORACE=atexit_sleep_ms=0"), more...)
}

func pathWith(dir string) string {
	return "PATH=" + dir + string(filepath.ListSeparator) + os.Getenv("PATH")
}

// succeed returns all that a command printed.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// contents returns the files under dir, less git's and what was built.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found, tree := map[string]string{}, os.DirFS(dir)
	expect.NoError(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch unwanted := path == ".git" || path == ".version" || path == "bin" || path == "dist"; {
		case err == nil && unwanted && entry.IsDir():
			return fs.SkipDir
		case err != nil || unwanted || !entry.Type().IsRegular():
			return err
		}
		content, err := fs.ReadFile(tree, path)
		found[path] = string(content)
		return err
	}))
	return found
}

// A transcript can be read while a command writes it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *transcript) await(t *testing.T, want string) {
	t.Helper()
	formationtest.Eventually(t, func() error {
		if got := s.String(); !strings.Contains(got, want) {
			return fmt.Errorf("%q is missing from:\n%s", want, got)
		}
		return nil
	})
}

// An invocation is a command line that runs in this process.
type invocation struct {
	args           []string
	stdout, stderr transcript
	interrupt      context.CancelFunc
	code           chan int
}

func start(t *testing.T, args ...string) *invocation {
	ctx, cancel := context.WithCancel(t.Context())
	i := &invocation{args: args, interrupt: cancel, code: make(chan int, 1)}
	go func() { i.code <- run(ctx, append([]string{"formation"}, args...), &i.stdout, &i.stderr) }()
	return i
}

// succeeds waits for the end, and returns the standard output.
func (i *invocation) succeeds(t *testing.T) string {
	t.Helper()
	if code := <-i.code; code != 0 {
		t.Fatalf("%q exited with %d:\n%s", i.args, code, &i.stderr)
	}
	return i.stdout.String()
}

func (i *invocation) fails(t *testing.T, want string) {
	t.Helper()
	if code := <-i.code; code != 1 || !strings.Contains(i.stderr.String(), want) {
		t.Errorf("%q exited with %d, want 1 and %q:\n%s", i.args, code, want, &i.stderr)
	}
}

func wantIn(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	const project = " --module example.com/a --group a.example.com"
	for line, want := range map[string]string{
		"stats":                                 "Did you mean this?",
		"help stats":                            `unknown command "stats"`,
		"version --short":                       "See 'formation version --help'.",
		"completion tcsh":                       `unknown command "tcsh"`,
		"init --kind A" + project:               "name one folder",
		"init a" + project:                      `"kind" not set`,
		"init a --kind A\x1b[2J" + project:      `--kind: "A\x1b[2J" must be`,
		"init a --kind A --sdk=" + project:      "--sdk is empty",
		"init a --kind A --sdk b\x1b" + project: `the SDK is not in b\x1b`,
		"add --kind A":                          "found no project",
		"status":                                "name a KIND",
		"status widget/":                        "neither KIND/NAME nor KIND NAME",
		"status widget --watch":                 "give its name",
		"status widget/a -A":                    "leave out the name",
		"status widget/a widget/b":              "neither KIND/NAME nor KIND NAME",
		"status widget/a -o yaml":               "the formats are text and json",
		"status widget/a":                       "found no cluster",
		"status widget/a --kubeconfig missing":  "kubeconfig: stat missing",
		"canary":                                "say what to do",
		"canary pause":                          "give the name of one ExtendedDaemonSet",
		"canary fail a --timeout 0s":            "--timeout: 0s is not positive",
		"cluster --nodes 0":                     "--nodes: 0 is less than 1",
	} {
		i := start(t, strings.Fields(line)...)
		if i.fails(t, want); i.stdout.String() != "" {
			t.Errorf("%q failed, but printed %q", line, &i.stdout)
		}
	}
	if left := contents(t, "."); len(left) > 0 {
		t.Errorf("%d files were written", len(left))
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, cmd := range rootCommand("formation", t.Output(), t.Output()).Commands() {
		if cmd.Name() == "help" {
			continue
		}
		help := start(t, "help", cmd.Name()).succeeds(t)
		wantIn(t, help, "Examples:", "formation "+cmd.Name())
		for line := range strings.Lines(cmd.Example) {
			if words := strings.Fields(line); len(words) > 0 && words[0] == "formation" {
				start(t, append(words[1:], "--help")...).succeeds(t)
			}
		}
	}
}

func TestBashCompletes(t *testing.T) {
	for _, shell := range []string{"zsh", "fish", "powershell"} {
		wantIn(t, start(t, "completion", shell).succeeds(t), shell+" completion for formation")
	}
	bash := exec.CommandContext(t.Context(), "bash", "-ec", `eval "$(formation completion bash)"; complete -p formation`)
	bash.Env = environ(t, pathWith(installed(t)))
	wantIn(t, succeed(t, bash), "__start_formation")
	wantIn(t, start(t, "__complete", "st").succeeds(t), "status\t")
	wantIn(t, start(t, "__complete", "cluster", "-o", "").succeeds(t), "text\njson\n")
}

func TestOriginOfEachKindOfBuild(t *testing.T) {
	root := t.TempDir()
	source, trimmed := filepath.Join(root, "cmd/formation/version.go"), scaffold.SDKModule+"/cmd/formation/version.go"
	devel := debug.Module{Version: "(devel)"}
	for name, c := range map[string]struct{ got, want scaffold.SDK }{
		"make install":    {origin(devel, "v1.2.3", source), scaffold.SDK{Version: "v1.2.3", Dir: root}},
		"go build in git": {origin(debug.Module{Version: "v1.2.3+dirty"}, "", source), scaffold.SDK{Version: "v1.2.3+dirty", Dir: root}},
		"go build":        {origin(devel, "", source), scaffold.SDK{Dir: root}},
		"-trimpath":       {origin(devel, "", trimmed), scaffold.SDK{}},
		"download":        {origin(debug.Module{Version: "v1.2.3", Sum: "h1:x"}, "", source), scaffold.SDK{Version: "v1.2.3", Fetchable: true}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
