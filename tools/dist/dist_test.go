package main

import (
	"archive/tar"
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"
)

// built returns a release whose binaries hold their platform's name.
func built(t *testing.T, platforms ...string) release {
	r := release{version: "v1.2.3", out: t.TempDir(), time: time.Unix(1e9, 0).UTC()}
	for _, platform := range platforms {
		folder := filepath.Join(r.out, "build", platform)
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "kongrant"), []byte(platform), 0o755))
	}
	return r
}

func (r release) read(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join(r.out, name))
	require.NoError(t, err)
	return data
}

func TestArchives(t *testing.T) {
	platforms := []string{"darwin/arm64", "windows/amd64"}
	r, again := built(t, platforms...), built(t, platforms...)
	require.NoError(t, r.writeArchives(os.DirFS("../.."), platforms))
	require.NoError(t, again.writeArchives(os.DirFS("../.."), platforms))

	var want string
	for _, name := range []string{"kongrant_v1.2.3_darwin_arm64.tar.gz", "kongrant_v1.2.3_windows_amd64.zip"} {
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256(again.read(t, name)), name)
	}
	require.Equal(t, want, string(r.read(t, "checksums.txt")))

	archive, err := zip.OpenReader(filepath.Join(r.out, "kongrant_v1.2.3_windows_amd64.zip"))
	require.NoError(t, err)
	defer archive.Close()
	binary, err := fs.ReadFile(archive, "kongrant_v1.2.3_windows_amd64/kongrant.exe")
	require.NoError(t, err)
	require.Equal(t, "windows/amd64", string(binary))
}

func TestImage(t *testing.T) {
	r, again := built(t, "linux/arm64"), built(t, "linux/arm64")
	require.NoError(t, r.writeImage("kongrant:test", "linux/arm64"))
	require.NoError(t, again.writeImage("kongrant:test", "linux/arm64"))
	require.Equal(t, r.read(t, "kongrant-image.tar"), again.read(t, "kongrant-image.tar"))

	image, err := tarball.ImageFromPath(filepath.Join(r.out, "kongrant-image.tar"), nil)
	require.NoError(t, err)
	require.NoError(t, validate.Image(image))
	config, err := image.ConfigFile()
	require.NoError(t, err)
	require.Equal(t, "arm64", config.Architecture)
	require.Equal(t, []string{"/kongrant", "controller"}, config.Config.Entrypoint)
	require.Equal(t, "1000:1000", config.Config.User)

	modes := map[string]int64{}
	for files := tar.NewReader(mutate.Extract(image)); ; {
		header, err := files.Next()
		if err == io.EOF {
			break
		}
		require.NoError(t, err)
		modes[header.Name] = header.Mode
	}
	require.Equal(t, map[string]int64{"etc": 0o755, "etc/ssl": 0o755, "etc/ssl/cert.pem": 0o644, "kongrant": 0o755}, modes)
}
