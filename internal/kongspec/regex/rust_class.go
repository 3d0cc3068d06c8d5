package regex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// wordRanges counts the runs of characters in Unicode's \w, and rangeBytes is what each run takes.
	wordRanges = 771
	rangeBytes = 64

	notOneCharacter rune = -1
)

var (
	perlClassBytes = map[rune]int64{'d': 5 << 10, 'D': 12 << 10, 's': 1 << 10, 'S': 2 << 10, 'w': wordRanges * rangeBytes, 'W': wordRanges * rangeBytes}
	controlEscapes = map[rune]rune{'a': '\a', 'f': '\f', 't': '\t', 'n': '\n', 'r': '\r', 'v': '\v'}

	posixClass   = regexp.MustCompile(`^\[:(\^?)(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):\]`)
	rustHex      = regexp.MustCompile(`^(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[xuU]\{[[:xdigit:]]+\})`)
	propertyName = regexp.MustCompile(`^(?:\{([^}]*)\}|([A-Za-z]))`)
)

// beyondASCII returns the size of a class that has more than ASCII, which (?-u) does not allow.
func (p *rustParser) beyondASCII(size int64) int64 {
	if p.flags.asciiOnly {
		p.fail("under (?-u), it may match ASCII only")
	}
	return size
}

// class reads what follows a "[". A class is no larger than its parts together, however they combine.
func (p *rustParser) class() (size int64) {
	p.descend()
	size = stateBytes + branchBytes
	p.skipSpace()
	negated := p.skip("^")
	if p.flags.ignoreCase {
		size += foldBytes
	}
	// At the start, these stand for themselves.
	if p.skipSpace(); !p.skip("]") {
		for p.skip("-") {
			p.skipSpace()
		}
	}
	for p.skipSpace(); !p.done() && !p.at("]"); p.skipSpace() {
		switch {
		case p.skip("&&"), p.skip("--"), p.skip("~~"):
			p.descend() // Each operator is a level of nesting.
			defer func() { p.depth-- }()
		case !p.at("["):
			size += p.classRange()
		default:
			size += p.innerClass()
		}
	}
	p.ascend("]")
	if negated {
		// The gaps between few characters beyond ASCII take more than those characters do.
		size += p.beyondASCII(anyBytes + min(2*size*(size/anyBytes), perlClassBytes['D']))
	}
	return size
}

func (p *rustParser) innerClass() int64 {
	switch posix := p.take(posixClass); {
	case posix == nil:
		p.next()
		return p.class()
	case posix[1] == "^":
		return p.beyondASCII(anyBytes)
	}
	return 4 * branchBytes
}

func (p *rustParser) classRange() int64 {
	first, size := p.member()
	last := first
	p.skipSpace()
	if dash := p.pos; p.skip("-") {
		if p.skipSpace(); p.done() || p.atAny("]-") {
			p.pos = dash
		} else if last, _ = p.member(); first == notOneCharacter || last == notOneCharacter {
			p.fail(classInRange)
		}
	}
	switch {
	case last < first:
		p.fail(rangeReversed)
	case last < utf8.RuneSelf:
		return size + branchBytes
	case last == first:
		return p.beyondASCII(foldBytes)
	case p.flags.ignoreCase:
		return p.beyondASCII(perlClassBytes['D']) // The other case may be scattered.
	}
	return p.beyondASCII(2 * anyBytes)
}

// member reads one character, or an escape for a class and then returns its size too.
func (p *rustParser) member() (c rune, classSize int64) {
	if !p.skip(`\`) {
		return p.next(), 0
	}
	if p.done() {
		p.fail(lastBackslash)
	}
	if p.atAny("xuU") {
		return p.hex(), 0
	}
	switch c = p.next(); {
	case c == 'p' || c == 'P':
		return notOneCharacter, p.beyondASCII(p.property())
	case c == 'D' || c == 'S' || c == 'W':
		return notOneCharacter, p.beyondASCII(perlClassBytes[c])
	case perlClassBytes[c] > 0 && p.flags.asciiOnly:
		return notOneCharacter, 4 * branchBytes
	case perlClassBytes[c] > 0:
		return notOneCharacter, perlClassBytes[c]
	case controlEscapes[c] > 0:
		return controlEscapes[c], 0
	case c >= utf8.RuneSelf || isAlphanumeric(c) || c == '<' || c == '>':
		p.fail(unknownEscape, c)
	}
	return c, 0
}

func (p *rustParser) hex() rune {
	escape := p.take(rustHex)
	if escape == nil {
		p.fail(`"\%c" lacks its hexadecimal digits`, p.next())
		return 0
	}
	value, err := strconv.ParseInt(strings.Trim(escape[0][1:], "{}"), 16, 32)
	if err != nil || !utf8.ValidRune(rune(value)) {
		p.fail(`"\%s" is no character`, escape[0])
	} else if value >= utf8.RuneSelf && len(escape[0]) == len("xFF") {
		p.beyondASCII(0)
	}
	return rune(value)
}

func (p *rustParser) property() int64 {
	name := ""
	if parts := p.take(propertyName); parts != nil {
		name = parts[1] + parts[2]
	}
	found, _, known := findProperty(strings.Replace(name, "!=", "=", 1))
	// Rust has no surrogates.
	if loose := looseName(name); !known || strings.HasSuffix(loose, "cs") && found.key == "gc" || strings.HasSuffix(loose, "surrogate") {
		p.giveUp(unknownProperty, name)
	}
	// A category with few runs, or its opposite, still spreads over many lead bytes.
	return min(found.ranges*3*rangeBytes, found.ranges*rangeBytes+perlClassBytes['D']) + 2*anyBytes
}

func isAlphanumeric(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
