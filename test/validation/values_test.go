package validation

import (
	"math"
	"math/rand/v2"
	"strings"
)

// generator makes values along the edge of what Kong accepts.
type generator struct{ *rand.Rand }

func pick[T any](g generator, values ...T) T { return values[g.IntN(len(values))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) word(words string) string { return pick(g, strings.Fields(words)...) }

// join makes a text of one to most parts.
func (g generator) join(most int, separator string, part func() string) string {
	return strings.Join(g.list(most, part), separator)
}

func (g generator) list(most int, part func() string) []string {
	parts := make([]string, 1+g.IntN(most))
	for i := range parts {
		parts[i] = part()
	}
	return parts
}

func (g generator) odd() string {
	if g.oneIn(3) {
		return pick(g, " ", "\t", "\n", "\x00", "\x7f", "é", "\u00a0", "😀", `"#`, "net.port=", "{vault://env/a}", "")
	}
	return string(rune('!' + g.IntN('~'-'!'+1)))
}

// spoil sometimes puts an odd character anywhere in a text, or makes it long.
func (g generator) spoil(text string) string {
	runes := []rune(text)
	at := g.IntN(len(runes) + 1)
	switch {
	case g.oneIn(4):
		return string(runes[:at]) + g.odd() + string(runes[at:])
	case g.oneIn(40):
		return string(runes[:at]) + strings.Repeat("a", pick(g, 70, 600, 5000, 40_000)) + string(runes[at:])
	}
	return text
}

func (g generator) text() string { return g.spoil(g.word("a Ab x-y x_y a.b 1 ~ host")) }

func (g generator) address() string {
	return g.word(`192.0.2.1 192.0.2.0 192.0.2.256 192.0.2 192.000.002.001 2001:db8::1 2001:DB8:: 2001:db8:0:0:0:0:0:1 2001:db8::1::2
		::ffff:192.0.2.1 ::ffff:c000:201 2001:db8::1%eth0 2001:db8:1:2:3:4:5::`)
}

func (g generator) host() string {
	host := g.join(3, ".", func() string { return g.word("a a a b1 Test x-y x_y -a a- 1 * a* xn--e1a") })
	switch g.IntN(12) {
	case 0:
		host = g.address()
	case 1:
		host = "[" + g.address() + "]"
	case 2:
		host += "."
	}
	if g.oneIn(5) {
		host += ":" + g.word("80 8443 0 080 089 65535 65536 +1 a")
	}
	return g.spoil(host)
}

func (g generator) path() string {
	return g.spoil("/" + g.join(3, pick(g, "/", "/", ""), func() string {
		return g.word("a a b B1 a.b . .. / %41 %2f %2F %25 %2e %20 %C3%A9 %ff %0a %00 % %z ; : @ + $ ( é")
	}))
}

func (g generator) number() int {
	return pick(g, -1, 0, 0, 1, 1, 2, 9, 10, 64, 65, 100, 101, 254, 255, 256, 301, 426, 999, 1000, 32767, 32768, 65535, 65536, 65537,
		math.MaxInt32-1, math.MaxInt32, math.MaxInt32+1)
}

const (
	commonAtoms = `a b K 1 / - _ . . é \. \/ \- \d \w \s \W \D \S \x41 \t \pL \p{Lu} \P{Greek}`
	rareAtoms   = `^ $ \b \B \A \z \Z \G \K \R \h \H \v \V \N \X \C \e \a \< \> \b{start} \b{end-half} \b{x} \0 \1 \2 \8 \12 \101 \400 \o{101} \o \x \x4 \x{e9}
		\xff \x{100} \x{110000} \x{} \u0041 \u{e9} \ud800 \U00000041 \cA \c \g1 \g{-1} \g{n} \g \k<n> \k{n} \k \Q \E \Q*)\E \y \_ \é \\ \" "# # ] } { {id} , :
		& ~ < = \p{L&} \p{Letter} \p{^Lu} \p{sc=Greek} \p{gc=L} \p{Cs} \p{Nope} \pl \p \p{Any} \p{Alphabetic} \p{White_Space} \N{U+41} [:alpha:] [[:<:]]
		(?i) (?x) (?-i) (?s-m) (?U) (?u) (?-u) (?R) (?ii) (?i-) (?) (?^) (?n) (?J) (?xx) (?#c) (?P=n) (?1) (*F) (?(1)a) net.port`
	quantifiers = `* + ? * + ? *? +? ?? *+ ++ {2} {1,} {0,3} {1,40} {3,12}? {2}+ {,3} {3,2} {} {,} {1 {2}{3} {300} {1001} {70000} {0} **`
	groupOpens  = `( ( ( (?: (?: (?i: (?x: (?-u: (?<n> (?P<n> (?P<m> (?'n' (?<1> (?<n.a> (?<é> (?<> (?= (?! (?<= (?<! (?> (?| (?`
	classParts  = `a z A 0 9 a-z a-z 0-9 z-a - - -- . _ / ^ [ ] \] \- && ~~ é à-ü \w \d \W \b \pL [:alpha:] [:^digit:] [:nope:] [.a.] [a]
		\x00-\x7f : \Q \E \1 \N \g`
)

func (g generator) regex() string { return g.regexOfDepth(2) }

func (g generator) regexOfDepth(depth int) string {
	return g.join(3, "", func() string {
		atom := g.word(commonAtoms)
		switch kind := g.IntN(20); {
		case kind < 3:
			atom = g.word(rareAtoms)
		case kind < 6:
			atom = pick(g, "[", "[", "[^") + g.join(3, "", func() string { return g.word(classParts) }) + "]"
		case kind < 9 && depth > 0:
			atom = g.word(groupOpens) + g.join(2, "|", func() string { return g.regexOfDepth(depth - 1) }) + ")"
		case kind == 9 && g.oneIn(2):
			atom = pick(g, g.odd(), " ", "{ 1, 2 }", "{1, }")
		}
		if g.oneIn(4) {
			atom += g.word(quantifiers)
		}
		return atom
	})
}
