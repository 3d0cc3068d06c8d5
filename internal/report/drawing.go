package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/graph"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// drawing is the part of a graph that fits in a picture, with its wording. No text is escaped yet.
type drawing struct {
	byNamespace map[string][]box
	arrows      []arrow
	notes       []string
}

type box struct {
	id    string
	lines []string
	role  role
}

type role int

const (
	referrer role = iota
	target
	unusedGrant
)

type arrow struct {
	from, to, label string
	look            look
}

type look struct {
	color  string
	dashed bool
}

var looks = map[graph.Verdict]look{
	graph.Denied: {"#d1242f", true}, graph.Broken: {"#bc4c00", true}, graph.Unknown: {"#8250df", true},
	graph.Granted: {"#1a7f37", false}, graph.Local: {"#8c959f", false},
}

// draw takes referrers, gravest first, and then unlinked objects, until it has limit of arrows and objects.
func draw(g graph.Graph, limit Limit) drawing {
	d := drawing{byNamespace: map[string][]box{}}
	w := wording{maxTextLength, Printable}
	boxes, leftOut := 0, 0
	add := func(namespace string, role role, lines ...string) string {
		boxes++
		id := fmt.Sprintf("n%d", boxes)
		d.byNamespace[namespace] = append(d.byNamespace[namespace], box{id, lo.Compact(lines), role})
		return id
	}
	ids := map[store.Ref]string{}
	node := func(n graph.Node, note string) string {
		return lazy.Get(ids, n.Ref, func() string {
			role, name := target, n.Name
			if strings.HasSuffix(n.Kind, "Grant") {
				role = unusedGrant
			}
			if n.PluginType != "" {
				name += " (" + n.PluginType + ")"
			}
			if n.Global {
				note = "global"
			}
			return add(n.Namespace, role, n.Kind, w.text(name), string(n.State), note)
		})
	}
	room := func() Limit { return limit - Limit(len(d.arrows)) }
	for _, r := range g.Referrers {
		if limit > 0 && room() == 0 {
			leftOut += len(r.Links)
			continue
		}
		from := add(r.Namespace, referrer, r.Kind, inline(w, r.Names, len(r.Names), func(name string) string { return name }))
		links, more := cut(r.Links, max(room(), 0))
		for _, link := range links {
			d.arrows = append(d.arrows, arrow{from, node(link.To, ""), w.text(arrowLabel(link)), looks[link.Verdict]})
		}
		leftOut += more
	}
	for i, n := range g.Unlinked {
		if limit > 0 && Limit(i) >= room() {
			leftOut++
		} else {
			node(n, "named by no reference")
		}
	}
	if leftOut > 0 {
		d.notes = append(d.notes, fmt.Sprintf("%d more links and objects are not drawn: use --focus, --limit or -o html", leftOut))
	}
	if len(g.Unread) > 0 {
		d.notes = append(d.notes, w.text(Gaps(g.Unread)))
	} else if boxes == 0 {
		d.notes = append(d.notes, "There are no plugins, grants or references.")
	}
	return d
}

func arrowLabel(link graph.Link) string {
	switch link.Verdict {
	case graph.Granted:
		return link.Grant.Kind + " " + link.Grant.Name
	case graph.Denied:
		return "denied"
	}
	return string(link.Reason)
}

func (d drawing) eachNamespace(visit func(id, title string, boxes []box)) {
	for i, namespace := range slices.Sorted(maps.Keys(d.byNamespace)) {
		visit(fmt.Sprintf("cluster%d", i), Printable(cmp.Or(namespace, "(cluster)")), d.byNamespace[namespace])
	}
}

// Mermaid writes a flowchart.
func Mermaid(w io.Writer, g graph.Graph, limit Limit) error {
	d, out := draw(g, limit), bufio.NewWriter(w)
	shapes := map[role]string{referrer: "[%s]", target: "([%s])", unusedGrant: "{{%s}}"}
	fmt.Fprintln(out, "flowchart LR")
	d.eachNamespace(func(id, title string, boxes []box) {
		fmt.Fprintf(out, "  subgraph %s[%s]\n", id, mermaidText(title))
		for _, b := range boxes {
			fmt.Fprintf(out, "    %s%s\n", b.id, fmt.Sprintf(shapes[b.role], mermaidText(b.lines...)))
		}
		fmt.Fprintln(out, "  end")
	})
	for i, a := range d.arrows {
		line := "-->"
		if a.look.dashed {
			line = "-.-x"
		}
		if a.label != "" {
			line += "|" + mermaidText(a.label) + "|"
		}
		fmt.Fprintf(out, "  %s %s %s\n  linkStyle %d stroke:%s\n", a.from, line, a.to, i, a.look.color)
	}
	for i, note := range d.notes {
		fmt.Fprintf(out, "  note%d[%s]\n", i, mermaidText(note))
	}
	return out.Flush()
}

// mermaidText spells as entities all that Mermaid, Markdown or HTML could take for syntax.
func mermaidText(lines ...string) string {
	return `"` + strings.Join(lo.Map(lines, func(line string, _ int) string {
		var text strings.Builder
		for _, r := range line {
			if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(" ,.-", r) {
				text.WriteRune(r)
			} else {
				fmt.Fprintf(&text, "#%d;", r)
			}
		}
		// Mermaid finds "direction LR" even between quotes.
		return strings.ReplaceAll(text.String(), "direction ", "direction#32;")
	}), "<br>") + `"`
}

// DOT writes a graph for Graphviz.
func DOT(w io.Writer, g graph.Graph, limit Limit) error {
	d, out := draw(g, limit), bufio.NewWriter(w)
	shapes := map[role]string{referrer: "shape=box", target: "shape=box, style=rounded", unusedGrant: "shape=note"}
	fmt.Fprintf(out, "digraph kongrant {\n  graph [rankdir=LR, fontname=Helvetica, label=%s]\n", dotText(d.notes...))
	fmt.Fprintln(out, "  node [fontname=Helvetica]\n  edge [fontname=Helvetica, fontsize=11]")
	d.eachNamespace(func(id, title string, boxes []box) {
		fmt.Fprintf(out, "  subgraph %s {\n    label=%s\n", id, dotText(title))
		for _, b := range boxes {
			fmt.Fprintf(out, "    %s [label=%s, %s]\n", b.id, dotText(b.lines...), shapes[b.role])
		}
		fmt.Fprintln(out, "  }")
	})
	for _, a := range d.arrows {
		attributes := fmt.Sprintf("label=%s, color=%q, fontcolor=%[2]q", dotText(a.label), a.look.color)
		if a.look.dashed {
			attributes += ", style=dashed, arrowhead=tee"
		}
		fmt.Fprintf(out, "  %s -> %s [%s]\n", a.from, a.to, attributes)
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// Graphviz reads entities even in a quoted string.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotText(lines ...string) string {
	return `"` + dotEscapes.Replace(strings.Join(lines, "\n")) + `"`
}
