package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// shipped is what an archive holds beside the binary.
var shipped = []string{"LICENSE", "README.md", "docs", "examples", "deploy"}

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func (r release) writeArchives(source fs.FS, platforms []string) error {
	common, err := readFiles(source, shipped...)
	if err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		binary, err := r.binary(platform)
		if err != nil {
			return err
		}
		program, extension, pack := "kongrant", ".tar.gz", r.tarGz
		if path.Dir(platform) == "windows" {
			program, extension, pack = "kongrant.exe", ".zip", r.zip
		}
		folder := strings.ReplaceAll("kongrant_"+r.version+"_"+platform, "/", "_")
		files := append([]file{{program, 0o755, binary}}, common...)
		for i := range files {
			files[i].name = path.Join(folder, files[i].name)
		}
		var archive bytes.Buffer
		if err := pack(&archive, files); err != nil {
			return err
		}
		if err := r.write(folder+extension, archive.Bytes()); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive.Bytes()), folder+extension)
	}
	return r.write("checksums.txt", checksums.Bytes())
}

func readFiles(source fs.FS, roots ...string) (files []file, err error) {
	for _, root := range roots {
		err = errors.Join(err, fs.WalkDir(source, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(source, name)
			files = append(files, file{name, 0o644, data})
			return err
		}))
	}
	return files, err
}

func (r release) tar(w io.Writer, files []file) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		// A name that ends in "/" is a folder's.
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: r.time}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (r release) tarGz(w io.Writer, files []file) error {
	compressed := gzip.NewWriter(w)
	return errors.Join(r.tar(compressed, files), compressed.Close())
}

func (r release) zip(w io.Writer, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: r.time}
		header.SetMode(f.mode)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
