//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// goEnviron is for nested builds. They compile as an ordinary build does, and so hit
// its cache, but link faster for leaving out the debugger's tables. The module cache
// is the first proxy, so once it is warm they need no network. Their tests never pass
// from the cache of results.
func goEnviron(t *testing.T, more ...string) []string {
	t.Helper()
	settings := strings.Split(succeed(t, exec.CommandContext(t.Context(), "go", "env", "GOMODCACHE", "GOPROXY", "GOFLAGS")), "\n")
	modules, proxy, flags := settings[0], settings[1], settings[2]
	return append(environ(t, "GOMODCACHE="+modules, "GOPROXY=file://"+modules+"/cache/download,"+proxy,
		"GOFLAGS="+flags+" -ldflags=-s -count=1", "GOWORK=off", "MAKEFLAGS=", "MAKELEVEL="), more...)
}

// claimPath returns a path that is free, and is the same in every run. A package's path is
// part of the build cache's keys, so at a new one it would be compiled and vetted again.
func claimPath(t *testing.T, test, name string) string {
	cache, err := os.UserCacheDir()
	expect.NoError(t, err)
	dir := filepath.Join(cache, "formation", test)
	expect.NoError(t, os.MkdirAll(dir, 0o777))
	lock, err := os.Open(dir)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, lock.Close()) })
	expect.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)) // another checkout may be under test
	path := filepath.Join(dir, name)
	expect.NoError(t, os.RemoveAll(path))
	t.Cleanup(func() { expect.NoError(t, os.RemoveAll(path)) })
	return path
}

func TestScaffoldIsWhatItsOwnToolsWrite(t *testing.T) {
	expect.FullRun(t, "it compiles a project")
	t.Parallel()
	dir, env := claimPath(t, "scaffold-test", `it's a [new] one`), goEnviron(t, pathWith(installed(t)))
	shell := func(dir, script string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, env
		return succeed(t, cmd)
	}
	// YAML takes No for false and 1.5 for a number, and Go takes a file that ends in _linux for a build constraint.
	wantIn(t, shell(".", "formation init "+shellWord(dir)+" --module example.com/My_shop/v2 --group 1.5 --kind No --webhook --sdk ../.."),
		"created cmd/main.go\n", "cd "+shellWord(dir)+"\n")
	wantIn(t, shell(dir, "formation add --kind No --version v1"), "created api/v1alpha1/no_conversion_test.go\n", "updated internal/controller/no_controller.go\n")
	wantIn(t, shell(dir, "formation add --kind Linux --cluster-scoped --webhook"), "created api/v1/linux_types.go\n", "updated api/v1/zz_generated.deepcopy.go\n")
	wantIn(t, shell(dir, "make test"), "ok  \texample.com/My_shop/v2/api/v1alpha1", "ok  \texample.com/My_shop/v2/internal/controller")

	// These skip the contract check, which takes seconds a kind.
	for _, kind := range []string{
		"Index --plural indices", "Service", "TODOItem", "Policy", "Null", "Off --plural on", "A" + strings.Repeat("b", 49),
		"No --version v2", "No --version v3alpha1", "Index --version v2 --webhook", "Old --version v1beta1",
	} {
		start(t, append([]string{"add", "--dir", dir, "--kind"}, strings.Fields(kind)...)...).succeeds(t)
	}
	written := contents(t, dir)
	shell(dir, `rm api/*/zz_* config/crd/*.yaml internal/controller/testdata/*/*/*.golden.*
		make generate golden
		go mod tidy
		gofmt -w .`)
	generated := contents(t, dir)
	for path := range written {
		if diff := cmp.Diff(generated[path], written[path]); diff != "" {
			t.Fatalf("%s: bring internal/scaffold up to date (-generated +scaffolded):\n%s", path, diff)
		}
		delete(generated, path)
	}
	for path := range generated {
		t.Errorf("%s was generated, but not scaffolded", path)
	}
}
