package annotations

import (
	"math"
	"regexp"
	"strings"

	"github.com/samber/lo"
)

// Criteria counts some of a match's criteria.
type Criteria struct {
	Methods, Headers, SNIs, Queries int
	// Path is set if the path is among them.
	Path bool
}

// AnyCriteria stands for the criteria of a match that cannot be read.
var AnyCriteria = Criteria{Methods: 1, Headers: math.MaxInt16, SNIs: 1, Queries: math.MaxInt16, Path: true}

// Plus adds two counts.
func (c Criteria) Plus(more Criteria) Criteria {
	return Criteria{c.Methods + more.Methods, c.Headers + more.Headers, c.SNIs + more.SNIs, c.Queries + more.Queries, c.Path || more.Path}
}

// lostFrom counts the criteria that the annotations have and the route lacks.
func (s *Route) lostFrom(r *reader) (lost Criteria) {
	if s.Methods == nil {
		lost.Methods = len(split(r.values[methodsKey], ","))
	}
	if s.SNIs == nil {
		lost.SNIs = len(split(r.values[snisKey], ","))
	}
	lost.Headers = len(keysWhere(r.values, isHeaderKey)) - len(s.Headers)
	return lost
}

var hostLike = regexp.MustCompile(`[\w*.-]+`)

// MeantHosts guesses the hosts in a text that is no host or list of hosts, such as a URL. It gives
// "", for all hosts, if there is none, and nil if there are too many.
func MeantHosts(text string) []string {
	words := hostLike.FindAllString(strings.ToLower(text), MaxHostAliases+1)
	if len(words) > MaxHostAliases {
		return nil
	}
	if len(words) == 0 {
		return []string{""}
	}
	return lo.Map(words, func(word string, _ int) string { return strings.Trim(word, ".") })
}
