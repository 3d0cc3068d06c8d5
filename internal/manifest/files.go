package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kongrant/kongrant/internal/limits"
)

// Stdin is the path that stands for standard input, and StdinName is its name in positions.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// ErrTooLarge is for input past limits.InputBytes.
var ErrTooLarge = fmt.Errorf("the input is over the limit of %d MiB", limits.InputBytes>>20)

// File is the text of one file or stream and, once parsed, what it holds.
type File struct {
	Name string
	// Text is UTF-8 if the file had a byte-order mark.
	Text []byte
	// Fault is the first reason why the file cannot be read. Such a file gives no objects.
	Fault *Fault
	// Manifests counts the documents that are objects or lists of them, of any kind.
	Manifests int

	chunks []*chunk
}

// Fault is what makes a whole file unusable. Its message quotes no input.
type Fault struct {
	Place
	Message string
	Cause   Cause
}

// Cause tells the faults that are nobody's mistake.
type Cause int

// The causes.
const (
	// Malformed is a mistake in what is meant as a manifest, or text that is not YAML at all.
	Malformed Cause = iota
	// Foreign is valid YAML or JSON in which nothing is meant as an object of Kubernetes.
	Foreign
	// Template has the marks of a template language where it fails to parse.
	Template
	// Encrypted has an object whose encrypted fields a translation would need.
	Encrypted
	// PastLimit is too large, too deep, or has aliases that expand too far.
	PastLimit
	// LooseAlias has an alias that names no anchor of its document.
	LooseAlias
)

func (f *Fault) Error() string { return f.String() + ": " + f.Message }

// Place is a line of a file, or with line 0 the whole file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Open reads the text of a file or, for the path "-", of stdin. limit is in bytes.
func Open(path string, stdin io.Reader, limit int64) (*File, error) {
	if path == Stdin {
		return readText(StdinName, stdin, 0, limit)
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer opened.Close() //nolint:errcheck // Only read from.
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	return readText(path, opened, info.Size(), limit)
}

// readText takes the size that the file claims, which is 0 for a pipe.
func readText(name string, from io.Reader, size, limit int64) (*File, error) {
	text, err := readUpTo(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), size, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// Joining files leaves their byte-order marks in the middle.
	if mark := []byte("\n\uFEFF"); bytes.Contains(text, mark) {
		text = bytes.ReplaceAll(text, mark, mark[:1])
	}
	return &File{Name: name, Text: text}, nil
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
	return nil, ErrTooLarge
}

// Parse reads the files' objects. Those without a namespace get defaultNamespace. A fault in one
// file is that file's Fault, and one within an object is that entry's Defect.
func Parse(files []*File, defaultNamespace string, observers ...Observer) error {
	r, err := newReader(defaultNamespace, observers...)
	if err != nil {
		return err
	}
	var chunks []*chunk
	for _, file := range files {
		file.chunks = split(file.Name, file.Text, chunkSize)
		chunks = append(chunks, file.chunks...)
	}
	err = inParallel(len(chunks), func(i int) error {
		err := r.read(chunks[i])
		if errors.As(err, &chunks[i].fault) {
			return nil
		}
		return err
	})
	for _, file := range files {
		file.settle()
	}
	return err
}

// settle sums up the file's chunks. Beside manifests, a document that is none is likely a piece
// that broke off an object.
func (f *File) settle() {
	var stray *Fault
	for _, c := range f.chunks {
		f.Manifests, f.Fault, stray = f.Manifests+c.manifests, cmp.Or(f.Fault, c.fault), cmp.Or(stray, c.stray)
	}
	if stray != nil && f.Manifests == 0 {
		stray.Cause = Foreign
	}
	if f.Fault = cmp.Or(f.Fault, stray); f.Fault != nil {
		f.chunks = nil
	}
}
