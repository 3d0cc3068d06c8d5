// Package suggest writes the grants that would permit a translation's denied references.
package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/diff"
	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Grant is a suggested grant, with what it would do if applied along with the others.
type Grant struct {
	Manifest Manifest `json:"manifest"`
	// Permits lists the objects whose references it would permit.
	Permits []store.Ref    `json:"permits"`
	Changes []*diff.Change `json:"changes"`
	// Notes are the references that would still fail, and the existing grants that it bears on.
	Notes []string `json:"notes,omitempty"`

	ref store.Ref
}

// Translate translates the input again, with more objects.
type Translate func(added []*store.Entry) (*translator.Result, error)

// Grants returns grants that permit every denied reference and each of admissions, by name. before was made from objects.
func Grants(objects *store.Snapshot, before *translator.Result, admissions []grants.Reference, flavor kongspec.RouterFlavor, translate Translate,
) (suggested []*Grant, err error) {
	var entries []*store.Entry
	asked, existing := map[need]bool{}, existingIn(objects)
	// A permitted reference can bring in an object whose own references are denied.
	for after := before; ; {
		var needs []need
		ask := func(wanted need) {
			if !asked[wanted] {
				asked[wanted], needs = true, append(needs, wanted)
			}
		}
		for _, row := range after.References {
			if row.Denied() {
				ask(needOf(row.From.Ref, row.To))
			}
		}
		for _, admission := range admissions {
			if objects.GrantIndex().Permitting(admission) == nil {
				ask(needOf(admission.From, admission.To))
			}
		}
		if len(needs) == 0 {
			if after != before {
				annotate(suggested, objects, before.References, slices.Concat(after.References, effect.Admissions(after.State)), diff.Compare(before, after, flavor, nil))
				noteAbsentConsumers(suggested, after.State)
			}
			return suggested, nil
		}
		for _, grant := range pack(needs, existing) {
			suggested, entries = append(suggested, grant), append(entries, grant.entry())
		}
		if after, err = translate(entries); err != nil {
			return nil, err
		}
	}
}

func annotate(suggested []*Grant, objects *store.Snapshot, before, rows []*kongstate.Reference, changes []*diff.Change) {
	byRef := lo.KeyBy(suggested, func(grant *Grant) store.Ref { return grant.ref })
	for _, row := range rows {
		grant := byRef[lo.FromPtr(row.Grant).Ref]
		if grant == nil {
			continue
		}
		grant.Permits = append(grant.Permits, row.From.Ref)
		if miss, found := objects.GrantIndex().NearMiss(grants.Reference{From: row.From.Ref, To: row.To}); found && miss.Grant.PluginTypes != nil {
			grant.Notes = append(grant.Notes, fmt.Sprintf("It goes beyond %s, which admits only %s", miss.Grant.Ref, strings.Join(miss.Grant.PluginTypes, ", ")))
		}
		if row.Problem != nil {
			grant.Notes = append(grant.Notes, "It would still fail: "+row.Problem.Message)
		}
	}
	for _, change := range changes {
		change.Untouched = false // Nothing is known of who applies the grants.
		for _, ref := range change.Grants {
			if grant := byRef[ref]; grant != nil {
				grant.Changes = append(grant.Changes, change)
			}
		}
	}
	// A misspelt name must not be sent to a plugin's owners.
	typos := map[[2]store.Ref]string{}
	for _, row := range before {
		if row.Denied() && row.Problem.Misspelt {
			typos[[2]store.Ref{row.From.Ref, row.To}] = row.Problem.Hint
		}
	}
	for _, row := range rows {
		if hint, grant := typos[[2]store.Ref{row.From.Ref, row.To}], byRef[lo.FromPtr(row.Grant).Ref]; hint != "" && grant != nil {
			grant.Notes = append(grant.Notes, "It may not be needed: "+hint)
		}
	}
	for _, grant := range suggested {
		grant.Permits, grant.Notes = lo.Uniq(grant.Permits), lo.Uniq(grant.Notes)
	}
}

// noteAbsentConsumers marks the admissions of a namespace whose name may be misspelt.
func noteAbsentConsumers(suggested []*Grant, state *kongstate.KongState) {
	present := lo.KeyBy(state.Consumers, func(consumer *kongstate.Consumer) string { return consumer.Source.Namespace })
	for _, grant := range suggested {
		for _, from := range grant.Manifest.Spec.From {
			namespace := string(from.Namespace)
			if present[namespace] == nil && !slices.ContainsFunc(grant.Permits, func(ref store.Ref) bool { return ref.Namespace == namespace }) {
				grant.Notes = append(grant.Notes, "The input has no consumer in namespace "+namespace+"; check the spelling")
			}
		}
	}
}

// OtherDeclarer returns the object that needs the grant, if others declare all the authentication of an object's routes.
func OtherDeclarer(state *kongstate.KongState, object store.Ref) (declarer *store.Entry) {
	for _, route := range state.Routes {
		isOwn := route.Source.Ref == object || slices.Contains(effect.RefsOf(effect.Backends(route)), object)
		for _, requirement := range route.Admission {
			if target := requirement.GrantTarget(); target != nil && target.Ref == object {
				return nil
			} else if isOwn {
				declarer = cmp.Or(declarer, target)
			}
		}
	}
	return declarer
}

// need is one from entry with one to entry.
type need struct {
	holder
	to grants.To
}

// holder is a class of referrers, and the place where a grant for it goes.
type holder struct {
	kind      *store.Kind
	namespace string
	from      grants.From
}

func needOf(from, to store.Ref) need {
	return need{
		holder{store.GrantKindFor(from, to), to.Namespace, grants.From{Group: from.Group, Kind: from.Kind, Namespace: from.Namespace}},
		grants.To{Group: to.Group, Kind: to.Kind, Name: to.Name},
	}
}

// pack puts referrers in one grant only if they need the same targets, since a grant lets each of its
// referrers use each of its targets.
func pack(needs []need, existing existing) (packed []*Grant) {
	targets := lo.GroupByMap(needs, func(n need) (holder, grants.To) { return n.holder, n.to })
	holders := slices.SortedFunc(maps.Keys(targets), func(a, b holder) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.kind.Kind, b.kind.Kind),
			cmp.Compare(a.from.Namespace, b.from.Namespace), cmp.Compare(a.from.Kind, b.from.Kind), cmp.Compare(a.from.Group, b.from.Group))
	})
	for _, list := range targets {
		slices.SortFunc(list, func(a, b grants.To) int {
			return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
		})
	}
	for _, alike := range lo.PartitionBy(holders, func(h holder) string { return fmt.Sprintf("%s %q %q", h.kind.Kind, h.namespace, targets[h]) }) {
		for from := range slices.Chunk(alike, grants.MaxEntries) {
			for to := range slices.Chunk(targets[alike[0]], grants.MaxEntries) {
				packed = append(packed, newGrant(from, to, existing))
			}
		}
	}
	return packed
}
