package kongstate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// Schemes says over which of HTTP and HTTPS a route is served.
type Schemes uint8

// The schemes.
const (
	Plain Schemes = 1 << iota
	Secure
	AnyScheme = Plain | Secure
)

// Matches is what a Gateway API route matches, in more detail than Kong's route fields can hold.
// Such routes are ranked by Gateway API's precedence instead of Kong's.
type Matches struct {
	Paths            []PathMatch
	Headers, Queries []ValueMatch
}

// ValueMatch is a criterion on a header or a query parameter.
type ValueMatch struct {
	Name, Value string
	Regex       bool
}

// PathClass is the first thing that ranks two matches on one host.
type PathClass int

// The classes, lowest first.
const (
	lastResortPath PathClass = iota
	PrefixPath
	RegexPath
	ExactPath
)

// PathMatch is the path of one match.
type PathMatch struct {
	Class PathClass
	// Length ranks matches of one class.
	Length int
	// Order is the match's place in its object. The first wins a tie.
	Order int
	// Field is the rule that has the match.
	Field string
	// Forms are the Kong paths that together make the match.
	Forms []PathForm
}

// PathForm is one Kong path.
type PathForm struct {
	Text string
	// Stem is how every request path that it matches starts. If Whole, that is the only one.
	Stem  string
	Whole bool
}

// LastResort matches the requests for a host that nothing else on that host matches.
func LastResort() *Matches {
	return &Matches{Paths: []PathMatch{{Class: lastResortPath, Forms: []PathForm{PrefixForm("/")}}}}
}

// ExactForm matches one normalized path.
func ExactForm(path string) PathForm {
	return PathForm{Text: "~" + regexp.QuoteMeta(path) + "$", Stem: path, Whole: true}
}

// PrefixForm matches the paths that start with a normalized text.
func PrefixForm(text string) PathForm { return PathForm{Text: text, Stem: directory(text)} }

// RegexForm matches the paths that start with a match of a pattern.
func RegexForm(pattern string) PathForm {
	text := "~" + pattern
	return PathForm{Text: text, Stem: directory(startOf(text))}
}

// startOf returns the text with which every request path starts that a Kong path matches.
func startOf(path string) string {
	pattern, isRegex := strings.CutPrefix(path, "~")
	if !isRegex {
		return path
	}
	literal := pattern
	if strings.Contains(pattern, "|") && kongspec.HasTopLevelAlternative(pattern) {
		literal = "/"
	} else if i := strings.IndexAny(pattern, `\.+*?()[]{}^$`); i >= 0 {
		// A quantifier can make the character before it optional.
		literal = pattern[:lo.Ternary(strings.ContainsAny(pattern[i:i+1], "*?{"), max(i-1, 0), i)]
	}
	return literal
}

func directory(path string) string {
	return lo.CoalesceOrEmpty(path[:strings.LastIndexByte(path, '/')+1], "/")
}

func (f PathForm) isRegex() bool { return strings.HasPrefix(f.Text, "~") }

// SetMatches gives the route its paths and headers, beside the headers that it has.
func (r *Route) SetMatches(matches *Matches, schemes Schemes) {
	r.Matches, r.Schemes = matches, schemes
	r.addPaths()
	if len(matches.Headers) > 0 {
		r.Headers = lo.MapKeys(r.Headers, func(_ []string, name string) string { return strings.ToLower(name) })
	}
	for _, header := range matches.Headers {
		value := header.Value
		if header.Regex {
			value = "~*(?i)" + value
		} else if strings.HasPrefix(value, "~*") {
			value = "~*(?i)^" + regexp.QuoteMeta(value) + "$"
		}
		r.Headers[header.Name] = []string{value}
	}
	if schemes == Secure {
		r.Protocols = []*string{new(lo.Ternary(r.isGRPC(), "grpcs", "https"))}
	}
}

func (r *Route) addPaths() {
	for _, match := range r.Matches.Paths {
		for i, form := range match.Forms {
			if !r.hasPath(form.Text) {
				r.Paths = append(r.Paths, &match.Forms[i].Text)
			}
		}
	}
}

func (r *Route) hasPath(text string) bool {
	return slices.ContainsFunc(r.Paths, func(path *string) bool { return *path == text })
}

func (r *Route) isGRPC() bool {
	return len(r.Protocols) > 0 && strings.HasPrefix(*r.Protocols[0], "grpc")
}

// variant tells apart Gateway API matches that look alike in Kong's route fields. Those are all
// kept, for their precedence decides between them.
type variant struct {
	match
	schemes Schemes
	class   PathClass
	values  string
}

func (r *Route) variant(m match) variant {
	v := variant{match: m, schemes: r.Schemes}
	for _, path := range r.Matches.Paths {
		if slices.ContainsFunc(path.Forms, func(form PathForm) bool { return form.Text == m.path }) {
			v.class = max(v.class, path.Class)
		}
	}
	for _, header := range r.Matches.Headers {
		v.values += header.Value + "\x00"
	}
	return v
}

// PrefixMatch matches a normalized path, given without its last slash, and all paths below it.
func PrefixMatch(base string) PathMatch {
	match := PathMatch{Class: PrefixPath, Length: len(base) + 1, Forms: []PathForm{PrefixForm(base + "/")}}
	if base != "" {
		match.Forms = []PathForm{ExactForm(base), match.Forms[0]}
	}
	return match
}
