package kongspec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/kongspec/regex"
)

// A regular expression's cost is the memory that it takes in each of Kong's workers, in bytes.
// docs/regex.md states these limits.
const (
	// MaxRegexCost is for one pattern. Kong's own limit is a little higher.
	MaxRegexCost = 16 << 20
	// MaxNamespaceRegexCost is for all of a namespace's routes together.
	MaxNamespaceRegexCost = 256 << 20
	// modestRegexCost is the cost up to which a pattern stays as it was written.
	modestRegexCost = 1 << 20
)

// RegexAdvice says how to make patterns cheap.
const RegexAdvice = `write [A-Za-z0-9_] for \w and [0-9] for \d, which stand for all of Unicode's letters and digits, or + for a count`

// headerRegexMark starts a header's value that is a regular expression.
const headerRegexMark = "~*"

// Kong hands a route's match to its router as a C string.
var errNUL = errors.New("it holds a NUL character")

// RegexPath returns the pattern for a route's paths, which may be a cheaper one with the same
// matches, or why Kong would refuse it.
func RegexPath(pattern string, flavor RouterFlavor) (string, error) {
	if strings.Contains(pattern, "//") {
		return "", errors.New(`it must not contain "//"`)
	}
	// Kong's schema tries it in PCRE, whichever router will run it.
	problem := cmp.Or(checkPathStart(pattern), CheckRegex(pattern, Traditional))
	if problem != nil {
		return pattern, problem
	}
	if flavor == Traditional {
		// That router tries every path for every request, and gives up on the request if PCRE does.
		return pattern, regex.CheckBacktracking(pattern)
	}
	cheaper, problem := ExpressionPath(pattern)
	if cheaper != pattern {
		problem = cmp.Or(problem, CheckRegex(cheaper, Traditional))
	}
	return cheaper, problem
}

// ExpressionPath is RegexPath for a route's expression, which PCRE never sees.
func ExpressionPath(pattern string) (string, error) {
	if err := checkPathStart(pattern); err != nil {
		return "", err
	}
	if cost, _ := regex.RustCost(pattern); cost > modestRegexCost {
		shrunk := regex.ShrinkWordRuns(pattern)
		if shrunkCost, _ := regex.RustCost(shrunk); shrunkCost < cost/2 {
			pattern = shrunk
		}
	}
	// This is how Kong rewrites a path for the Rust crate.
	return pattern, CheckRegex("^"+strings.ReplaceAll(pattern, "?<", "?P<"), Expressions)
}

func checkPathStart(pattern string) error {
	if !strings.HasPrefix(pattern, "/") {
		return errors.New(`the expression must start with "/"`)
	}
	return nil
}

// CheckRegex says why a router would refuse a pattern that reaches it unchanged, or why it costs too much.
func CheckRegex(pattern string, flavor RouterFlavor) error {
	if len(pattern) > MaxPathBytes {
		return errPathTooLong
	}
	if strings.Contains(pattern, "\x00") {
		return errNUL
	}
	cost, err := regexCost(pattern, flavor)
	if err == nil && cost > MaxRegexCost {
		return fmt.Errorf("it would take more than %d MiB in each of Kong's workers: %s", MaxRegexCost>>20, RegexAdvice)
	}
	return err
}

// CheckHeaderRegex is CheckRegex for a pattern in a route's headers.
func CheckHeaderRegex(pattern string, flavor RouterFlavor) error {
	if flavor == Traditional {
		return CheckRegex(pattern, flavor)
	}
	err := CheckRegex(LowerASCII(pattern), flavor)
	if err != nil && CheckRegex(pattern, flavor) == nil {
		return fmt.Errorf("%w, once Kong has put it in lower case", err)
	}
	return err
}

// LowerASCII is Lua's string.lower, which Kong applies to the values in a route's headers.
func LowerASCII(text string) string {
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}, text)
}

func regexCost(pattern string, flavor RouterFlavor) (int64, error) {
	if flavor == Traditional {
		return regex.PCRECost(pattern)
	}
	return regex.RustCost(pattern)
}

// RegexCost returns the cost of a pattern that has passed CheckRegex.
func RegexCost(pattern string, flavor RouterFlavor) int64 {
	cost, _ := regexCost(pattern, flavor)
	return cost
}

// RouteRegexCost returns the cost of the patterns in a route's paths and headers.
func RouteRegexCost(r *kong.Route, flavor RouterFlavor) (cost int64) {
	for _, path := range r.Paths {
		if pattern, isRegex := strings.CutPrefix(*path, "~"); isRegex {
			cost += RegexCost(pattern, flavor)
		}
	}
	for _, values := range r.Headers {
		for _, pattern := range headerPatterns(values, flavor) {
			// It keeps its case only if the route gets an expression.
			cost += max(RegexCost(pattern, flavor), RegexCost(LowerASCII(pattern), flavor))
		}
	}
	return cost
}

// headerPatterns returns the values that a router reads as regular expressions.
func headerPatterns(values []string, flavor RouterFlavor) (patterns []string) {
	for _, value := range values {
		if pattern, isRegex := strings.CutPrefix(value, headerRegexMark); isRegex && (flavor != Traditional || len(values) == 1) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
