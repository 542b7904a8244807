package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/formation-sdk/formation/internal/dev/e2e/image"
)

// Images of the program in the folder app. Each has its own digest, and answers with its tag. Their user
// is 65532. The domain is reserved, so no cluster finds the missing one elsewhere.
const (
	appV1       = "formation.test/app:1"
	appV2       = "formation.test/app:2"
	appV3       = "formation.test/app:3"
	appCrashing = "formation.test/app:crashing" // it serves for a second, and exits with 1
	appMissing  = "formation.test/app:missing"
)

// Public images. A cluster that the user has named pulls them. Our own nodes get stand-ins, made from packages.
const (
	busybox   = "busybox:1.37" // its user is root
	nginx     = "nginxinc/nginx-unprivileged:1.27-alpine"
	memcached = "memcached:1.6-alpine"
	postgres  = "postgres:17-alpine"
)

// built is a fixed folder, so that Go links a program only when it has changed.
const built = root + "/dist/e2e"

// build compiles a package of the module in dir for the nodes, and returns the program's path.
func build(ctx context.Context, dir, pkg, program string) (string, error) {
	return buildFor(ctx, "linux", dir, pkg, program)
}

// buildHere is build for this machine.
func buildHere(ctx context.Context, dir, pkg, program string) (string, error) {
	return buildFor(ctx, runtime.GOOS, dir, pkg, program)
}

func buildFor(ctx context.Context, system, dir, pkg, program string) (string, error) {
	path, err := filepath.Abs(filepath.Join(built, system, program))
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", path, pkg)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOOS="+system)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

func publishApp(ctx context.Context) error {
	program, err := build(ctx, ".", "./app", "app")
	if err != nil {
		return err
	}
	var files image.Files
	files.Program("/app", program)
	for as, env := range map[string][]string{appV1: nil, appV2: nil, appV3: nil, appCrashing: {"CRASH_AFTER=1s"}} {
		_, tag, _ := strings.Cut(as, ":")
		if err := publish(ctx, as, &files, v1.Config{Entrypoint: []string{"/app"}, User: "65532", Env: append(env, "VERSION="+tag)}); err != nil {
			return err
		}
	}
	return nil
}

// publish gives the nodes an image.
func publish(ctx context.Context, as string, files *image.Files, config v1.Config) error {
	img, err := files.Image(config)
	if err != nil {
		return fmt.Errorf("make the image %s: %w", as, err)
	}
	return publishImage(ctx, as, img)
}

func publishImage(ctx context.Context, as string, img v1.Image) (err error) {
	if ownNodes != nil {
		err = ownNodes.Push(ctx, as, img)
	} else {
		err = loadIntoNamedCluster(ctx, as, img)
	}
	if err != nil {
		return fmt.Errorf("publish the image %s: %w", as, err)
	}
	return nil
}

func loadIntoNamedCluster(ctx context.Context, as string, img v1.Image) error {
	command := os.Getenv("FORMATION_LOAD_IMAGE")
	if command == "" {
		return errors.New("set FORMATION_LOAD_IMAGE to a command that loads an archive into every node, such as 'kind load image-archive'")
	}
	tag, err := name.NewTag(as)
	if err != nil {
		return err
	}
	archive := filepath.Join(built, strings.NewReplacer("/", "-", ":", "-").Replace(as)+".tar")
	defer func() { _ = os.Remove(archive) }()
	if err := tarball.WriteToFile(archive, tag, img); err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "sh", "-c", command+` "$1"`, "sh", archive).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return nil
}
