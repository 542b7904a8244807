package formation_test

import (
	"io/fs"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/kinds"
)

var cluster = harness.Shared(formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})

func TestMain(m *testing.M) { harness.Main(m) }

// newScheme is for tests that need no cluster.
func newScheme(t *testing.T) *runtime.Scheme {
	scheme := kinds.NewScheme()
	expect.NoError(t, testapi.AddToScheme(scheme))
	return scheme
}
