package stage

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Follow looks up the target of a link and records the reference if it crosses namespaces. A denial
// is reported and is the row's Problem; a missing target is for the caller to report.
func Follow[T store.Object](in *Input, kind store.Typed[T], link store.Link, field string) (store.Item[T], *kongstate.Reference) {
	target, access := kind.Follow(in.Snapshot, link)
	row := &kongstate.Reference{From: link.From, To: access.To, Field: field, Grant: access.Grant}
	if access.Denied {
		row.Problem = in.Report(link.From, in.Denial(access.Reference).At(field))
	}
	if link.Namespace != link.From.Namespace {
		in.References = append(in.References, row)
	}
	return target, row
}

// Denial is the finding for a reference that no grant permits.
func (in *Input) Denial(denied grants.Reference) *findings.Finding {
	if unread := in.unreadGrants(denied.To, denied.GatewayAPI); unread != nil {
		return unread
	}
	article := "a"
	if denied.From.Kind == "Ingress" || denied.From.Kind == "HTTPRoute" {
		article = "an"
	}
	finding := findings.Errorf(findings.RefNotPermitted, "no grant in namespace %s lets %s %s in namespace %s refer to %s",
		denied.To.Namespace, article, denied.From.Kind, cmp.Or(denied.From.Namespace, `""`), denied.To)
	if meant, found := in.likelyMeant(denied); found {
		name := meant.Namespace + "/" + meant.Name
		if meant.Kind == store.KongPlugins.Kind.Kind {
			name = meant.Namespace + ":" + meant.Name
		} else if meant.Namespace == denied.To.Namespace {
			name = meant.Name
		}
		finding.Misspelt = true
		return finding.WithHint("did you mean %s? %s allows that", name, meant.Grant.Ref)
	}
	// Others rely on the name that a grant has, so the advice is never to change it.
	if miss, found := in.Snapshot.GrantIndex().NearMiss(denied); found && miss.Field != grants.NameField {
		return finding.WithHint("%s", miss)
	}
	kind, core := store.GrantKindFor(denied.From, denied.To).Kind, ""
	if kind == grants.KongReferenceGrant {
		core = "core"
	}
	return finding.WithHint("add a %s in namespace %s from {group: %q, kind: %s, namespace: %s} to {group: %q, kind: %s, name: %s}", kind, denied.To.Namespace,
		cmp.Or(denied.From.Group, core), denied.From.Kind, cmp.Or(denied.From.Namespace, `""`), cmp.Or(denied.To.Group, core), denied.To.Kind, denied.To.Name)
}

// likelyMeant finds a granted target that a denied one is a misspelling of, in its name or in its namespace.
func (in *Input) likelyMeant(denied grants.Reference) (grants.Target, bool) {
	const mostTried = 200
	index, to := in.Snapshot.GrantIndex(), denied.To
	if len(index.Naming(denied)) > 0 {
		return grants.Target{}, false
	}
	for _, target := range lo.Slice(index.Targets(denied.From), 0, mostTried) {
		// A grant in the referrer's own namespace is misplaced.
		if target.Group != to.Group || target.Kind != to.Kind || target.Namespace == denied.From.Namespace {
			continue
		}
		target.Name = cmp.Or(target.Name, to.Name)
		if target.Namespace == to.Namespace && annotations.Resembles(to.Name, target.Name) ||
			target.Name == to.Name && annotations.Resembles(to.Namespace, target.Namespace) {
			return target, true
		}
	}
	return grants.Target{}, false
}
