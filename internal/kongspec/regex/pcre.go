package regex

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const (
	// pcreMaxCode bounds a compiled pattern in bytes, and pcreMaxCount a quantifier.
	pcreMaxCode  = 1<<16 - 64
	pcreMaxCount = 1<<16 - 1
	// pcreMaxBehind bounds a lookbehind of varying length.
	pcreMaxBehind = 255
)

// PCRECost returns the bytes that a pattern takes in each of Kong's workers, or why PCRE2 10.44
// would refuse it. Kong has it read bytes, not UTF-8.
//
// Recursion, conditions, callouts and verbs such as (*FAIL) are refused too. A pattern that fails
// while it is matched makes the traditional router give up on the request, whoever's route it was for.
func PCRECost(pattern string) (int64, error) {
	p, code := parsePCRE(pattern)
	// The router compiles it twice, and to machine code too.
	const fixed, perByte = 4 << 10, 64
	return fixed + perByte*code, p.err
}

// RefusedByPCRE reports whether PCRE is certain not to compile a pattern.
func RefusedByPCRE(pattern string) bool {
	p, _ := parsePCRE(pattern)
	return p.err != nil && !p.unsure
}

func parsePCRE(pattern string) (p *pcreParser, code int64) {
	p = &pcreParser{scanner: scanner{text: pattern}, names: map[string]int{}}
	whole := p.alternatives(false, false)
	if !p.done() {
		p.fail(unopenedGroup)
	}
	if p.highestReference > p.captures {
		p.fail("it refers to group %d, which it does not have", p.highestReference)
	}
	for _, name := range p.namedReferences {
		if p.names[name] == 0 {
			p.fail("it refers to a group named %q, which it does not have", name)
		}
	}
	if whole.code > pcreMaxCode {
		p.giveUp("it is too large for PCRE: repeat groups less often")
	}
	return p, whole.code
}

type pcreParser struct {
	scanner
	flags pcreFlags
	// quoting is set between \Q and \E.
	quoting          bool
	captures         int
	names            map[string]int
	highestReference int
	namedReferences  []string
	// buildsTerms asks for each piece's term. For those, ignoreCase stays set once a group has set it.
	buildsTerms, ignoreCase bool
}

type pcreFlags struct{ ignoreSpace, ignoreSpaceInClass, noCapture, repeatedNames, inLookaround bool }

// piece is a part of a pattern: the size of its code, and how many bytes it can match.
type piece struct {
	code, shortest, longest int64
	repeatable, isGroup     bool
	term                    *term
}

func oneByte(code int64) piece { return piece{code: code, shortest: 1, longest: 1, repeatable: true} }

// skipIgnored passes what may stand even between an item and its quantifier.
func (p *pcreParser) skipIgnored() {
	for {
		switch {
		case p.skipQuoteMark():
		case p.quoting:
			return
		case p.flags.ignoreSpace && p.atAny(" \t\n\v\f\r\x85"):
			p.pos++
		case p.flags.ignoreSpace && p.at("#"):
			p.skipPast("\n")
		case !p.at("(?#"):
			return
		case !p.skipPast(")"):
			p.fail(`a comment lacks its ")"`)
		}
	}
}

func (p *pcreParser) skipQuoteMark() bool {
	if p.skip(`\E`) {
		p.quoting = false
		return true
	}
	starts := !p.quoting && p.skip(`\Q`)
	p.quoting = p.quoting || starts
	return starts
}

func (p *pcreParser) skipPast(end string) bool {
	_, after, found := strings.Cut(p.rest(), end)
	p.pos = len(p.text) - len(after)
	return found
}

// alternatives reads up to a ")" or the end. With resetsCaptures, each numbers its groups anew.
func (p *pcreParser) alternatives(resetsCaptures, isBehind bool) piece {
	whole := piece{shortest: tooLarge, repeatable: true, isGroup: true}
	firstCapture, lastCapture := p.captures, p.captures
	varies := false
	var branches []*term
	for more := true; more; more = p.skip("|") {
		if resetsCaptures {
			p.captures = firstCapture
		}
		var branch piece
		var parts []*term
		for p.skipIgnored(); !p.done() && (p.quoting || !p.atAny("|)")); p.skipIgnored() {
			next := p.repeated()
			branch.code += next.code
			branch.shortest += next.shortest
			branch.longest += next.longest
			if p.buildsTerms {
				parts = append(parts, next.term)
			}
		}
		if p.buildsTerms {
			branches = append(branches, &term{kind: sequence, parts: parts})
			whole.term = &term{kind: alternation, parts: branches}
		}
		varies = varies || branch.shortest != branch.longest
		whole.code = min(whole.code+branch.code+8, tooLarge)
		whole.shortest = min(whole.shortest, branch.shortest)
		whole.longest = min(max(whole.longest, branch.longest), tooLarge)
		lastCapture = max(lastCapture, p.captures)
	}
	if isBehind && (whole.longest > pcreMaxCount || varies && whole.longest > pcreMaxBehind) {
		p.giveUp("a lookbehind of varying length may match at most %d bytes", pcreMaxBehind)
	}
	p.captures = lastCapture
	return whole
}

