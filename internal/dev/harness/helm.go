package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// A HelmClient runs Helm against one namespace, with none of the user's settings.
type HelmClient struct {
	t       *testing.T
	program string
	env     []string
}

// Helm returns a client that runs the program.
func Helm(t *testing.T, program, kubeconfig, namespace string) HelmClient {
	home := t.TempDir()
	return HelmClient{t, program, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "KUBECONFIG=" + kubeconfig, "HELM_NAMESPACE=" + namespace,
	}}
}

// Try returns Helm's standard output. An error has the rest.
func (h HelmClient) Try(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(h.t.Context(), h.program, args...)
	cmd.Env, cmd.Stderr = h.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}

// Run is Try that ends the test on an error.
func (h HelmClient) Run(args ...string) string {
	h.t.Helper()
	out, err := h.Try(args...)
	expect.NoError(h.t, err)
	return out
}
