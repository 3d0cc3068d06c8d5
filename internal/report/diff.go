package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/phrase"
)

// Diff is the answer of the diff command.
type Diff struct {
	Changes []*diff.Change `json:"changes"`
	// Unknown says what the user may not read in the cluster.
	Unknown []string `json:"unknown,omitempty"`
	// StillBlocked names the objects with a route that is blocked on both sides for want of something in the files.
	StillBlocked []string `json:"stillBlocked,omitempty"`
	// NotCompared lists the charts and templates with routes or Kong's kinds.
	NotCompared []string `json:"notCompared,omitempty"`
}

// caveats says what the changes cannot show, as pairs of a lead and a list.
func (d Diff) caveats() (pairs [][2]string) {
	if len(d.Unknown) > 0 {
		pairs = append(pairs, [2]string{"There may be more:", Gaps(d.Unknown)})
	}
	if len(d.NotCompared) > 0 {
		pairs = append(pairs, [2]string{"Not read, and so not compared:", Some(d.NotCompared)})
	}
	if len(d.StillBlocked) > 0 {
		pairs = append(pairs, [2]string{"Blocked before and after, so no outage can show there (the files lack a Service, plugin or grant):", Some(d.StillBlocked)})
	}
	return pairs
}

const kindWidth = len(diff.Overridden)

// Text writes the changes by gravity and namespace.
func (d Diff) Text(w io.Writer, style Style, limit Limit) error {
	p := newPage(w, style, limit)
	for _, section := range sectionsOf(d.Changes) {
		p.line(0, p.Paint(section.color, section.title))
		namespaces := lo.PartitionBy(section.changes, namespaceOf)
		shown, more := cut(namespaces, limit)
		for _, changes := range shown {
			p.line(0)
			p.line(2, p.Paint(Bold, namespaceOf(changes[0])))
			p.changes(changes)
		}
		if more > 0 {
			p.line(0)
			p.more(2, more, "namespace")
			p.line(4, p.tally(lo.Flatten(namespaces[len(shown):])))
		}
		p.line(0)
	}
	for _, caveat := range d.caveats() {
		p.line(0, p.Paint(Yellow, caveat[0]), Printable(caveat[1]))
	}
	p.line(0, verdict(d.Changes))
	return p.Flush()
}

func (p page) changes(changes []*diff.Change) {
	shown, more := cut(changes, p.limit)
	for _, c := range shown {
		kind := p.Paint(lo.Ternary(c.ProtectionLost, Red, Cyan), fmt.Sprintf("%-*s", kindWidth, c.Kind))
		p.change(c, "    "+kind, strings.Repeat(" ", 4+kindWidth))
	}
	p.more(4, more, "change")
}

// change writes what happens after lead, and where it happens after margin.
func (p page) change(c *diff.Change, lead, margin string) {
	if what := p.what(c); what == "" {
		p.line(0, lead, Printable(c.Subject)+":", p.where(c))
	} else {
		p.line(0, lead, Printable(c.Subject)+":", what)
		p.line(0, margin, "on", p.where(c))
	}
}

// Markdown writes the changes for a pull request.
func (d Diff) Markdown(w io.Writer, limit Limit) error {
	out, words := bufio.NewWriter(w), wording{limit, codeSpan}
	fmt.Fprintf(out, "### Kong: change in effect\n\n%s\n", verdict(d.Changes))
	for _, caveat := range d.caveats() {
		fmt.Fprintf(out, "\n**%s** %s\n", caveat[0], codeSpan(caveat[1]))
	}
	for _, section := range sectionsOf(d.Changes) {
		fmt.Fprintf(out, "\n#### %s\n\n| Namespace | Change | What | Where |\n|---|---|---|---|\n", section.title)
		shown, more := cut(section.changes, limit)
		for _, c := range shown {
			fmt.Fprintf(out, "| %s | **%s** %s | %s | %s |\n", words.text(namespaceOf(c)), c.Kind, words.text(c.Subject), words.what(c), words.where(c))
		}
		if more > 0 {
			fmt.Fprintf(out, "\n… and %s: %s\n", phrase.Count(more, "more change"), words.tally(section.changes[len(shown):]))
		}
	}
	return out.Flush()
}

// In a code span, a name can be no markup, link or mention. These two would end the span or its cell.
var spanEscapes = strings.NewReplacer("`", `\x60`, "|", `\x7c`)

func codeSpan(text string) string { return "`" + spanEscapes.Replace(Printable(text)) + "`" }
