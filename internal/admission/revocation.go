package admission

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// revokes reports whether an edit may take access away. Such an edit is never refused, even if it
// does so by spoiling a grant or a credential.
func revokes(old, next *store.Entry) bool {
	if !old.Type.IsGrant() {
		return old.Type == store.Secrets.Kind
	}
	before, after := store.ReadGrant(old), store.ReadGrant(next)
	fewerTypes := after.PluginTypes != nil && (before.PluginTypes == nil || !lo.Every(after.PluginTypes, before.PluginTypes))
	return fewerTypes || !lo.Every(after.From, before.From) || !lo.Every(after.To, before.To)
}

// lostPermissions warns of the references that only the old version of a grant permits. It names no
// referrer: the grant's owner learns only which of its own entries are in use.
func lostPermissions(cluster Cluster, old, next *store.Entry) (warnings []findings.Finding) {
	// Referrers of one kind and namespace fare alike, so one of each will do for each target.
	type use struct{ from, to store.Ref }
	useOf := func(from, to store.Ref) use { from.Name = ""; return use{from, to} }
	uses := map[use]bool{}
	e := newExcerpt(cluster, old.Ref, lo.Compact([]*store.Entry{next})...)
	for _, row := range cluster.Result.References {
		if row.Grant != nil && row.Grant.Ref == old.Ref && !uses[useOf(row.From.Ref, row.To)] {
			uses[useOf(row.From.Ref, row.To)] = true
			e.seek(row.From.Ref)
			e.seek(row.To) // Nothing else leads to the holder of a host.
		}
	}
	if len(uses) == 0 {
		return nil
	}
	for _, row := range e.translate().References {
		if row.Denied() && uses[useOf(row.From.Ref, row.To)] {
			warnings = append(warnings, *findings.Warningf(findings.RefNotPermitted,
				"the grant is in use: %s objects in namespace %s will lose %s", row.From.Kind, row.From.Namespace, row.To))
		}
	}
	return warnings
}

// lostAdmissions warns of the namespaces whose consumers a grant admits to some route, and would admit to nothing.
func lostAdmissions(cluster Cluster, old, next *store.Entry) (warnings []findings.Finding) {
	var kept []grants.From
	if next != nil {
		kept = store.ReadGrant(next).From
	}
	for _, row := range lo.FlatMap(cluster.kongs(), func(kong Cluster, _ int) []*kongstate.Reference { return effect.Admissions(kong.Result.State) }) {
		if row.Grant.Ref == old.Ref && !slices.Contains(kept, grants.From{Group: row.From.Group, Kind: row.From.Kind, Namespace: row.From.Namespace}) {
			warnings = append(warnings, *findings.Warningf(findings.NotAdmitted,
				"the grant is in use: it admits the consumers of namespace %s, through %s", row.From.Namespace, row.To))
		}
	}
	return findings.Normalize(warnings)
}

// lostPlugin warns that a plugin which is being deleted is in use. It counts the users and names none.
func lostPlugin(cluster Cluster, plugin *store.Entry) []findings.Finding {
	users, namespaces := map[*store.Entry]bool{}, map[string]bool{}
	for _, row := range lo.FlatMap(cluster.kongs(), func(kong Cluster, _ int) []*kongstate.Reference { return kong.Result.References }) {
		if row.To == plugin.Ref && row.Plugin != nil {
			users[row.From], namespaces[row.From.Namespace] = true, true
		}
	}
	if len(users) == 0 {
		return nil
	}
	return []findings.Finding{*findings.Warningf(findings.PluginNotFound,
		"the plugin is in use, and routes that name it will answer 500 (objects: %d, namespaces: %d)", len(users), len(namespaces))}
}
