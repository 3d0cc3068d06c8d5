package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// grantUse is the references that one grant permitted.
type grantUse struct {
	from map[grants.From]bool
	to   map[store.Ref]bool
}

func (a *auditor) auditGrantUse(kongs []*translator.Result) {
	uses, unsure := map[store.Ref]grantUse{}, maps.Clone(a.leftOut)
	for _, row := range lo.FlatMap(kongs, func(kong *translator.Result, _ int) []*kongstate.Reference {
		return slices.Concat(kong.References, effect.Admissions(kong.State))
	}) {
		// A reference that is malformed, denied or unknown may be meant for a grant that looks unused.
		if row.Problem != nil && row.Grant == nil && row.Problem.Reason != findings.PluginNotFound && row.Problem.Reason != findings.InvalidPlugin {
			unsure[row.From.Namespace] = true
		}
		if row.Grant == nil {
			continue
		}
		use := lazy.Get(uses, row.Grant.Ref, func() grantUse { return grantUse{map[grants.From]bool{}, map[store.Ref]bool{}} })
		use.from[grants.From{Group: row.From.Group, Kind: row.From.Kind, Namespace: row.From.Namespace}], use.to[row.To] = true, true
	}
	targets := sync.OnceValue(func() targetIndex { return indexTargets(slices.Collect(a.objects.Entries())) })
	for _, grant := range a.soundGrants() {
		use := uses[grant.Ref]
		seen := lo.Filter(grant.From, func(from grants.From, _ int) bool {
			kind := kindOf(from.Group, from.Kind)
			mayAdmit := kind == store.KongConsumers.Kind && a.leftOut[grant.Namespace]
			return kind != nil && !mayAdmit && !unsure[from.Namespace] && a.covers(kind, from.Namespace)
		})
		// A grant with other kinds in it serves another controller too.
		if len(seen) < len(grant.From) || lo.SomeBy(grant.To, func(to grants.To) bool { return kindOf(to.Group, to.Kind) == nil }) {
			continue
		}
		a.auditReferrers(grant, use)
		if len(use.to) > 0 && lo.SomeBy(grant.To, func(to grants.To) bool { return to.Name == "" }) {
			a.auditTargets(grant, use, targets())
		}
	}
}

// soundGrants leaves out those with errors, whose entries also no longer line up with their fields.
func (a *auditor) soundGrants() []*store.Grant {
	return lo.Filter(a.snapshot.Grants(), func(grant *store.Grant, _ int) bool { return len(grant.Problems) == 0 && grant.Entry.Defect == nil })
}

func (a *auditor) auditReferrers(grant *store.Grant, use grantUse) {
	const caveat = "unless another controller or ingress class needs it"
	if len(use.from) == 0 {
		a.warn(grant.Entry, findings.UnusedGrant, "nothing uses this grant").At("spec").WithHint("remove it, %s", caveat).Severity = findings.Info
		return
	}
	for i, from := range grant.From {
		if !use.from[from] {
			a.warn(grant.Entry, findings.UnusedGrant, "no %s in namespace %s uses this grant", from.Kind, cmp.Or(from.Namespace, `""`)).
				At(fmt.Sprintf("spec.from[%d]", i)).WithHint("remove this entry, %s", caveat).Severity = findings.Info
		}
	}
}

func (a *auditor) auditTargets(grant *store.Grant, use grantUse, targets targetIndex) {
	for i, to := range grant.To {
		if to.Name != "" {
			continue
		}
		kind := kindOf(to.Group, to.Kind)
		var used, spare []string
		var spareCount int
		for ref := range maps.Keys(use.to) {
			if ref == kind.Ref(grant.Namespace, ref.Name) {
				used = append(used, ref.Name)
				if a.objects.Get(ref) != nil {
					spareCount--
				}
			}
		}
		slices.Sort(used)
		for _, entries := range targets.openTo(grant, kind) {
			spareCount += len(entries)
			for j := 0; j < len(entries) && len(spare) < examples; j++ {
				if !use.to[entries[j].Ref] {
					spare = append(spare, entries[j].Name)
				}
			}
		}
		opens := "opens every Secret in its namespace" // No input shows all the Secrets of a namespace.
		if kind != store.Secrets.Kind {
			opens = "also opens objects that nobody uses through it: " + to.Kind + " " + phrase.List(spare, examples, spareCount)
		}
		if kind == store.Secrets.Kind || len(spare) > 0 {
			a.warn(grant.Entry, findings.BroadGrant, "an entry of spec.to has no name, so the grant %s", opens).At(fmt.Sprintf("spec.to[%d]", i)).
				WithHint("give an entry with a name to each one in use: %s", cmp.Or(phrase.List(used, examples, len(used)), "there is none"))
		}
	}
}

func kindOf(group, kind string) *store.Kind {
	return store.KindNamed(schema.GroupKind{Group: group, Kind: kind})
}

// targetIndex holds objects, in name order, as a grant's entry with no name selects them.
type targetIndex map[targetKey][]*store.Entry

type targetKey struct {
	kind      *store.Kind
	namespace string
	// pluginType is empty for the list of the whole kind.
	pluginType string
}

func indexTargets(entries []*store.Entry) targetIndex {
	all := targetIndex{}
	for _, entry := range entries {
		key := targetKey{kind: entry.Type, namespace: entry.Namespace}
		all[key] = append(all[key], entry)
		if entry.Type == store.KongPlugins.Kind {
			if key.pluginType = store.KongPlugins.Item(entry).Value.PluginName; key.pluginType != "" {
				all[key] = append(all[key], entry)
			}
		}
	}
	for _, entries := range all {
		slices.SortFunc(entries, func(a, b *store.Entry) int { return cmp.Compare(a.Name, b.Name) })
	}
	return all
}

func (s targetIndex) openTo(grant *store.Grant, kind *store.Kind) [][]*store.Entry {
	types := []string{""}
	if kind == store.KongPlugins.Kind && grant.PluginTypes != nil {
		types = lo.Uniq(grant.PluginTypes)
	}
	return lo.Map(types, func(pluginType string, _ int) []*store.Entry { return s[targetKey{kind, grant.Namespace, pluginType}] })
}