// repeated reads an item with its quantifier.
func (p *pcreParser) repeated() piece {
	if _, found := p.quantifier(); found {
		p.fail(nothingToRepeat)
		return piece{}
	}
	start, quoted := p.pos, p.quoting
	item := p.item()
	if p.buildsTerms && item.term == nil {
		item.term = p.termOf(item, p.text[start:p.pos], quoted)
	}
	p.skipIgnored()
	counts, found := p.quantifier()
	if !found {
		return item
	}
	if !item.repeatable {
		p.fail(nothingToRepeat)
	}
	if p.skipIgnored(); !p.quoting && p.atAny("?+") {
		p.pos++
	}
	if item.isGroup {
		item.code = (item.code + 8) * counts.copies()
	} else {
		item.code += 8
	}
	longest := min(item.longest*counts.most, tooLarge)
	if counts.most == unbounded || item.longest == tooLarge {
		longest = tooLarge
	}
	whole := piece{code: min(item.code, tooLarge), shortest: min(item.shortest*counts.least, tooLarge), longest: longest}
	if p.buildsTerms {
		whole.term = &term{kind: repeat, parts: []*term{item.term}, counts: counts}
	}
	return whole
}

// termOf describes an item that is no group.
func (p *pcreParser) termOf(item piece, text string, quoted bool) *term {
	switch {
	case text == "." && !quoted:
		return &term{kind: anyByte, bytes: allBytes}
	case text == "$" && !quoted, text == `\z`, text == `\Z`:
		return &term{kind: endOfPath}
	case item.longest == 0:
		return &term{kind: assertion}
	case item.longest > 1:
		return &term{kind: anyText}
	}
	return &term{kind: oneOfBytes, bytes: bytesOf(text, p.ignoreCase)}
}

var pcreCounts = regexp.MustCompile(`^\{[ \t]*(?:(\d+)[ \t]*(?:(,)[ \t]*(\d*))?|(,)[ \t]*(\d+))[ \t]*\}`)

func (p *pcreParser) quantifier() (counts repetition, found bool) {
	if p.quoting || !p.atAny("?*+{") {
		return counts, false
	}
	if !p.at("{") {
		return shortRepetitions[p.next()], true
	}
	parts := p.take(pcreCounts)
	if parts == nil {
		return counts, false // The brace stands for itself.
	}
	counts = readCounts(parts[1], parts[2]+parts[4], parts[3]+parts[5])
	if counts.copies() > pcreMaxCount {
		p.fail("a count in %s is over %d", parts[0], pcreMaxCount)
	} else if counts.most != unbounded && counts.most < counts.least {
		p.fail(countsReversed, parts[0])
	}
	return counts, true
}

