package report

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/internal/store"
)

// Limit is how many entries of a long list are shown. 0 shows them all, at full length.
type Limit int

const (
	// inlineEntries is the most that a list within a line shows under any limit.
	inlineEntries = 3
	maxTextLength = 200
)

// cut returns the part of a list that is shown, and how many entries that leaves out.
func cut[T any](list []T, limit Limit) (shown []T, more int) {
	if limit == 0 || len(list) <= int(limit) {
		return list, 0
	}
	return list[:limit], len(list) - int(limit)
}

// wording builds the phrases that all formats share.
type wording struct {
	limit Limit
	// quote makes text from a manifest safe for the format.
	quote func(string) string
}

func (w wording) text(text string) string {
	if text == "" {
		return ""
	}
	if w.limit > 0 && len(text) > maxTextLength {
		text = strings.ToValidUTF8(text[:maxTextLength], "") + "…"
	}
	return w.quote(text)
}

// clause puts a lead before a text, unless that is empty.
func clause(lead, text string) string {
	if text == "" {
		return ""
	}
	return lead + text
}

// inline joins the first entries of a list that has total entries in all.
func inline[T any](w wording, list []T, total int, describe func(T) string) string {
	shown, _ := cut(list, min(w.limit, inlineEntries))
	return phrase.List(lo.Map(shown, func(entry T, _ int) string { return w.text(describe(entry)) }), len(shown), total)
}

func (w wording) objects(refs []store.Ref) string {
	return inline(w, refs, len(refs), store.Ref.String)
}

// consumers is "" for none.
func (w wording) consumers(refs []store.Ref, total int) string {
	names := inline(w, refs, total, func(ref store.Ref) string { return path.Join(ref.Namespace, ref.Name) })
	if total == 1 {
		return "consumer " + names
	}
	return clause("consumers ", names)
}

// routes names the first route in full, and under a limit only counts the others.
func (w wording) routes(routes []effect.Route) string {
	w.limit = min(w.limit, 1)
	return inline(w, routes, len(routes), routeName)
}

func routeName(route effect.Route) string { return route.Match + " (" + route.Object.String() + ")" }

// page writes text for a terminal.
type page struct {
	*bufio.Writer
	Style
	wording
}

func newPage(w io.Writer, style Style, limit Limit) page {
	return page{bufio.NewWriter(w), style, wording{limit, Printable}}
}

// line takes text that is already printable.
func (p page) line(indent int, parts ...string) {
	fmt.Fprintln(p, strings.TrimRight(strings.Repeat(" ", indent)+strings.Join(parts, " "), " "))
}

func (p page) more(indent, n int, noun string) {
	if n > 0 {
		p.line(indent, "… and", phrase.Count(n, "more "+noun), "(--limit=0 shows all)")
	}
}

// Gaps says that an answer is incomplete, and why.
func Gaps(unread []string) string {
	return "part of the cluster is unknown, because you may not read: " + strings.Join(unread, "; ")
}

// Document writes a command's answer as JSON.
func Document[T any](w io.Writer, answer T) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)), answer); err != nil {
		return err
	}
	return out.Flush()
}
