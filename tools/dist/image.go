package main

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	reference "github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// writeImage writes an OCI layout as one tar file.
func (r release) writeImage(name, platform string) error {
	image, err := r.image(platform)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	index, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	tag, err := reference.NewTag(name)
	if err != nil {
		return err
	}
	if err := index.AppendImage(image, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": tag.TagStr(),
		// containerd imports the image under this name, which must be spelled as a kubelet asks for it.
		"io.containerd.image.name": strings.Replace(tag.Name(), reference.DefaultRegistry, "docker.io", 1),
	})); err != nil {
		return err
	}
	files, err := readFiles(os.DirFS(folder), ".")
	if err != nil {
		return err
	}
	forDocker, err := dockerManifest(image, name)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := r.tar(&archive, append(files, file{"manifest.json", 0o644, forDocker})); err != nil {
		return err
	}
	return r.write("kongrant-image.tar", archive.Bytes())
}

func (r release) image(platform string) (v1.Image, error) {
	if path.Dir(platform) != "linux" {
		return nil, fmt.Errorf("an image's platform is linux/ARCH, not %q", platform)
	}
	binary, err := r.binary(platform)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	if err := r.tarGz(&layer, []file{
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/cert.pem", 0o644, publicAuthorities()}, {"kongrant", 0o755, binary},
	}); err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: path.Base(platform), Created: v1.Time{Time: r.time}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// Kong's charts pass no command, and any arguments as flags.
			Entrypoint: []string{"/kongrant", "controller"},
			User:       "1000:1000",
			Labels:     map[string]string{"org.opencontainers.image.version": r.version, "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return nil, err
	}
	compressed, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil },
		tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON), compressed)
}

// publicAuthorities is the usual trust store, for an Admin API with a publicly signed certificate.
func publicAuthorities() (text []byte) {
	for root := range bundle.Roots() {
		// PEM cannot say that an authority is trusted only in part.
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// dockerManifest points at the same blobs for "docker load", which may not read an OCI index.
func dockerManifest(image v1.Image, name string) ([]byte, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	blob := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	return json.Marshal(tarball.Manifest{{Config: blob(manifest.Config), RepoTags: []string{name}, Layers: []string{blob(manifest.Layers[0])}}})
}
