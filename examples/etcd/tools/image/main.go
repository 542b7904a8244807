// Image packs a static Go program as a container image, with no Docker and no base image.
// "make image" and "make push" run it.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	program := flag.String("program", "", "the program, built for Linux with CGO_ENABLED=0")
	arch := flag.String("arch", "amd64", "its GOARCH")
	image := flag.String("image", "", "the image's name and tag")
	archive := flag.String("archive", "", "the file to write (default push to the image's registry)")
	flag.Parse()
	if err := run(*program, *arch, *image, *archive); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(program, arch, image, archive string) error {
	tag, err := name.NewTag(image)
	if err != nil {
		return fmt.Errorf("the image's name: %w", err)
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	img, err := pack(content, arch)
	if err != nil {
		return err
	}
	if archive != "" {
		return tarball.WriteToFile(archive, tag, img)
	}
	if err := remote.Write(tag, img, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	digest, err := img.Digest()
	fmt.Printf("Pushed %s@%s\n", tag, digest)
	return err
}

// pack puts no time into the image, so the same program gives the same digest.
func pack(program []byte, arch string) (v1.Image, error) {
	var files bytes.Buffer
	w := tar.NewWriter(&files)
	add := func(path string, kind byte, mode int64, content []byte) error {
		err := w.WriteHeader(&tar.Header{Name: path, Typeflag: kind, Mode: mode, Size: int64(len(content))})
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
	err := errors.Join(
		add("etc", tar.TypeDir, 0o755, nil), add("etc/ssl", tar.TypeDir, 0o755, nil), add("etc/ssl/cert.pem", tar.TypeReg, 0o644, publicCAs()),
		add("tmp", tar.TypeDir, 0o1777, nil), add("operator", tar.TypeReg, 0o755, program), w.Close(),
	)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		// The user is a number, so that the kubelet can verify runAsNonRoot.
		Config: v1.Config{Entrypoint: []string{"/operator"}, User: "65532:65532"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(img, layer)
}

// publicCAs returns Mozilla's, for an operator that calls a service outside the cluster.
func publicCAs() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a file cannot say that a CA is only partly trusted
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
