package pluginschema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adrg/strutil"
	"github.com/adrg/strutil/metrics"
	"github.com/samber/lo"
)

// step leads from a value to a part of it.
type step struct {
	kind  stepKind
	name  string
	index int
}

type stepKind int

const (
	knownField stepKind = iota
	unknownField
	inMap
	inList
	// keyItself follows inMap, to speak of the key instead of its value.
	keyItself
)

func (c *checker) at(s step, visit func()) {
	c.path = append(c.path, s)
	visit()
	c.path = c.path[:len(c.path)-1]
}

// describePath writes "*" for the names that a Secret chose.
func (c *checker) describePath() (field, subject string) {
	for i, s := range c.path {
		name := s.name
		if s.kind != knownField && c.inSecret(i) {
			name = "*"
		}
		switch s.kind {
		case keyItself:
			return field, "the key of " + field
		case inList:
			field += fmt.Sprintf("[%d]", s.index)
		case inMap:
			field += "[" + name + "]"
		default:
			field = strings.TrimPrefix(field+"."+name, ".")
		}
	}
	return field, field
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// inSecret reports whether a Secret supplied the value that the first steps of the path lead to.
func (c *checker) inSecret(steps int) bool {
	return slices.ContainsFunc(c.secrets, func(pointer []string) bool {
		return len(pointer) <= steps && slices.EqualFunc(pointer, c.path[:len(pointer)], func(part string, s step) bool {
			// A later patch may have moved a list's items, so any index counts.
			return s.kind == inList || part == pointerEscapes.Replace(s.name)
		})
	})
}

// suggest names the known field that an unknown one resembles.
func (c *checker) suggest(name string, known []string) string {
	const minSimilarity, maxLength = 0.6, 100
	if len(name) > maxLength || len(c.faults) >= maxFaults || c.inSecret(len(c.path)-1) {
		return ""
	}
	similarity := func(other string) float64 {
		return strutil.Similarity(strings.ToLower(name), other, metrics.NewLevenshtein())
	}
	if best := lo.MaxBy(known, func(a, b string) bool { return similarity(a) > similarity(b) }); similarity(best) >= minSimilarity {
		return fmt.Sprintf(" (did you mean %s?)", best)
	}
	return ""
}
