package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/explain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Explanation writes an explanation for people.
func Explanation(w io.Writer, e *explain.Explanation, style Style, limit Limit) error {
	p := newPage(w, style, limit)
	p.line(0, p.Paint(Bold, e.Subject))
	if len(e.Unknown) > 0 {
		p.line(0, p.Paint(Yellow, "This may be incomplete:"), Printable(Gaps(e.Unknown)))
	}
	p.notes(0, e.Notes)
	for _, traffic := range e.Traffic {
		p.line(0)
		p.traffic(traffic)
	}
	if e.MoreRoutes > 0 {
		p.line(0)
		p.more(0, e.MoreRoutes, "route")
	}
	if len(e.Outmatched) > 0 {
		p.line(0)
		p.line(0, "These match too, and come later:", inline(p.wording, e.Outmatched, len(e.Outmatched), routeName))
	}
	shown, more := cut(e.Findings, limit)
	for _, f := range shown {
		p.line(0)
		p.line(0, p.Paint(severityColors[f.Severity], string(f.Severity)), p.Paint(Bold, Printable(string(f.Reason)))+":", Printable(f.Object().String()))
		p.line(2, Printable(f.Message))
	}
	p.more(0, more, "finding")
	return p.Flush()
}

func (p page) notes(indent int, notes []string) {
	for _, note := range notes {
		p.line(indent, Printable(note))
	}
}

func (p page) traffic(t explain.Traffic) {
	routes, more := cut(t.Routes, p.limit)
	for _, route := range routes {
		p.line(0, "Route", p.Paint(Bold, p.text(route.Match)), "("+Printable(route.Object.String())+")")
	}
	p.more(0, more, "route")
	for _, f := range t.Reported {
		p.line(2, p.Paint(Red, "The controller reports on this "+f.Kind+":"), Printable(f.Message), "("+Printable(string(f.Reason))+")")
	}
	switch {
	case t.Blocked != nil:
		p.line(2, p.Paint(Red, "Blocked:"), Printable(t.Blocked.Message), "("+string(t.Blocked.Reason)+")")
	case len(t.Backends) > 0 && len(t.Reported) > 0:
		p.line(2, "Its backend is", p.objects(t.Backends)+".")
	case len(t.Backends) > 0:
		p.line(2, "Goes to", p.objects(t.Backends)+".")
	default:
		p.line(2, "Goes to no known backend.")
	}
	if t.RefusesAnonymous != "" {
		p.line(2, "Anonymous callers get as far as", Printable(t.RefusesAnonymous)+", which refuses them.")
	} else if t.AnonymousAs != nil {
		p.line(2, "Anonymous callers are treated as", p.consumers([]store.Ref{*t.AnonymousAs}, 1)+".")
	}
	for _, admission := range t.Admits {
		p.line(2, Printable(admission.Plugin.String()), "admits only the consumers of",
			inline(p.wording, admission.Namespaces, len(admission.Namespaces)+admission.More, admitted)+".")
	}
	p.notes(2, t.Notes)

	chains, more := cut(t.Chains, p.limit)
	unknown, idle := lo.FilterReject(t.NotRunning, func(i explain.Idle, _ int) bool { return i.Reason == string(findings.Unknown) })
	width := 0
	for _, chain := range chains {
		for _, step := range chain.Plugins {
			width = max(width, len(step.Type))
		}
	}
	for _, chain := range chains {
		who := "every caller"
		if len(chain.Consumers) > 0 {
			who = p.consumers(chain.Consumers, len(chain.Consumers))
		} else if len(t.Chains) > 1 {
			who = "all callers but those below"
		}
		p.line(0)
		p.line(2, p.Paint(Bold, "For "+who+":"))
		switch {
		case len(chain.Plugins) > 0:
			p.steps(chain.Plugins, width)
			if t.Incomplete {
				p.line(4, "and perhaps plugins that you may not read")
			}
		case len(unknown) > 0 || t.Incomplete:
			p.line(4, "what runs is unknown")
		default:
			p.line(4, "nothing runs")
		}
	}
	p.more(2, more, "chain")

	p.idle("Declared, and not running:", idle)
	p.idle("Declared, with unknown effect:", unknown)
}

func (p page) steps(steps []explain.Step, width int) {
	for i, step := range steps {
		place := "?"
		if step.Priority != nil {
			place = fmt.Sprint(i + 1)
		}
		p.line(3, fmt.Sprintf("%2s.", place), p.Paint(Cyan, fmt.Sprintf("%-*s ", width, step.Type)), origin(step.Origin))
		for _, detail := range [][2]string{
			{"named by", p.objects(step.NamedBy)},
			{"allowed by", p.objects(step.Grants)},
			{"outranks", inline(p.wording, step.Outranks, len(step.Outranks), origin)},
			{"config", inline(p.wording, step.Config, len(step.Config), func(s effect.Setting) string { return s.Field + "=" + s.Value })},
		} {
			if detail[1] != "" {
				p.line(9+width, detail[0], detail[1])
			}
		}
	}
}

func admitted(a explain.Admitted) string {
	why := map[string]string{"declarer": "its own", "plugin": "the plugin's", "trusted": "trusted", "grant": a.Grant.String()}[a.Because]
	return Printable("namespace " + a.Namespace + " (" + why + ")")
}

func origin(o explain.Origin) string {
	text := Printable(o.Source.String()) + " (" + strings.ReplaceAll(o.Scope, "+", " + ") + ")"
	if !kongstate.IsPlugin(o.Source) {
		return "made for " + text
	}
	return text
}

func (p page) idle(heading string, list []explain.Idle) {
	if len(list) == 0 {
		return
	}
	p.line(0)
	p.line(2, p.Paint(Yellow, heading))
	shown, more := cut(list, p.limit)
	for _, idle := range shown {
		p.line(4, Printable(idle.Plugin.String())+clause(", named by ", p.objects(idle.NamedBy)))
		p.line(6, idle.Reason+":", Printable(idle.Message))
	}
	p.more(4, more, "plugin")
}
