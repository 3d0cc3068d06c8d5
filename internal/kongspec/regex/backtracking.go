package regex

import (
	"errors"
	"math"
	"math/bits"
	"regexp/syntax"
	"slices"
)

// PCRE tries every way in which a pattern's choices can divide a path before it reports no match. This file
// estimates those ways from above. A choice counts if the next byte does not settle it, and if what follows can fail.
const (
	// A repeat that must guess where to stop has a way for each place in the path where it can.
	waysAtSeparator = 32
	waysAtLetter    = 256
	waysAtAnyByte   = 2048
	// maxWays admits three repeats that stop at a separator, or one that stops anywhere.
	maxWays = waysAtSeparator * waysAtSeparator * waysAtSeparator
	// PCRE's stack holds an entry for each group and choice that it has passed, in each round of a repeat.
	maxStackEntries, maxStackEntriesInRepeat = 256, 8
)

var (
	errBacktracks = errors.New("it could backtrack past the traditional router's limit, which gives 404 to other routes' requests: " +
		"let each repeat stop at a character that it cannot match, as in [^/]+/, or use the expressions router")
	errStack = errors.New("it has so many groups and quantifiers that it could overflow the traditional router's stack, " +
		"which gives 404 to other routes' requests")
)

// CheckBacktracking says why PCRE could give up on an ordinary path. The pattern has passed PCRECost.
func CheckBacktracking(pattern string) error {
	p := &pcreParser{scanner: scanner{text: pattern}, names: map[string]int{}, buildsTerms: true}
	whole := p.alternatives(false, false).term
	if whole.stackEntries() > maxStackEntries {
		return errStack
	}
	if ways, _ := whole.ways(patternEnd); ways > maxWays {
		return errBacktracks
	}
	return nil
}

type termKind int

const (
	// assertion matches no bytes, and may fail. Its parts are those of a lookaround.
	assertion termKind = iota
	endOfPath
	oneOfBytes
	anyByte
	// anyText is a back-reference or the like, which matches in one way.
	anyText
	sequence
	alternation
	repeat
)

// term is a part of a pattern, as far as backtracking depends on it.
type term struct {
	kind   termKind
	bytes  byteSet
	parts  []*term
	counts repetition
	// first is filled in once the term is met as a repeat's body.
	first byteSet
}

// continuation describes the rest of a pattern.
type continuation struct {
	// first holds the bytes with which it can start, and repeated those that its repeats can take and give back.
	first, repeated byteSet
	// always says that it matches whatever is left of the path, and atEnd that it matches if nothing is.
	always, atEnd bool
}

var patternEnd = continuation{first: noByte, always: true, atEnd: true}

func (c continuation) or(other continuation) continuation {
	return continuation{c.first.or(other.first), c.repeated.or(other.repeated), c.always || other.always, c.atEnd || other.atEnd}
}

// ways returns in how many ways the term may lead to what follows, and describes both together.
func (t *term) ways(next continuation) (float64, continuation) {
	switch t.kind {
	case endOfPath:
		return 1, continuation{first: noByte, atEnd: next.atEnd}
	case oneOfBytes, anyByte:
		return 1, continuation{first: t.bytes, repeated: next.repeated}
	case anyText:
		return 1, continuation{first: allBytes.or(next.first), repeated: next.repeated}
	case alternation:
		return t.waysOfAlternation(next)
	case repeat:
		return t.waysOfRepeat(next)
	}
	rest := next
	if t.kind == assertion {
		rest = patternEnd
	}
	product := 1.0
	for _, part := range slices.Backward(t.parts) {
		var ways float64
		ways, rest = part.ways(rest)
		product *= ways
	}
	if t.kind == assertion {
		return product, continuation{first: next.first, repeated: next.repeated.or(rest.repeated)}
	}
	return product, rest
}

// waysOfAlternation adds up the branches that one path may get through.
func (t *term) waysOfAlternation(next continuation) (most float64, whole continuation) {
	type branch struct {
		ways  float64
		start []byteSet
	}
	branches := make([]branch, len(t.parts))
	for i, part := range t.parts {
		ways, own := part.ways(next)
		branches[i] = branch{ways, part.fixedStart()}
		if len(branches[i].start) == 0 {
			branches[i].start = []byteSet{own.first}
		}
		whole = whole.or(own)
	}
	for i, own := range branches {
		sum := own.ways
		for _, other := range branches[i+1:] {
			if mayStartAlike(own.start, other.start) {
				sum += other.ways
			}
		}
		most = max(most, sum)
	}
	return most, whole
}

// fixedStart returns the single bytes with which a sequence starts.
func (t *term) fixedStart() (start []byteSet) {
	for _, part := range t.parts {
		if part.kind != oneOfBytes {
			break
		}
		start = append(start, part.bytes)
	}
	return start
}

