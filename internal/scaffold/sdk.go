package scaffold

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// SDKModule is the module that every project requires.
const SDKModule = "github.com/formation-sdk/formation"

// SDK says where a project gets the SDK.
type SDK struct {
	// Version is what go.mod requires. It may be empty if Dir is set.
	Version string
	// Fetchable says that the go command can download that version.
	Fetchable bool
	// Dir, if set, is a checkout that replaces the version.
	Dir string
}

// resolve returns a version and a folder that go.mod can hold, or says why none would work.
func (s SDK) resolve() (SDK, error) {
	if s.Dir == "" && !s.Fetchable {
		return s, errors.New("this build of formation does not know where its SDK is: pass --sdk PATH, with a checkout or an unpacked archive of " + SDKModule)
	}
	s.Version, _, _ = strings.Cut(s.Version, "+") // such as +dirty
	if !regexp.MustCompile(`^v[01]\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(s.Version) {
		s.Version = "v0.0.0" // only a label, beside the folder that replaces it
	}
	if s.Dir == "" {
		return s, nil
	}
	module, err := moduleOf(s.Dir)
	if err == nil && module != SDKModule {
		err = fmt.Errorf("it holds the module %s", module)
	}
	if err != nil {
		return s, fmt.Errorf("the SDK is not in %s (%w): pass --sdk PATH, with a checkout or an unpacked archive of %s", s.Dir, err, SDKModule)
	}
	s.Dir, err = filepath.Abs(s.Dir)
	return s, err
}

// checksums starts the project's go.sum, so that what the SDK has already verified
// is not looked up again.
func (s SDK) checksums() ([]byte, error) {
	if s.Dir == "" {
		return nil, nil
	}
	return readIn(s.Dir, "go.sum")
}

func moduleOf(dir string) (string, error) {
	content, err := readIn(dir, "go.mod")
	if err != nil {
		return "", err
	}
	found := regexp.MustCompile(`(?m)^\s*module[\s(]+"?([^\s"]+)`).FindSubmatch(content)
	if found == nil {
		return "", fmt.Errorf("%s names no module", filepath.Join(dir, "go.mod"))
	}
	return string(found[1]), nil
}
