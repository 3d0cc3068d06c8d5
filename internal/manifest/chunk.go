package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/store"
)

// chunkSize is large enough to spread the cost of setting up a parser.
const chunkSize = 32 << 10

const templateAdvice = `this looks like a Helm template: pipe the output of "helm template" into "-f -"`

// chunk is a run of whole documents, which can be parsed by itself. Its lines count from 1.
type chunk struct {
	file        string
	text        []byte
	linesBefore int
	// inMemory is set if nobody wrote the text, so that its lines mean nothing.
	inMemory bool

	// The rest is what reading found.
	entries []*store.Entry
	origins []origin
	// manifests counts the documents that are objects or lists of them, of any kind.
	manifests int
	// strayLine is the line of the first document that is neither.
	strayLine int
}

// split makes chunks of at least size bytes. It cuts before lines that start a document, which in
// YAML no scalar can contain.
func split(name string, text []byte, size int) []*chunk {
	var chunks []*chunk
	for lines := 0; len(text) > 0; {
		end := nextDocument(text, size)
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

func (c *chunk) place(line int) string {
	if line == 0 || c.inMemory {
		return c.file
	}
	return fmt.Sprintf("%s:%d", c.file, c.linesBefore+line)
}

func (c *chunk) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s: %s", c.place(line), fmt.Sprintf(format, args...))
}

// documents parses the chunk and visits the root of each document.
func (c *chunk) documents(visit func(*yaml.Node) error) error {
	if err := c.checkSize(); err != nil {
		return err
	}
	// As for kubectl, what starts like JSON and is not may still be YAML.
	if roots, isJSON := parseJSON(c.text); isJSON {
		for _, root := range roots {
			if err := visit(root); err != nil {
				return err
			}
		}
		return nil
	}
	for parser := yaml.NewDecoder(bytes.NewReader(c.text)); ; {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return c.syntaxError(err)
		}
		if err := visit(document.Content[0]); err != nil {
			return err
		}
	}
}
