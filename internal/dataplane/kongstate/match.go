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

// Host is a hostname, or "" for all, with the schemes that an HTTP route has for it.
type Host struct {
	Name    string
	Schemes Schemes
	// Port, unless 0, is the only port on which the route has it.
	Port int
}

// Match is what an HTTP route matches, in more detail than Kong's route fields can hold. Routes share
// a Match, so it is never modified.
type Match struct {
	// GatewayAPI says that the route ranks by Gateway API's precedence. Any other was written for Kong's order.
	GatewayAPI bool
	Paths      []PathMatch
	// Headers and Queries are those of a Gateway API match.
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
	// CatchAllPath matches the requests for a listener's hostname that nothing else on that hostname matches.
	CatchAllPath PathClass = iota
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
	// Field is the rule that has the match, or an Ingress's path.
	Field string
	// Forms are the Kong paths that together make the match.
	Forms []PathForm
}

// PathForm is one Kong path.
type PathForm struct {
	Text string
	// Start is how every request path that the form matches starts. If Whole, Start is the only such path.
	Start string
	Whole bool
}

// ExactForm matches one normalized path.
func ExactForm(path string) PathForm {
	return PathForm{Text: "~" + regexp.QuoteMeta(path) + "$", Start: path, Whole: true}
}

// PrefixForm matches the paths that start with a normalized text.
func PrefixForm(text string) PathForm { return PathForm{Text: text, Start: text} }

// RegexForm matches the paths that start with a match of a pattern.
func RegexForm(pattern string) PathForm {
	start := kongspec.RegexStart(pattern)
	return PathForm{Text: "~" + pattern, Start: start, Whole: pattern == start+"$"}
}

// IsRegex reports whether Kong takes the path for a regular expression.
func (f PathForm) IsRegex() bool { return strings.HasPrefix(f.Text, "~") }

// AsRegex returns a regular expression that matches the same paths.
func (f PathForm) AsRegex() PathForm {
	if !f.IsRegex() {
		f.Text = "~" + regexp.QuoteMeta(f.Text)
	}
	return f
}

// Overlaps reports whether both forms may match one request.
func (f PathForm) Overlaps(other PathForm) bool {
	return f.Start == other.Start || strings.HasPrefix(f.Start, other.Start) && !other.Whole || strings.HasPrefix(other.Start, f.Start) && !f.Whole
}

// PrefixMatch matches a normalized path, given without its last slash, and all paths below it.
func PrefixMatch(base string) PathMatch {
	match := PathMatch{Class: PrefixPath, Length: len(base) + 1, Forms: []PathForm{PrefixForm(base + "/")}}
	if base != "" {
		match.Forms = []PathForm{ExactForm(base), match.Forms[0]}
	}
	return match
}

// KongPathMatch ranks one path as Kong does, to which an exact path is a regular expression.
func KongPathMatch(form PathForm) PathMatch {
	if form.IsRegex() {
		return PathMatch{Class: RegexPath, Forms: []PathForm{form}}
	}
	return PathMatch{Class: PrefixPath, Length: len(form.Text), Forms: []PathForm{form}}
}

// MatchOfKongPaths reads paths that a user wrote in Kong's own syntax.
func MatchOfKongPaths(paths []*string) *Match {
	match := &Match{}
	for i, path := range paths {
		form := PrefixForm(*path)
		if pattern, isRegex := strings.CutPrefix(*path, "~"); isRegex {
			form = RegexForm(pattern)
		}
		match.Paths = append(match.Paths, KongPathMatch(form))
		match.Paths[i].Order = i
	}
	return match
}

// IsGatewayAPI reports whether the route ranks by Gateway API's precedence.
func (r *Route) IsGatewayAPI() bool { return r.Match != nil && r.Match.GatewayAPI }

var anyPath = []PathMatch{PrefixMatch("")}

// PathMatches returns the paths of an HTTP route. A route that was written for Kong with no paths has "/".
func (r *Route) PathMatches() []PathMatch {
	if r.Match == nil || len(r.Match.Paths) == 0 && !r.Match.GatewayAPI {
		return anyPath
	}
	return r.Match.Paths
}

// SetMatch gives a Gateway API route its paths and headers, beside the headers that it has.
func (r *Route) SetMatch(match *Match, schemes Schemes) {
	r.Match, r.Schemes = match, schemes
	for _, path := range match.Paths {
		for i, form := range path.Forms {
			if !slices.ContainsFunc(r.Paths, func(text *string) bool { return *text == form.Text }) {
				r.Paths = append(r.Paths, &path.Forms[i].Text)
			}
		}
	}
	if len(match.Headers) > 0 {
		r.Headers = lo.MapKeys(r.Headers, func(_ []string, name string) string { return strings.ToLower(name) })
	}
	for _, header := range match.Headers {
		value := header.Value
		if header.Regex {
			value = "~*(?i)" + value
		} else if strings.HasPrefix(value, "~*") {
			value = "~*(?i)^" + regexp.QuoteMeta(value) + "$"
		}
		r.Headers[header.Name] = []string{value}
	}
	switch {
	case schemes != Secure:
	case r.IsGRPC():
		r.Protocols = []*string{new("grpcs")}
	case r.IsWebSocket():
		r.Protocols = []*string{new("wss")}
	default:
		r.Protocols = []*string{new("https")}
	}
}

// KeepPaths narrows the route to the Kong paths that pass a test. Their matches keep their rank.
func (r *Route) KeepPaths(keep func(PathMatch, PathForm) bool) {
	if len(r.Paths) == 0 {
		return
	}
	match, kept := *r.Match, map[string]bool{}
	match.Paths = nil
	for _, path := range r.Match.Paths {
		forms := slices.DeleteFunc(slices.Clone(path.Forms), func(form PathForm) bool { return !keep(path, form) })
		for _, form := range forms {
			kept[form.Text] = true
		}
		if path.Forms = forms; len(forms) > 0 {
			match.Paths = append(match.Paths, path)
		}
	}
	r.Match = &match
	r.Paths = slices.DeleteFunc(slices.Clone(r.Paths), func(text *string) bool { return !kept[*text] })
}

// HostsOrSNIs returns the list that holds the route's hostnames: for a stream, its server names.
func (r *Route) HostsOrSNIs() *[]*string {
	if r.IsStream() {
		return &r.SNIs
	}
	return &r.Hosts
}

// IsGRPC reports whether the route's protocols are gRPC's.
func (r *Route) IsGRPC() bool {
	return len(r.Protocols) > 0 && strings.HasPrefix(*r.Protocols[0], "grpc")
}

var anything = []*string{new("")}

// OrAnything returns a route's hosts, paths or server names, or for none the "" that stands for all.
func OrAnything(values []*string) []*string {
	if len(values) == 0 {
		return anything
	}
	return values
}
