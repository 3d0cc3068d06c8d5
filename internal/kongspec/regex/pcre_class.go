package regex

import (
	"regexp"
	"strconv"
	"strings"
)

// posixLike returns what PCRE takes for a POSIX class or a collating element here, known or not.
func (p *pcreParser) posixLike() string {
	text := p.rest()
	if !p.at("[:") && !p.at("[.") && !p.at("[=") {
		return ""
	}
	for i := 2; i+1 < len(text) && text[i] != ']' && text[i:i+2] != text[:2]; i++ {
		switch text[i : i+2] {
		case `\]`, `\\`:
			i++
		case text[1:2] + "]":
			return text[:i+2]
		}
	}
	return ""
}

// class reads from a "[" to its "]".
func (p *pcreParser) class() {
	if p.posixLike() != "" {
		p.fail("a class such as [:alpha:] needs a second pair of brackets")
	}
	p.skip("[")
	p.descend()
	if p.skipInClass(); !p.quoting {
		p.skip("^")
	}
	p.skipInClass()
	for first := true; !p.done() && (first || !p.atClassEnd()); first = false {
		p.classRange()
	}
	p.ascend("]")
}

func (p *pcreParser) atClassEnd() bool { return !p.quoting && p.at("]") }

func (p *pcreParser) skipInClass() {
	for more := true; more; {
		more = p.skipQuoteMark() || !p.quoting && p.flags.ignoreSpaceInClass && (p.skip(" ") || p.skip("\t"))
	}
}

func (p *pcreParser) classRange() {
	first := p.classMember()
	if first == notOneCharacter && p.at("-") && !p.at("-]") {
		p.fail(classInRange)
	}
	if p.skipInClass(); first == notOneCharacter || p.quoting || !p.skip("-") {
		return
	}
	if p.skipInClass(); p.done() || p.atClassEnd() {
		return
	}
	if last := p.classMember(); last == notOneCharacter {
		p.fail(classInRange)
	} else if last < first {
		p.fail(rangeReversed)
	}
	p.skipInClass()
}

func (p *pcreParser) classMember() rune {
	switch {
	case p.quoting:
	case p.posixLike() != "":
		if p.take(posixClass) == nil {
			p.fail("%s is not a POSIX class", p.posixLike())
		}
		return notOneCharacter
	case p.skip(`\b`):
		return '\b'
	case p.at(`\8`), p.at(`\9`), p.at(`\g`):
		p.pos++
	case p.skip(`\`):
		return p.escapedMember()
	}
	p.pos++
	return rune(p.text[p.pos-1])
}

var (
	pcreNumber  = regexp.MustCompile(`^(?:([0-7]{1,3})|o\{[ \t]*([0-7]+)[ \t]*\}|x\{[ \t]*([[:xdigit:]]+)[ \t]*\}|x([[:xdigit:]]{0,2}))`)
	pcreControl = regexp.MustCompile(`^c[ -~]`)
)

// escapedMember reads what follows a backslash and stands for one byte, or for a class of bytes.
func (p *pcreParser) escapedMember() rune {
	if parts := p.take(pcreNumber); parts != nil {
		octal, _ := strconv.ParseInt(parts[1]+parts[2], 8, 32)
		hex, _ := strconv.ParseInt(parts[3]+parts[4], 16, 32)
		if octal+hex > 0xff || parts[0] == "x" && p.at("{") {
			p.fail(`"\%s" is no byte: write the character itself`, parts[0])
		}
		return rune(octal + hex) //nolint:gosec // One of them is 0.
	}
	if control := p.take(pcreControl); control != nil {
		return rune(strings.ToUpper(control[0])[1] ^ 0x40)
	}
	if p.done() {
		p.fail(lastBackslash)
		return 0
	}
	c := rune(p.text[p.pos])
	switch p.pos++; {
	case c == 'p' || c == 'P':
		p.property()
		return notOneCharacter
	case strings.ContainsRune("dDhHsSvVwW", c):
		return notOneCharacter
	case c == 'e':
		return 0x1b
	case controlEscapes[c] > 0:
		return controlEscapes[c]
	case isAlphanumeric(c):
		p.fail(unknownEscape, c)
	}
	return c
}

var pcreOwnProperty = regexp.MustCompile(`^(l&|x(an|ps|sp|uc|wd))$`)

func (p *pcreParser) property() {
	name := ""
	if parts := p.take(propertyName); parts != nil {
		name = strings.TrimPrefix(parts[1], "^") + parts[2]
	}
	found, hasKey, known := findProperty(name)
	if known && (found.isLong || hasKey && found.key == "gc") {
		p.fail("PCRE takes only the short name of a category, such as Lu, and not %q", name)
	} else if !known && !pcreOwnProperty.MatchString(looseName(name)) {
		p.giveUp(unknownProperty, name)
	}
}
