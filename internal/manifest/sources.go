package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kongrant/kongrant/internal/limits"
)

// Stdin is the path that stands for standard input, and StdinName is its name in positions.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// recipes are the files that mark a folder as a tool's input, with the command that renders it.
// Read as they are, the files beside them would give other objects than the cluster gets.
var recipes = map[string]string{
	"Chart.yaml":         "helm template",
	"kustomization.yaml": "kubectl kustomize",
	"kustomization.yml":  "kubectl kustomize",
	"Kustomization":      "kubectl kustomize",
}

// sources gathers the text of the input.
type sources struct {
	stdin   io.Reader
	files   []*file
	skipped []Skipped
	size    int64
}

type file struct {
	name string
	// inFolder is set if the user named only the file's folder.
	inFolder, isStdin bool
	chunks            []*chunk
}

func (f *file) manifests() (count int) {
	for _, c := range f.chunks {
		count += c.manifests
	}
	return count
}

func (s *sources) add(path string) error {
	if path == Stdin {
		if s.stdin == nil || slices.ContainsFunc(s.files, func(f *file) bool { return f.isStdin }) {
			return errors.New(`standard input ("-") is not available, or is named twice`)
		}
		return s.read(&file{name: StdinName, isStdin: true}, s.stdin, 0)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return s.addFile(&file{name: path})
	}
	before := len(s.files)
	if err := s.addFolder(path); err != nil {
		return err
	}
	if len(s.files) == before {
		return fmt.Errorf("%s: the folder has no .yaml, .yml or .json files", path)
	}
	return nil
}

func (s *sources) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			err = s.addFolder(path)
		case entry.Type() == os.ModeSymlink && isFolder(path):
			s.skipped = append(s.skipped, Skipped{path, "links to folders are not followed"})
		case recipes[entry.Name()] != "" || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			err = s.addFile(&file{name: path, inFolder: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *sources) addFile(f *file) error {
	if command := recipes[filepath.Base(f.name)]; command != "" {
		return fmt.Errorf(`%s: this folder must be rendered first: pipe "%s %s" into "-f -"`, f.name, command, filepath.Dir(f.name))
	}
	opened, err := os.Open(f.name)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, errors.Unwrap(err))
	}
	defer opened.Close() //nolint:errcheck // Only read from.
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	return s.read(f, opened, info.Size())
}

// read takes the size that the file claims, which is 0 for a pipe.
func (s *sources) read(f *file, from io.Reader, size int64) error {
	text, err := readUpTo(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), size, limits.InputBytes-s.size)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	s.size += int64(len(text))
	// Joining files leaves their byte-order marks in the middle.
	if mark := []byte("\n\uFEFF"); bytes.Contains(text, mark) {
		text = bytes.ReplaceAll(text, mark, mark[:1])
	}
	f.chunks = split(f.name, text, chunkSize)
	s.files = append(s.files, f)
	return nil
}

// readUpTo is io.ReadAll without its copy of a file of the expected size, or of input that is refused.
func readUpTo(from io.Reader, expected, limit int64) ([]byte, error) {
	var blocks [][]byte
	for size, total := expected, int64(0); max(expected, total) <= limit; size = min(total, 4<<20) {
		block := bytes.NewBuffer(make([]byte, 0, size+2*bytes.MinRead))
		count, err := block.ReadFrom(io.LimitReader(from, size+bytes.MinRead))
		blocks, total = append(blocks, block.Bytes()), total+count
		switch {
		case err != nil:
			return nil, err
		case count == size+bytes.MinRead || total > limit:
		case len(blocks) == 1:
			return blocks[0], nil
		default:
			return bytes.Join(blocks, nil), nil
		}
	}
	return nil, fmt.Errorf("the input is over the limit of %d MiB", limits.InputBytes>>20)
}

// checkStrays deals with documents that are not manifests at all. A folder may hold whole files of
// those, such as Helm values; anywhere else one is likelier a piece that broke off an object.
func (s *sources) checkStrays(f *file) error {
	i := slices.IndexFunc(f.chunks, func(c *chunk) bool { return c.strayLine > 0 })
	switch {
	case i < 0:
	case f.inFolder && f.manifests() == 0:
		s.skipped = append(s.skipped, Skipped{f.name, "it holds no Kubernetes objects"})
	default:
		return f.chunks[i].errorf(f.chunks[i].strayLine, "this is not a Kubernetes object: it has no apiVersion, kind or metadata")
	}
	return nil
}
