package regex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What the crate's automaton takes for each part of a pattern, in bytes. These were measured on
// version 1.10.4, and rounded up.
const (
	stateBytes  = 32
	branchBytes = 40
	// foldBytes is for a letter without regard to case, as "k" also stands for the Kelvin sign.
	foldBytes = 320
	// anyBytes is for a class with nearly all of Unicode, such as ".".
	anyBytes = 1024
)

// RustCost returns the bytes that a pattern takes in each of Kong's workers, or why version 1.10
// of Rust's regex crate would refuse it. The crate's own limit is a cost of about 25 MiB.
func RustCost(pattern string) (int64, error) {
	const fixed, onePassLimit = 8 << 10, 1 << 20
	// There is an automaton for each direction, and a table with a column for each group.
	costOf := func(size, captures int64) int64 { return fixed + size*(5+captures)/2 }
	if !strings.ContainsAny(pattern, `\.+*?()|[{`) && utf8.ValidString(pattern) {
		// Every Exact and Prefix path comes here in every translation.
		return costOf(stateBytes*int64(len(pattern)), 0), nil
	}
	p, size := parseRust(pattern)
	cost := costOf(size, p.captures)
	if p.captures > 0 || p.hasWordBoundary {
		// For these, the crate tries to build a one-pass DFA as well.
		cost += min(12*size, onePassLimit)
	}
	return min(cost, tooLarge), p.err
}

type rustParser struct {
	scanner
	flags           rustFlags
	names           map[string]bool
	captures        int64
	hasWordBoundary bool
	// followsSlash is set where the character before is certain to be "/".
	followsSlash bool
	wordRuns     []wordRun
}

type rustFlags struct{ ignoreCase, ignoreSpace, asciiOnly bool }

func parseRust(pattern string) (*rustParser, int64) {
	p := &rustParser{scanner: scanner{text: pattern}}
	if !utf8.ValidString(pattern) {
		p.fail("it is not UTF-8")
	}
	size := p.alternatives()
	if !p.done() {
		p.fail(unopenedGroup)
	}
	return p, size
}

func (p *rustParser) skipSpace() {
	for p.flags.ignoreSpace {
		p.pos = len(p.text) - len(strings.TrimLeftFunc(p.rest(), unicode.IsSpace))
		if !p.at("#") {
			return
		}
		_, after, _ := strings.Cut(p.rest(), "\n")
		p.pos = len(p.text) - len(after)
	}
}

// alternatives reads up to a ")" or the end. Like the methods below, it returns the automaton's size.
func (p *rustParser) alternatives() (size int64) {
	for p.skipSpace(); !p.done() && !p.at(")"); p.skipSpace() {
		if p.skip("|") {
			size += 2 * branchBytes
			p.followsSlash = false
		} else {
			size = min(size+p.repeated(), tooLarge)
		}
	}
	return size
}

// repeated reads an item with its quantifiers.
func (p *rustParser) repeated() int64 {
	const maxQuantifiers = 4 // Each is a level of nesting.
	start, followsSlash, firstRun := p.pos, p.followsSlash, len(p.wordRuns)
	size, repeatable := p.item()
	item := p.text[start:p.pos]
	p.followsSlash = item == "/" || item == `\/`
	for count := 0; ; count++ {
		if p.skipSpace(); !p.atAny("?*+{") {
			return size
		}
		if !repeatable || count == maxQuantifiers {
			p.fail(nothingToRepeat)
		}
		counts := p.quantifier()
		lazy := p.skip("?")
		size = min((size+branchBytes)*min(counts.copies(), tooLarge)+branchBytes, tooLarge)
		p.followsSlash = false
		for i := range p.wordRuns[firstRun:] {
			p.wordRuns[firstRun+i].followsSlash = false // Only in the first round.
		}
		if item == `\w` && count == 0 && !p.flags.asciiOnly {
			p.wordRuns = append(p.wordRuns, wordRun{start, p.pos, counts, lazy, followsSlash})
		}
	}
}

