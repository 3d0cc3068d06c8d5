// Package graph arranges a translation's references for drawing: who uses what, and by which grant.
// It knows no kind of referrer, so it covers whatever the translation resolves.
package graph

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Graph is ordered with the gravest verdicts first, and then by name.
type Graph struct {
	Referrers []Referrers `json:"referrers"`
	// Unlinked holds the plugins and grants that no link names.
	Unlinked []Node `json:"unlinked"`
	// Unread says what could not be read of a cluster.
	Unread []string `json:"unread,omitempty"`
}

// Referrers are objects of one kind and namespace that make the same references with the same outcome.
type Referrers struct {
	Group     string   `json:"group"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Names     []string `json:"names"`
	Links     []Link   `json:"links"`
}

// Link is a reference.
type Link struct {
	To      Node      `json:"to"`
	Verdict Verdict   `json:"verdict"`
	Grant   store.Ref `json:"grant,omitzero"`
	// Reason and Message are those of the finding, if the reference has no effect.
	Reason  findings.Reason `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`
}

// Node is a target or a grant. It may not exist.
type Node struct {
	store.Ref
	PluginType string `json:"pluginType,omitempty"`
	Global     bool   `json:"global,omitzero"`
	// State is set for a target that has no effect.
	State State `json:"state,omitempty"`
}

// State is why a target has no effect.
type State string

// The states.
const (
	Disabled State = "disabled"
	Invalid  State = "invalid"
	Missing  State = "missing"
)

// Verdict is what became of a reference.
type Verdict string

// A Local reference needs no grant. A Broken one is not denied and yet has no effect.
const (
	Denied  Verdict = "denied"
	Broken  Verdict = "broken"
	Unknown Verdict = "unknown"
	Granted Verdict = "granted"
	Local   Verdict = "local"
)

var gravestFirst = []Verdict{Denied, Broken, Unknown, Granted, Local}

// Build makes the graph. With namespaces in focus, it has only what starts or ends in one of them.
func Build(objects *store.Store, result *translator.Result, focus []string) Graph {
	focused := lo.Keyify(focus)
	inFocus := func(ref store.Ref) bool { return len(focus) == 0 || lo.HasKey(focused, ref.Namespace) }
	nodes := pluginsAndGrants(objects, result)
	links, linked := map[*store.Entry][]Link{}, map[store.Ref]bool{}
	for _, row := range slices.Concat(result.References, effect.Admissions(result.State)) {
		link := newLink(row, lo.ValueOr(nodes, row.To, Node{Ref: row.To}))
		if link.Verdict == Broken && objects.Get(row.To) == nil {
			link.To.State = Missing
		}
		linked[link.To.Ref], linked[link.Grant] = true, true
		if inFocus(row.From.Ref) || inFocus(row.To) {
			links[row.From] = append(links[row.From], link)
		}
	}
	maps.DeleteFunc(nodes, func(ref store.Ref, _ Node) bool { return linked[ref] || !inFocus(ref) })
	return Graph{Referrers: merge(links), Unlinked: slices.SortedFunc(maps.Values(nodes), func(a, b Node) int { return compareRefs(a.Ref, b.Ref) })}
}

func pluginsAndGrants(objects *store.Store, result *translator.Result) map[store.Ref]Node {
	nodes := map[store.Ref]Node{}
	snapshot := objects.Snapshot()
	for _, grant := range snapshot.Grants() {
		nodes[grant.Ref] = Node{Ref: grant.Ref}
	}
	for plugin := range store.KongPlugins.All(snapshot) {
		nodes[plugin.Ref] = Node{Ref: plugin.Ref, PluginType: plugin.Value.PluginName, State: Invalid}
	}
	// This has the plugins that are valid, and of KongClusterPlugins only those of our class.
	for ref, plugin := range result.Plugins {
		nodes[ref] = Node{Ref: ref, PluginType: plugin.Type}
		if plugin.Disabled {
			nodes[ref] = Node{Ref: ref, PluginType: plugin.Type, State: Disabled}
		}
	}
	for _, instance := range result.State.Plugins {
		if plugin := instance.Plugin; instance.Scope == (kongstate.Scope{}) && !plugin.Disabled {
			nodes[plugin.Source.Ref] = Node{Ref: plugin.Source.Ref, PluginType: plugin.Type, Global: true}
		}
	}
	return nodes
}

func newLink(row *kongstate.Reference, to Node) Link {
	link := Link{To: to, Verdict: Local}
	if row.Grant != nil {
		link.Verdict, link.Grant = Granted, row.Grant.Ref
	}
	if row.Problem != nil {
		link.Reason, link.Message = row.Problem.Reason, row.Problem.Message
		link.Verdict = lo.ValueOr(verdictsByReason, link.Reason, Broken)
	}
	return link
}

var verdictsByReason = map[findings.Reason]Verdict{findings.RefNotPermitted: Denied, findings.Unknown: Unknown}

func merge(links map[*store.Entry][]Link) []Referrers {
	type likeness struct {
		kind             *store.Kind
		namespace, links string
	}
	var all []Referrers
	positions := map[likeness]int{}
	for referrer, list := range links {
		slices.SortFunc(list, func(a, b Link) int {
			return cmp.Or(compareVerdicts(a, b), compareRefs(a.To.Ref, b.To.Ref), cmp.Compare(a.Message, b.Message))
		})
		list = slices.Compact(list)
		var text strings.Builder
		for _, link := range list {
			for _, part := range []string{link.To.Kind, link.To.Namespace, link.To.Name, link.Grant.Kind, link.Grant.Name, link.Message} {
				text.WriteString(part)
				text.WriteByte(0)
			}
		}
		key := likeness{referrer.Type, referrer.Namespace, text.String()}
		if !lo.HasKey(positions, key) {
			positions[key] = len(all)
			all = append(all, Referrers{Group: referrer.Group, Kind: referrer.Kind, Namespace: referrer.Namespace, Links: list})
		}
		all[positions[key]].Names = append(all[positions[key]].Names, referrer.Name)
	}
	for _, referrers := range all {
		slices.Sort(referrers.Names)
	}
	slices.SortFunc(all, func(a, b Referrers) int {
		return cmp.Or(compareVerdicts(a.Links[0], b.Links[0]), compareRefs(a.First(), b.First()))
	})
	return all
}

// First names the first of the objects.
func (r Referrers) First() store.Ref {
	return store.Ref{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Names[0]}
}

func compareVerdicts(a, b Link) int {
	return slices.Index(gravestFirst, a.Verdict) - slices.Index(gravestFirst, b.Verdict)
}

func compareRefs(a, b store.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}