func mayStartAlike(a, b []byteSet) bool {
	for i := range min(len(a), len(b)) {
		if a[i].common(b[i]) == 0 {
			return false
		}
	}
	return true
}

func (t *term) waysOfRepeat(next continuation) (float64, continuation) {
	body, least, most := t.parts[0], t.counts.least, float64(t.counts.most)
	if t.counts.most == unbounded {
		most = waysAtAnyByte
	}
	ways, whole := body.ways(next)
	if body.first == (byteSet{}) {
		_, alone := body.ways(continuation{first: noByte})
		body.first = alone.first
	}
	if most > 1 {
		// Choices that the next round does not settle multiply with each round.
		perRound, _ := body.ways(continuation{first: body.first, always: next.always && least <= 1})
		ways *= math.Pow(perRound, most-1)
	}
	takesTheRest := body.kind == anyByte && t.counts.most == unbounded && next.atEnd
	if stops := most - float64(least) + 1; !next.always && !takesTheRest {
		if body.endsInSeparator() {
			stops = min(stops, waysAtSeparator)
		}
		ways *= guesses(body.first, stops, next)
		if stops > 2 {
			whole.repeated = whole.repeated.or(body.first)
		}
	}
	if least == 0 {
		whole = whole.or(next)
		whole.always = whole.always || takesTheRest
	}
	return ways, whole
}

// endsInSeparator reports whether the term is a group such as ([a-z]+-).
func (t *term) endsInSeparator() bool {
	if t.kind != alternation || len(t.parts) != 1 || len(t.parts[0].parts) == 0 {
		return false
	}
	last := t.parts[0].parts[len(t.parts[0].parts)-1].bytes
	return last.common() == 1 && last.common(alphanumerics) == 0
}

// guesses returns at how many of its possible stops a repeat that starts with these bytes may go on with the rest.
func guesses(first byteSet, stops float64, next continuation) float64 {
	switch {
	case first.common(noByte) > 0, first.common(next.first) > 2: // Two may be one letter, in either case.
	case first.common(next.first, alphanumerics) > 0:
		stops = min(stops, waysAtLetter)
	case first.common(next.first) > 0:
		return min(stops, waysAtSeparator)
	default:
		return 1
	}
	if first.common(next.repeated) > 0 {
		return stops * min(stops, waysAtSeparator) // After each guess, a later repeat goes over the same bytes.
	}
	return stops
}

// stackEntries counts the groups and choices on a way through the term. One that is repeated with too many counts as too many.
func (t *term) stackEntries() (entries int64) {
	for _, part := range t.parts {
		if t.kind == alternation {
			entries = max(entries, part.stackEntries())
		} else {
			entries += part.stackEntries()
		}
	}
	if t.kind == repeat && t.counts.most != 1 {
		if entries > maxStackEntriesInRepeat {
			return tooLarge
		}
		entries *= max(t.counts.least, 1)
	}
	if t.kind == alternation || t.kind == repeat {
		entries++
	}
	return min(entries, tooLarge)
}

// byteSet has one more member than there are bytes: noByte, for what may match without taking any.
type byteSet [5]uint64

var (
	allBytes      = byteSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}
	noByte        = byteSet{4: 1}
	alphanumerics = bytesOf("[0-9A-Za-z]", false)
)

func (s byteSet) or(other byteSet) byteSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

// common counts the members that all the sets have.
func (s byteSet) common(others ...byteSet) (count int) {
	for i, word := range s {
		for _, other := range others {
			word &= other[i]
		}
		count += bits.OnesCount64(word)
	}
	return count
}

// bytesOf returns at least the bytes that an item of one byte matches. Go reads most such items as PCRE does.
func bytesOf(item string, ignoreCase bool) (set byteSet) {
	ranges := []rune{rune(item[0]), rune(item[0])}
	if len(item) > 1 {
		parsed, err := syntax.Parse(item, syntax.Perl)
		switch {
		case err == nil && parsed.Op == syntax.OpCharClass:
			ranges = parsed.Rune
		case err == nil && parsed.Op == syntax.OpLiteral && len(parsed.Rune) == 1:
			ranges = []rune{parsed.Rune[0], parsed.Rune[0]}
			ignoreCase = ignoreCase || parsed.Flags&syntax.FoldCase != 0
		default:
			return allBytes
		}
	}
	for pair := range slices.Chunk(ranges, 2) {
		if pair[1] >= 0x80 {
			set[2], set[3] = math.MaxUint64, math.MaxUint64
		}
		for c := pair[0]; c <= min(pair[1], 0x7f); c++ {
			set[c/64] |= 1 << (c % 64)
			if ignoreCase && 'a' <= c|0x20 && c|0x20 <= 'z' {
				set[1] |= 1 << ((c ^ 0x20) % 64)
			}
		}
	}
	return set
}
