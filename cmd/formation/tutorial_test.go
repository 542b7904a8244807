//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/scaffold"
)

// A step is a fenced block of the tutorial. One of sh is run. One of text is part
// of what the sh before it printed. One of go replaces a declaration in the file that
// the paragraph before it names.
type step struct{ place, section, lead, language, text string }

func tutorial(t *testing.T) (steps []step) {
	content, err := os.ReadFile("../../docs/tutorial.md")
	expect.NoError(t, err)
	page := string(content)
	for _, at := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatchIndex(page, -1) {
		before := page[:at[0]]
		section, _, _ := strings.Cut(before[strings.LastIndex(before, "\n#")+1:], "\n")
		steps = append(steps, step{
			place:    fmt.Sprintf("docs/tutorial.md:%d", strings.Count(before, "\n")+1),
			section:  strings.TrimLeft(section, "# "),
			lead:     before[strings.LastIndex(strings.TrimSpace(before), "\n\n"):],
			language: page[at[2]:at[3]], text: page[at[4]:at[5]],
		})
	}
	return steps
}

// A reader types into one shell, which ends at the first command that fails.
type reader struct {
	t       *testing.T
	keys    io.Writer
	prompts *bufio.Scanner
	logs    string
	dir     string // where the shell is
	printed string // by the last command
}

func newReader(t *testing.T, home string, env []string) *reader {
	r := &reader{t: t, logs: t.TempDir()}
	bash := exec.Command("bash", "-eu", "-o", "pipefail")
	bash.Dir, bash.Env, bash.SysProcAttr = home, env, &syscall.SysProcAttr{Setpgid: true}
	keys, err := bash.StdinPipe()
	expect.NoError(t, err)
	prompts, err := bash.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, bash.Start())
	r.keys, r.prompts = keys, bufio.NewScanner(prompts)
	// An empty prompt says that the shell has ended: a background job may keep the pipe open.
	_, err = fmt.Fprintln(keys, "exec 3>&1; trap 'echo >&3' EXIT")
	expect.NoError(t, err)

	// A failed or hung step leaves background jobs, which are in the shell's process group.
	kill := func() { _ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	patience := time.Hour // enough to build the control plane
	if deadline, ok := t.Deadline(); ok {
		patience = time.Until(deadline) * 9 / 10
	}
	timer := time.AfterFunc(patience, kill)
	t.Cleanup(func() {
		timer.Stop()
		kill()
		_ = bash.Wait() // it was killed
	})
	r.enter("unset $(git rev-parse --local-env-vars)") // in a git hook, they lead to the developer's repository
	return r
}

// enter runs commands, and returns what they printed.
func (r *reader) enter(commands string) string {
	r.t.Helper()
	log, err := os.CreateTemp(r.logs, "")
	expect.NoError(r.t, err)
	defer func() { expect.NoError(r.t, log.Close()) }()
	began := time.Now()
	_, err = fmt.Fprintf(r.keys, "eval %s </dev/null >>%s 2>&1; pwd\n", shellWord(commands), shellWord(log.Name()))
	expect.NoError(r.t, err)
	alive := r.prompts.Scan() && r.prompts.Text() != ""
	printed, err := io.ReadAll(log)
	expect.NoError(r.t, err)
	if !alive {
		r.t.Fatalf("this failed:\n%s\n%s", commands, printed)
	}
	r.t.Logf("%.1f s: %s", time.Since(began).Seconds(), commands)
	r.dir, r.printed = r.prompts.Text(), string(printed)
	return r.printed
}

func (r *reader) follow(steps ...step) {
	r.t.Helper()
	for _, s := range steps {
		switch s.language {
		case "sh":
			r.enter(s.text)
		case "text":
			if !strings.Contains(plain(r.printed), plain(s.text)) {
				r.t.Errorf("%s: the commands printed this instead:\n%s", s.place, r.printed)
			}
		case "go":
			r.edit(s)
		default:
			r.t.Fatalf("%s: a block of %q cannot be checked", s.place, s.language)
		}
	}
}

func (r *reader) edit(s step) {
	r.t.Helper()
	name := regexp.MustCompile("`(\\S+\\.go)`").FindStringSubmatch(s.lead)
	if name == nil {
		r.t.Fatalf("%s: the paragraph before it names no Go file", s.place)
	}
	path := filepath.Join(r.dir, name[1])
	source, err := os.ReadFile(path)
	expect.NoError(r.t, err)
	opening, _, _ := strings.Cut(s.text, "\n")
	before, declaration, found := strings.Cut(string(source), opening)
	if !found {
		r.t.Fatalf("%s: %s has no line %q", s.place, name[1], opening)
	}
	_, after, _ := strings.Cut(declaration, "\n}\n")
	expect.NoError(r.t, os.WriteFile(path, []byte(before+s.text+after), 0o666))
}

// repository commits the SDK as it is now, changes included, to a new git repository.
func repository(t *testing.T, env []string) *reader {
	dir := t.TempDir()
	for path, content := range contents(t, "../..") {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o666))
	}
	r := newReader(t, dir, env)
	r.enter(`git init -q; git add .
		GIT_COMMITTER_DATE=2026-01-02T05:04:05+02:00 git -c user.name=Test -c user.email=test@example.com commit -qm SDK`)
	return r
}

func TestTutorial(t *testing.T) {
	expect.FullRun(t, "it compiles a project")
	t.Parallel()
	steps := tutorial(t)
	if len(steps) < 4 || steps[1].section != "Install" || steps[2].section == "Install" {
		t.Fatal("the tutorial must open with two ways to install: from git, and from the archive")
	}
	fromGit, fromArchive, rest := steps[0], steps[1], steps[2:]

	home := claimPath(t, "tutorial-test", "my home")
	env := goEnviron(t, "GOPATH="+home+"/go", "GOBIN="+home+"/go/bin", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	maintainer := repository(t, env)
	newcomer := func(t *testing.T) *reader {
		expect.NoError(t, os.Mkdir(home, 0o777))
		t.Cleanup(func() { expect.NoError(t, os.RemoveAll(home)) })
		return newReader(t, home, append(env, "FORMATION_URL=file://"+maintainer.dir))
	}
	wantSDK := func(r *reader, version string) {
		r.t.Helper()
		wantIn(r.t, r.enter("formation version"), "formation "+version+"\n")
		wantIn(r.t, r.enter("go list -m "+scaffold.SDKModule), version+" => ", "/my home/formation\n")
	}

	commit := maintainer.enter("git rev-parse HEAD")[:12]
	t.Run("from git", func(t *testing.T) {
		r := newcomer(t)
		r.follow(fromGit)
		r.follow(rest...)
		wantSDK(r, "v0.0.0-20260102030405-"+commit)
		if jobs := r.enter("jobs -r"); jobs != "" {
			t.Errorf("the tutorial leaves these running:\n%s", jobs)
		}
	})

	wantIn(t, maintainer.enter("git tag v0.7.1; echo 'not Go' > formation/draft.go; make dist"), "Uncommitted changes are left out.")
	t.Run("from the archive", func(t *testing.T) {
		r := newcomer(t)
		r.enter("cp " + shellWord(maintainer.dir+"/dist/formation.tar.gz") + " .")
		r.follow(fromArchive, rest[0])
		wantSDK(r, "v0.7.1")
		r.enter("go test -run Golden ./...")
	})
}