var rustCounts = regexp.MustCompile(`^\s*(\d+)\s*(?:(,\s*)(?:(\d+)\s*)?)?\}`)

func (p *rustParser) quantifier() repetition {
	if counts, isShort := shortRepetitions[p.next()]; isShort {
		return counts
	}
	parts := p.take(rustCounts)
	if parts == nil || len(parts[2]) > 1 && parts[3] == "" && !p.flags.ignoreSpace {
		p.fail(`a "{" starts no count such as {2} or {0,5}: write "\{" for the character`)
		return repetition{}
	}
	p.skipSpace()
	counts := readCounts(parts[1], parts[2], parts[3])
	if counts.most != unbounded && counts.most < counts.least {
		p.fail(countsReversed, "{"+parts[0])
	}
	return counts
}

func readCounts(least, comma, most string) (counts repetition) {
	// A number that is too large becomes the largest, and an absent one 0.
	counts.least, _ = strconv.ParseInt(least, 10, 32)
	counts.most, _ = strconv.ParseInt(most, 10, 32)
	if comma == "" {
		counts.most = counts.least
	} else if most == "" {
		counts.most = unbounded
	}
	return counts
}

var rustAssertion = regexp.MustCompile(`^\\(b\{(start|end)(-half)?\}|[AzbB<>])`)

func (p *rustParser) item() (size int64, repeatable bool) {
	switch {
	case p.atAny("?*+{"):
		return 0, false
	case p.skip("("):
		return p.group()
	case p.skip("["):
		return p.class(), true
	case p.skip("."):
		return p.beyondASCII(anyBytes), true
	case p.skip("^"), p.skip("$"):
		return stateBytes, true
	case p.at(`\`) && p.take(rustAssertion) != nil:
		p.hasWordBoundary = p.hasWordBoundary || !strings.ContainsRune("Az", rune(p.text[p.pos-1]))
		return stateBytes, true
	}
	c, size := p.member()
	switch {
	case c == notOneCharacter:
		return size, true
	case p.flags.ignoreCase && unicode.SimpleFold(c) != c:
		return foldBytes, true
	}
	return stateBytes * int64(utf8.RuneLen(c)), true
}

var (
	rustLookaround = regexp.MustCompile(`^\?(P?<)?[=!]`)
	rustGroupName  = regexp.MustCompile(`^\?P?<([_\pL][_.\[\]\pL\pN]*)>`)
	rustFlagGroup  = regexp.MustCompile(`^\?([imsUuRx]*)(?:-([imsUuRx]+))?([:)])`)
)

// group reads what follows a "(".
func (p *rustParser) group() (size int64, repeatable bool) {
	outer := p.flags
	if p.skipSpace(); !p.at("?") {
		p.captures++
	} else if name := p.take(rustGroupName); name != nil {
		p.captures++
		p.addName(name[1])
	} else if flags := p.take(rustFlagGroup); flags != nil && flags[0] != "?)" {
		if p.setFlags(flags[1], flags[2]); flags[3] == ")" {
			return 0, false
		}
	} else if p.take(rustLookaround) != nil {
		p.fail("only the traditional router can look ahead or behind")
	} else {
		p.fail(unknownGroup)
	}
	p.descend()
	size = p.alternatives()
	p.ascend(")")
	p.flags = outer
	return size + 2*stateBytes, true
}

func (p *rustParser) addName(name string) {
	if p.names[name] {
		p.fail(nameRepeated, name)
	}
	if p.names == nil {
		p.names = map[string]bool{}
	}
	p.names[name] = true
}

func (p *rustParser) setFlags(on, off string) {
	for i, flag := range on + off {
		switch isOn := i < len(on); {
		case strings.Count(on+off, string(flag)) > 1:
			p.fail("the flag %c is given twice", flag)
			return
		case flag == 'i':
			p.flags.ignoreCase = isOn
		case flag == 'x':
			p.flags.ignoreSpace = isOn
		case flag == 'u':
			p.flags.asciiOnly = !isOn
		}
	}
}
