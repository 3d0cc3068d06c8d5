package regex

import (
	"fmt"
	"strconv"
	"strings"
)

// wordRun is a repeated \w in a pattern.
type wordRun struct {
	start, end   int
	counts       repetition
	lazy         bool
	followsSlash bool
}

// ShrinkWordRuns returns a pattern with the same matches and captures, in which \w{1,40} is
// \w(?:\B.){0,39}. The Rust crate compiles all of Unicode's \w anew for each count, but looks \B up
// in a shared table; and after a word character, \B holds only before another. ASCII classes would be
// smaller still, but would pass /café on to some other route.
func ShrinkWordRuns(pattern string) string {
	p, _ := parseRust(pattern)
	if p.err != nil {
		return pattern
	}
	var shrunk strings.Builder
	copied := 0
	for _, run := range p.wordRuns {
		if run.counts.copies() > 2 {
			shrunk.WriteString(pattern[copied:run.start] + run.shrunk())
			copied = run.end
		}
	}
	return shrunk.String() + pattern[copied:]
}

func (r wordRun) shrunk() string {
	first, most, lazy, optional := `\w`, "", "", ""
	if r.followsSlash {
		first = `\b.`
	}
	if r.counts.most != unbounded {
		most = strconv.FormatInt(r.counts.most-1, 10)
	}
	if r.lazy {
		lazy = "?"
	}
	if r.counts.least == 0 {
		optional = "?" + lazy
	}
	return fmt.Sprintf(`(?:%s(?:\B.){%d,%s}%s)%s`, first, max(r.counts.least-1, 0), most, lazy, optional)
}
