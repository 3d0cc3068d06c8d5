// Package yamlline locates a syntax error in YAML.
package yamlline

import (
	"bytes"
	"slices"
	"sort"

	"go.yaml.in/yaml/v3"
)

// OfFault finds the first line at which the text can be cut and still give the error. The parser
// itself tells only where the construct around a fault starts.
func OfFault(text []byte, from int, fault error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	from = min(from, len(ends))
	return from + sort.Search(len(ends)-from, func(i int) bool {
		start := text[:ends[from+i-1]]
		// A cut within brackets causes some errors by itself, but not the same one after a comma.
		return firstError(start).Error() == fault.Error() && firstError(slices.Concat(start, []byte(","))).Error() == fault.Error()
	})
}

// firstError is io.EOF for valid YAML.
func firstError(text []byte) (err error) {
	for parser := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		err = parser.Decode(&yaml.Node{})
	}
	return err
}