func (p *pcreParser) item() piece {
	switch {
	case p.quoting:
	case p.skip("("):
		return p.group()
	case p.skip("[[:<:]]"), p.skip("[[:>:]]"):
		return piece{code: 16, repeatable: true, isGroup: true}
	case p.at("["):
		p.class()
		return oneByte(40)
	case p.skip("^"), p.skip("$"):
		return piece{code: 1}
	case p.skip(`\`):
		return p.escape()
	}
	p.pos++
	return oneByte(2)
}

const pcreName = `([A-Za-z_]\w{0,127})`

var (
	pcreGroupName  = regexp.MustCompile(`^\?(?:P?<` + pcreName + `>|'` + pcreName + `')`)
	pcreReference  = regexp.MustCompile(`^\?P=` + pcreName + `\)`)
	pcreOtherGroup = regexp.MustCompile(`^\?(<?[=!*]|[>|])`)
	pcreFlagGroup  = regexp.MustCompile(`^\?(?:(\^)((?:[imnrsxJU]|a[DSWPT]?)*)|((?:[imnrsxJU]|a[DSWPT]?)*)(?:-((?:[imnrsxJU]|a[DSWPT]?)*))?)([:)])`)
	pcreVerb       = regexp.MustCompile(`^(\*[A-Za-z:]|\?([(&RC]|P>|[-+]?\d))`)
)

// group reads what follows a "(".
func (p *pcreParser) group() piece {
	outer, kind := p.flags, ""
	if p.take(pcreVerb) != nil {
		p.giveUp("kongrant does not support PCRE's recursion, conditions, callouts or verbs")
	} else if !p.at("?") {
		if !p.flags.noCapture {
			p.captures++
		}
	} else if name := p.take(pcreGroupName); name != nil {
		p.addName(name[1] + name[2])
	} else if name := p.take(pcreReference); name != nil {
		return p.reference(name[1])
	} else if other := p.take(pcreOtherGroup); other != nil {
		kind = other[1]
	} else if flags := p.take(pcreFlagGroup); flags == nil {
		p.fail(unknownGroup)
	} else if p.setFlags(flags[1] != "", flags[2]+flags[3], flags[4]); flags[5] == ")" {
		return piece{}
	}
	isLookaround := strings.ContainsAny(kind, "=!*")
	p.flags.inLookaround = p.flags.inLookaround || isLookaround
	p.descend()
	inner := p.alternatives(kind == "|", strings.HasPrefix(kind, "<"))
	p.ascend(")")
	if p.flags = outer; isLookaround {
		inner.shortest, inner.longest = 0, 0
		if p.buildsTerms {
			inner.term = &term{kind: assertion, parts: []*term{inner.term}}
		}
	}
	return inner
}

func (p *pcreParser) addName(name string) {
	p.captures++
	if other := p.names[name]; other != 0 && other != p.captures && !p.flags.repeatedNames {
		p.fail(nameRepeated, name)
	}
	p.names[name] = p.captures
}

func (p *pcreParser) setFlags(reset bool, on, off string) {
	if reset {
		p.flags.ignoreSpace, p.flags.ignoreSpaceInClass, p.flags.noCapture = false, false, false
	}
	set := func(flag *bool, letter string) {
		*flag = (*flag || strings.Contains(on, letter)) && !strings.Contains(off, letter)
	}
	p.ignoreCase = p.ignoreCase || strings.Contains(on, "i")
	set(&p.flags.ignoreSpace, "x")
	set(&p.flags.noCapture, "n")
	set(&p.flags.repeatedNames, "J")
	if strings.Contains(on+off, "x") {
		p.flags.ignoreSpaceInClass = p.flags.ignoreSpace && strings.Contains(on, "xx")
	}
}

// reference notes a back-reference to a group's name, to its number, or to its distance from here.
func (p *pcreParser) reference(group string) piece {
	number, err := strconv.Atoi(group)
	switch {
	case err != nil:
		p.namedReferences = append(p.namedReferences, group)
	case number == 0 || number < -p.captures:
		p.fail("it refers to group %s, which it does not have", group)
	case group[0] == '+':
		number += p.captures
	}
	p.highestReference = max(p.highestReference, number)
	return piece{code: 8, longest: tooLarge, repeatable: true}
}

var (
	pcreBackReference = regexp.MustCompile(
		`^(?:g([-+]?\d+)|g\{ *([-+]?\d+) *\}|[gk]\{ *` + pcreName + ` *\}|k<` + pcreName + `>|k'` + pcreName + `')`)
	pcreGroupNumber = regexp.MustCompile(`^[1-9]\d*`)
)

// escape reads what follows a backslash outside a class.
func (p *pcreParser) escape() piece {
	if parts := p.take(pcreBackReference); parts != nil {
		return p.reference(cmp.Or(parts[1:]...))
	}
	digits := pcreGroupNumber.FindString(p.rest())
	// Any other number is a character in octal.
	if number, _ := strconv.Atoi(digits); digits != "" && (number < 10 || digits[0] >= '8' || number <= p.captures) {
		p.skip(digits)
		return p.reference(digits)
	}
	switch {
	case p.atAny("AbBGzZ"), p.at("K") && !p.flags.inLookaround:
		p.pos++
		return piece{code: 1}
	case p.skip("R"):
		return piece{code: 1, shortest: 1, longest: 2, repeatable: true}
	case p.skip("X"):
		return piece{code: 1, shortest: 1, longest: tooLarge, repeatable: true}
	case p.skip("C"), (!p.at("N{") || pcreCounts.MatchString(p.rest()[1:])) && p.skip("N"):
	default:
		p.escapedMember()
	}
	return oneByte(3)
}
