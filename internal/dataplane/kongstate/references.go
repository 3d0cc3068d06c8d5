package kongstate

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Reference is one object's use of another, with its verdict. Findings, status and analysis all
// read these rows; nothing resolves a reference a second time.
type Reference struct {
	From *store.Entry
	// To is the target. For a bare plugin name that resolves to nothing, it is a KongPlugin.
	To store.Ref
	// Field is where From makes the reference.
	Field string
	// Grant permitted the reference. It is nil within one namespace and on a denial.
	Grant *grants.Grant
	// Problem is why the reference has no effect.
	Problem *findings.Finding
	// Plugin is set if the target is a plugin that can run.
	Plugin *Plugin
	// Rank settles conflicts between the plugins of one referrer: the lowest wins.
	Rank int
}

// Denied reports whether the reference lacks a grant.
func (r *Reference) Denied() bool {
	return r.Problem != nil && r.Problem.Reason == findings.RefNotPermitted
}

// Follow looks up the target of a link and records the reference if it crosses namespaces. A denial
// is reported and is the row's Problem; a missing target is for the caller to report.
func Follow[T store.Object](b *Builder, kind store.Typed[T], link store.Link, field string) (store.Item[T], *Reference) {
	target, access := kind.Follow(b.Snapshot, link)
	row := &Reference{From: link.From, To: access.To, Field: field, Grant: access.Grant}
	if access.Denied {
		row.Problem = b.Report(link.From, b.denial(access.Reference).At(field))
	}
	if link.Namespace != link.From.Namespace {
		b.references = append(b.references, row)
	}
	return target, row
}

func (b *Builder) denial(denied grants.Reference) *findings.Finding {
	if unread := b.unreadGrants(denied.To, denied.GatewayAPI); unread != nil {
		return unread
	}
	article := lo.Ternary(denied.From.Kind == "Ingress" || denied.From.Kind == "HTTPRoute", "an", "a")
	finding := findings.Errorf(findings.RefNotPermitted, "no grant in namespace %s lets %s %s in namespace %s refer to %s",
		denied.To.Namespace, article, denied.From.Kind, cmp.Or(denied.From.Namespace, `""`), denied.To)
	if miss, found := b.Snapshot.NearMiss(denied); found {
		return finding.WithHint("%s", miss)
	}
	kind, group := store.GrantKindFor(denied.From, denied.To).Kind, func(group string) string { return group }
	if kind == grants.KongReferenceGrant {
		group = func(group string) string { return cmp.Or(group, "core") }
	}
	return finding.WithHint("add a %s in namespace %s from {group: %q, kind: %s, namespace: %s} to {group: %q, kind: %s, name: %s}", kind,
		denied.To.Namespace, group(denied.From.Group), denied.From.Kind, cmp.Or(denied.From.Namespace, `""`), group(denied.To.Group), denied.To.Kind, denied.To.Name)
}

func (b *Builder) resolvePlugin(referrer *store.Entry, ref annotations.PluginRef, field string, severity findings.Severity) *Reference {
	row := &Reference{From: referrer, To: store.KongPlugins.Ref(cmp.Or(ref.Namespace, referrer.Namespace), ref.Name), Field: field}
	b.references = append(b.references, row)
	problem := ref.Malformed
	if problem == nil {
		problem = b.findPlugin(row, ref.Namespace == "")
	}
	if problem != nil {
		graded := *problem
		graded.Field = cmp.Or(problem.Field, field)
		if problem.Reason != findings.Unknown {
			graded.Severity = severity
		}
		row.Problem = b.Report(referrer, &graded)
	}
	return row
}

// findPlugin completes a row, or says why its plugin cannot be used.
func (b *Builder) findPlugin(row *Reference, bare bool) *findings.Finding {
	found, access := store.KongPlugins.Follow(b.Snapshot, store.Link{From: row.From, Namespace: row.To.Namespace, Name: row.To.Name})
	if access.Denied {
		return b.denial(access.Reference)
	}
	row.Grant = access.Grant
	target := found.Entry
	if target == nil && bare {
		target = store.KongClusterPlugins.Beside(b.Snapshot, row.From, row.To.Name).Entry
	}
	plugin := b.plugins[target]
	switch {
	case found.Entry == nil && b.Unread(row.To):
		return unknown(row.To)
	case target == nil && bare:
		return b.Missing(store.KongClusterPlugins.Ref("", row.To.Name),
			findings.Errorf(findings.PluginNotFound, "there is no %s and no KongClusterPlugin of that name", row.To))
	case target == nil:
		return findings.Errorf(findings.PluginNotFound, "there is no %s", row.To)
	case plugin == nil && b.Class.of(target) == "" && b.Unread(store.IngressClasses.Ref("", "")):
		return unknown(store.IngressClasses.Ref("", b.Class.Name))
	case plugin == nil:
		return findings.Errorf(findings.PluginNotFound, "there is no %s, and %s does not have ingress class %q", row.To, target.Ref, b.Class.Name).
			WithHint("%s%s", annotations.ClassAdvice, b.Class.Name)
	}
	row.To = target.Ref
	if plugin.Problem != nil {
		return findings.Errorf(findings.InvalidPlugin, "%s is invalid", row.To).WithHint("%s", plugin.Problem.Message)
	}
	row.Plugin = plugin
	return nil
}
