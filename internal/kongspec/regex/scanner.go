// Package regex reads patterns as Kong's two engines do, to tell whether they compile and how much
// memory they then take. It matches nothing. Go's own syntax differs from both in ordinary patterns,
// such as [\w-.] and /users/{id}.
package regex

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// maxDepth bounds nested groups and classes. Both engines stop at 250 levels, but the Rust
	// crate counts several for each group.
	maxDepth = 30
	// tooLarge is past every limit, and small enough to be multiplied by a count.
	tooLarge = 1 << 30
)

// scanner walks a pattern. After the first fault it is at the end, so that every loop stops.
type scanner struct {
	text  string
	pos   int
	depth int
	err   error
	// unsure is set if the fault is a limit of this package, which the engine may not have.
	unsure bool
}

func (s *scanner) rest() string { return s.text[s.pos:] }

func (s *scanner) done() bool { return s.pos == len(s.text) }

func (s *scanner) at(prefix string) bool { return strings.HasPrefix(s.rest(), prefix) }

func (s *scanner) atAny(characters string) bool {
	return !s.done() && strings.IndexByte(characters, s.text[s.pos]) >= 0
}

func (s *scanner) skip(prefix string) bool {
	found := s.at(prefix)
	if found {
		s.pos += len(prefix)
	}
	return found
}

// take consumes a match of a pattern that starts with "^", and returns its groups or nil.
func (s *scanner) take(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(s.rest())
	if groups != nil {
		s.pos += len(groups[0])
	}
	return groups
}

func (s *scanner) next() rune {
	c, size := utf8.DecodeRuneInString(s.rest())
	s.pos += size
	return c
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	s.pos = len(s.text)
}

// giveUp fails at what an engine might take.
func (s *scanner) giveUp(format string, args ...any) {
	s.unsure = s.unsure || s.err == nil
	s.fail(format, args...)
}

// descend enters a group or a class, which ascend leaves at its closing character.
func (s *scanner) descend() {
	if s.depth++; s.depth > maxDepth {
		s.giveUp("it is nested deeper than the limit of %d levels", maxDepth)
	}
}

func (s *scanner) ascend(closing string) {
	if s.depth--; !s.skip(closing) {
		s.fail("a closing %q is missing", closing)
	}
}

// repetition is a quantifier's least and greatest count.
type repetition struct{ least, most int64 }

const unbounded = -1

var shortRepetitions = map[rune]repetition{'?': {0, 1}, '*': {0, unbounded}, '+': {1, unbounded}}

// copies is how often an engine compiles what is repeated.
func (r repetition) copies() int64 { return max(r.least, r.most, 1) }

// The faults that both engines have.
const (
	nothingToRepeat = "a quantifier such as * or + has nothing before it to repeat"
	countsReversed  = "the counts in %s are in the wrong order"
	classInRange    = `a range cannot start or end with a class such as \w: put "-" last in the brackets`
	rangeReversed   = "the ends of a range are in the wrong order"
	nameRepeated    = "two groups are named %q"
	unknownEscape   = `"\%c" is no escape that Kong's router takes there`
	unopenedGroup   = `a ")" closes no group`
	lastBackslash   = "it ends in a backslash"
	unknownGroup    = `a "(?" starts no group or flags that Kong's router takes`
	unknownProperty = "%q is not a general category, script or property that kongrant knows"
)
