package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/phrase"
)

// what says in a phrase what a change does, and for whom.
func (w wording) what(c *diff.Change) string {
	callers, edits := w.consumers(c.Callers.First, c.Callers.Count), inline(w, c.Edits, len(c.Edits), describeEdit)
	if c.Before == nil && c.After == nil {
		return strings.Join(lo.Compact([]string{w.text(c.Detail), edits, clause("for ", callers)}), ", ")
	}
	plugin := w.text(cmp.Or(c.After, c.Before).String())
	who := cmp.Or(callers, "every caller")
	except := clause(", except ", w.consumers(c.Except.First, c.Except.Count))
	switch c.Kind {
	case diff.Narrowed:
		return plugin + " now runs only for " + who + "; all other callers lose it" + except
	case diff.Widened:
		return plugin + " ran only for " + who + "; now all callers get it" + except
	case diff.Overridden:
		return w.text(c.Before.String()) + " gives way to the caller's own plugin for " + who
	}
	text := plugin
	if c.Before != nil && c.After != nil && *c.Before != *c.After {
		text += " in place of " + w.text(c.Before.String())
	}
	return text + " for " + who + except + clause(": ", edits) + clause("; that is ", string(c.Direction)) + clause("; ", w.text(c.Detail))
}

func describeEdit(edit effect.Edit) string {
	if edit.From == edit.To {
		return edit.Field + " differs " + effect.Hidden
	}
	return fmt.Sprintf("%s %s → %s", edit.Field, cmp.Or(edit.From, "unset"), cmp.Or(edit.To, "unset"))
}

// where names a change's routes or objects.
func (w wording) where(c *diff.Change) string {
	place := cmp.Or(w.routes(c.Routes), w.objects(c.Objects), "every route that identifies the caller")
	if len(c.Requests) > 0 {
		place += ", as for " + w.text(c.Requests[0])
	}
	for _, within := range []string{c.ControlPlane.String(), c.Gateway.String(), c.Environment} {
		if strings.TrimSpace(within) != "" {
			place += " in " + w.text(within)
		}
	}
	return place
}

// section is the changes of one gravity.
type section struct {
	title   string
	color   Color
	changes []*diff.Change
}

func sectionsOf(changes []*diff.Change) []section {
	losses, others := lo.FilterReject(changes, func(c *diff.Change, _ int) bool { return c.ProtectionLost })
	severe, own := lo.FilterReject(losses, func(c *diff.Change, _ int) bool { return c.Untouched })
	return lo.Filter([]section{
		{"Protection lost in namespaces that the change does not touch", Red, severe},
		{"Protection lost", Red, own},
		{lo.Ternary(len(losses) > 0, "Other changes", "Changes"), Bold, others},
	}, func(s section, _ int) bool { return len(s.changes) > 0 })
}

// tally counts changes by what happens, for those that are not shown one by one.
func (w wording) tally(changes []*diff.Change) string {
	kinds := lo.PartitionBy(changes, func(c *diff.Change) string { return string(c.Kind) + " " + c.Subject })
	return inline(w, kinds, len(kinds), func(alike []*diff.Change) string {
		return fmt.Sprintf("%d × %s %s", len(alike), alike[0].Kind, alike[0].Subject)
	})
}

func verdict(changes []*diff.Change) string {
	if len(changes) == 0 {
		return "No change in effect."
	}
	namespaces := func(list []*diff.Change) string {
		return phrase.Count(len(lo.UniqBy(list, func(c *diff.Change) string { return c.Namespace })), "namespace")
	}
	losses := lo.Filter(changes, func(c *diff.Change, _ int) bool { return c.ProtectionLost })
	edits := lo.CountBy(changes, func(c *diff.Change) bool { return c.Unjudged })
	sentences := []string{phrase.Count(len(changes), "change") + " in " + namespaces(changes) + "."}
	if len(losses) > 0 {
		sentences = append(sentences, "Protection is lost in "+namespaces(losses)+".")
	}
	down := 0
	for _, c := range changes {
		if c.Outage && c.Callers.Count == 0 {
			down += len(c.Routes)
		}
	}
	if down == 1 {
		sentences = append(sentences, "1 route stops serving.")
	} else if down > 1 {
		sentences = append(sentences, phrase.Count(down, "route")+" stop serving.")
	}
	if edits > 0 {
		sentences = append(sentences, "Review "+phrase.Count(edits, "edit")+" to the config of a protection: it may be weaker now.")
	}
	if len(losses)+edits == 0 {
		sentences = append(sentences, "No protection is lost.")
	}
	return strings.Join(sentences, " ")
}

func namespaceOf(c *diff.Change) string { return cmp.Or(c.Namespace, "(cluster)") }
