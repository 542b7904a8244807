package expect

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of one on the PATH, or skips the test. With FORMATION_ALL_PROGRAMS, as in .ci/run, it fails instead.
func Program(t testing.TB, name string) string {
	t.Helper()
	FullRun(t, "it runs "+name)
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("FORMATION_ALL_PROGRAMS") == "" {
		t.Skipf("it needs %s, which .ci/programs installs", name)
	}
	NoError(t, err)
	return path
}
