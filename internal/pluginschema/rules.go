package pluginschema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec/regex"
)

var uuidForm = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// violation says which of a field's rules a value breaks, or "". certain is false if it breaks none
// but there is a rule that only Kong can apply.
func (f *field) violation(v value) (problem string, certain bool) {
	if v == nil {
		// Null passes all other rules.
		if f.Required || f.Ne.isNull() || f.Eq.given && !f.Eq.isNull() {
			return "is required", true
		}
		return "", true
	}
	problem, certain = cmp.Or(f.choiceViolation(v), f.lengthViolation(v)), true
	if problem != "" {
		return problem, true
	}
	switch v := v.(type) {
	case float64:
		problem = f.numberViolation(number(v))
	case string:
		problem, certain = f.textViolation(v)
	case []value:
		if f.Contains.given && !includes(v, f.Contains.value) {
			problem = "must contain " + written(f.Contains.value)
		}
	}
	return problem, certain
}

func (f *field) choiceViolation(v value) string {
	switch {
	case f.Eq.given && !includes([]value{f.Eq.value}, v):
		return "must be " + written(f.Eq.value)
	case f.Ne.given && includes([]value{f.Ne.value}, v), includes(f.NotOneOf, v):
		return "has a value that is not allowed" // Naming it would quote the value.
	case f.OneOf != nil && !includes(f.OneOf, v):
		return "must be one of " + strings.Join(lo.Map(f.OneOf, func(option value, _ int) string { return written(option) }), ", ")
	}
	return ""
}

func (f *field) numberViolation(n number) string {
	switch {
	case f.Gt != nil && n <= *f.Gt:
		return fmt.Sprintf("must be greater than %s", f.Gt)
	case len(f.Between) == 2 && (n < f.Between[0] || n > f.Between[1]):
		return fmt.Sprintf("must be between %s and %s", f.Between[0], f.Between[1])
	}
	return ""
}

func (f *field) lengthViolation(v value) string {
	switch size, measurable := length(v); {
	case !measurable:
	case f.LenEq != nil && size != *f.LenEq:
		return fmt.Sprintf("must have a length of %d", *f.LenEq)
	case f.LenMin != nil && size < *f.LenMin:
		return fmt.Sprintf("must have a length of at least %d", *f.LenMin)
	case f.LenMax != nil && size > *f.LenMax:
		return fmt.Sprintf("must have a length of at most %d", *f.LenMax)
	}
	return ""
}

func (f *field) textViolation(text string) (problem string, certain bool) {
	if f.IsRegex && regex.RefusedByPCRE(text) {
		return "must be a regular expression in PCRE's syntax", true
	}
	certain = !f.IsRegex
	gives := func(p *pattern, outcome bool) bool {
		certain = certain && (p == nil || p.regexp != nil)
		return p != nil && p.regexp != nil && p.matches(text) == outcome
	}
	switch {
	case f.UUID && !uuidForm.MatchString(text):
		return "must be a UUID", true
	case !strings.HasPrefix(text, f.StartsWith):
		return "must start with " + written(f.StartsWith), true
	case gives(f.Match, false):
		return "must match the Lua pattern " + f.Match.source, true
	case gives(f.NotMatch, true):
		return "must not match the Lua pattern " + f.NotMatch.source, true
	case len(f.MatchAny.Patterns) > 0 && lo.EveryBy(f.MatchAny.Patterns, func(p pattern) bool { return gives(&p, false) }):
		return "is invalid: " + f.MatchAny.Err, true
	}
	for i, rule := range slices.Concat(f.MatchAll, f.MatchNone) {
		if gives(&rule.Pattern, i >= len(f.MatchAll)) {
			return "is invalid: " + rule.Err, true
		}
	}
	return f.formatViolation(text), certain
}

// includes compares as Lua does, for which no two tables are equal.
func includes(options []value, v value) bool { return isScalar(v) && slices.Contains(options, v) }

func length(v value) (size int, measurable bool) {
	switch v := v.(type) {
	case string:
		return len(v), true
	case []value:
		return len(v), true
	case map[string]value:
		return len(v), true
	}
	return 0, false
}

func written(v value) string { return string(lo.Must(json.Marshal(v))) }
