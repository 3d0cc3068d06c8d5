package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/limits"
)

const (
	// chunkSize is large enough to spread the cost of setting up a parser.
	chunkSize = 32 << 10
	// largeChunk is the size above which a chunk is one document, and worth cutting up.
	largeChunk = 4 * chunkSize
	// hugeChunk is the size above which a chunk is parsed while no other such is.
	hugeChunk = 256 << 10
)

var (
	hugeTurn    sync.Mutex
	jsonParsers = sync.Pool{New: func() any { return &jsonParser{words: map[string]string{}} }}
)

// chunk is a run of whole documents, which can be parsed by itself. Its lines count from 1.
type chunk struct {
	file        string
	text        []byte
	linesBefore int
	// inMemory is set if nobody wrote the text, so that its lines mean nothing.
	inMemory bool
	form     form
	// implied is the kind of the objects that state none.
	implied schema.GroupVersionKind

	// The rest is what reading found.
	origins []origin
	// manifests counts the documents that are objects or lists of them, of any kind.
	manifests int
	promises  []Promise
	// stray is the first document that is neither, and fault is what ended the reading.
	stray, fault *Fault
}

// form is what a chunk's text consists of.
type form int

const (
	wholeDocuments form = iota
	// blockItems are some items of a List in YAML, each after its "- ".
	blockItems
	// commaItems are some items of a List in JSON, with commas between them.
	commaItems
)

// split makes chunks of about size bytes, and one for each large document. It cuts before lines that
// start a document, which in YAML no scalar can contain.
func split(name string, text []byte, size int) []*chunk {
	var chunks []*chunk
	for lines := 0; len(text) > 0; {
		end := nextDocument(text, size)
		if end > largeChunk {
			for whole, next := end, nextDocument(text, 0); next < whole; next = nextDocument(text, next) {
				end = next
			}
		}
		chunks = append(chunks, &chunk{file: name, text: text[:end], linesBefore: lines})
		lines, text = lines+bytes.Count(text[:end], []byte("\n")), text[end:]
	}
	return chunks
}

func nextDocument(text []byte, from int) int {
	const marker = "\n---"
	for from < len(text) {
		i := bytes.Index(text[from:], []byte(marker))
		if i < 0 {
			break
		}
		start := from + i + 1
		from += i + len(marker)
		followsDirective := text[bytes.LastIndexByte(text[:start-1], '\n')+1] == '%'
		if from < len(text) && strings.IndexByte(" \t\r\n", text[from]) >= 0 && !followsDirective {
			return start
		}
	}
	return len(text)
}

// holdsObjects reports whether one of the chunk's documents is meant as an object or a list.
func (c *chunk) holdsObjects(root *yaml.Node) bool {
	return c.form != wholeDocuments || !c.implied.Empty() || isManifest(root)
}

func (c *chunk) place(line int) Place {
	if line == 0 || c.inMemory {
		return Place{File: c.file}
	}
	return Place{c.file, c.linesBefore + line}
}

func (c *chunk) errorf(line int, format string, args ...any) *Fault {
	return &Fault{Place: c.place(line), Message: fmt.Sprintf(format, args...)}
}

// invalidYAML tells by its cause what kind of fault it is.
func (c *chunk) invalidYAML(line int, message string, cause Cause) *Fault {
	if cause == Template {
		message += `; this looks like a Helm template: pipe the output of "helm template" into "-f -"`
	}
	return &Fault{c.place(line), "invalid YAML: " + message, cause}
}

// documents parses the chunk and visits the root of each document, which visit must not keep.
func (c *chunk) documents(visit func(*yaml.Node) error) error {
	if err := limits.CheckSize(c.text); err != nil {
		return &Fault{c.place(1), err.Error(), PastLimit}
	}
	parser := jsonParsers.Get().(*jsonParser) //nolint:forcetypeassert // The pool holds one type.
	if len(c.text) > hugeChunk {
		// Otherwise memory would grow with the number of cores.
		hugeTurn.Lock()
		defer hugeTurn.Unlock()
	} else {
		defer jsonParsers.Put(parser)
	}
	text := c.text
	if c.form == commaItems {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	// As for kubectl, what starts like JSON and is not may still be YAML.
	if roots, isJSON := parser.parse(text); isJSON {
		for _, root := range roots {
			if err := visit(root); err != nil {
				return err
			}
		}
		return nil
	}
	unread := bytes.NewReader(c.text)
	for parser := yaml.NewDecoder(unread); ; {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return c.syntaxError(err, len(c.text)-unread.Len())
		}
		if err := visit(document.Content[0]); err != nil {
			return err
		}
	}
}
