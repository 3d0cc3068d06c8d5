package cluster

import (
	"io"

	"github.com/kongrant/kongrant/internal/limits"
)

// cutMark is white space to a JSON decoder, and the API server never writes it.
const cutMark = '\r'

// depthLimiter cuts off what is nested too deeply in a stream of JSON, leaving a 0 and cutMarks in
// its place. The API server stores objects so deep that no decoder would read a list with one in it.
type depthLimiter struct {
	io.Reader
	// depth counts from the objects, and so is negative in what wraps them.
	depth             int
	inString, escaped bool
}

func limitDepth(stream io.Reader, wrappers int) io.Reader {
	return &depthLimiter{Reader: stream, depth: -wrappers}
}

func (d *depthLimiter) Read(buffer []byte) (int, error) {
	n, err := d.Reader.Read(buffer)
	for i, c := range buffer[:n] {
		if d.depth > limits.Depth {
			buffer[i] = cutMark
		}
		switch {
		case d.escaped:
			d.escaped = false
		case c == '"':
			d.inString = !d.inString
		case d.inString:
			d.escaped = c == '\\'
		case c == '{' || c == '[':
			if d.depth++; d.depth == limits.Depth+1 {
				buffer[i] = '0'
			}
		case c == '}' || c == ']':
			d.depth--
		}
	}
	return n, err
}
