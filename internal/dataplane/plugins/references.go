package plugins

import (
	"cmp"
	"math"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/policy"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

func (c *Catalog) resolvePlugin(referrer *store.Entry, ref annotations.PluginRef, field string, severity findings.Severity) *kongstate.Reference {
	row := c.Peek(referrer, ref)
	row.Field, c.in.References = field, append(c.in.References, row)
	if row.Problem != nil {
		graded := *row.Problem
		graded.Field = cmp.Or(graded.Field, field)
		if graded.Reason != findings.Unknown {
			graded.Severity = severity
		}
		row.Problem = c.in.Report(referrer, &graded)
	}
	return row
}

// Peek resolves a reference without recording it. The row has no Plugin if the reference fails.
func (c *Catalog) Peek(referrer *store.Entry, ref annotations.PluginRef) *kongstate.Reference {
	row := &kongstate.Reference{From: referrer, To: store.KongPlugins.Ref(cmp.Or(ref.Namespace, referrer.Namespace), ref.Name)}
	if row.Problem = ref.Malformed; row.Problem == nil {
		row.Problem = c.findPlugin(row, ref.Namespace == "")
	}
	return row
}

// findPlugin completes a row, or says why its plugin cannot be used.
func (c *Catalog) findPlugin(row *kongstate.Reference, bare bool) *findings.Finding {
	found, access := store.KongPlugins.Follow(c.in.Snapshot, store.Link{From: row.From, Namespace: row.To.Namespace, Name: row.To.Name})
	if access.Denied {
		return c.in.Denial(access.Reference)
	}
	row.Grant = access.Grant
	target := found.Entry
	if target == nil && bare {
		target = store.KongClusterPlugins.GetLocal(c.in.Snapshot, row.From, row.To.Name).Entry
	}
	plugin := c.plugin(target)
	switch {
	case found.Entry == nil && c.in.Unread(row.To):
		return stage.Unknown(row.To)
	case target == nil && bare:
		absent := findings.Errorf(findings.PluginNotFound, "there is no %s and no KongClusterPlugin of that name", row.To)
		if namespace := c.grantedNamesake(row); namespace != "" {
			absent.WithHint("did you mean %s:%s? A grant allows that", namespace, row.To.Name)
		}
		return c.in.Missing(store.KongClusterPlugins.Ref("", row.To.Name), absent)
	case target == nil:
		return findings.Errorf(findings.PluginNotFound, "there is no %s", row.To)
	case plugin == nil && c.in.Class.Of(target) == "" && c.in.Unread(store.IngressClasses.Ref("", "")):
		return stage.Unknown(store.IngressClasses.Ref("", c.in.Class.Name))
	case plugin == nil:
		return findings.Errorf(findings.PluginNotFound, "there is no %s, and %s does not have ingress class %q", row.To, target.Ref, c.in.Class.Name).
			WithHint("%s%s", annotations.ClassAdvice, c.in.Class.Name)
	}
	row.To = target.Ref
	if plugin.Problem != nil {
		return findings.Errorf(findings.InvalidPlugin, "%s is invalid", row.To).WithHint("%s", plugin.Problem.Message)
	}
	// What a trusted namespace or the cluster offers is the owner's choice. Another team cannot lend its allowance.
	if row.Grant != nil && !c.in.Trusted.Includes(target.Namespace) {
		if refusal := policy.CheckPluginType(c.in, row.From.Namespace, plugin.Type); refusal != nil {
			return refusal
		}
	}
	row.Plugin = plugin
	return nil
}

// grantedNamesake returns a namespace with a KongPlugin of the name that the referrer may use, or "".
func (c *Catalog) grantedNamesake(row *kongstate.Reference) string {
	const mostTried = 100
	if c.byName == nil {
		c.byName = map[string][]*kongstate.Plugin{}
		for object := range store.KongPlugins.All(c.in.Snapshot) {
			if len(c.byName[object.Name]) < mostTried {
				c.byName[object.Name] = append(c.byName[object.Name], c.plugins[object.Entry])
			}
		}
	}
	for _, plugin := range c.byName[row.To.Name] {
		if c.in.Snapshot.GrantIndex().Permitting(grants.Reference{From: row.From.Ref, To: plugin.Source.Ref, PluginType: plugin.Type}) != nil {
			return plugin.Source.Namespace
		}
	}
	return ""
}

func (c *Catalog) resolveBinding(binding *kongstate.Binding) (row *kongstate.Reference) {
	if binding.Plugin.Namespace != "" {
		ref := annotations.PluginRef{Namespace: binding.Plugin.Namespace, Name: binding.Plugin.Name}
		row = c.resolvePlugin(binding.Source, ref, kongstate.PluginRefField, findings.Error)
	} else {
		row = &kongstate.Reference{From: binding.Source, To: binding.Plugin, Field: kongstate.PluginRefField}
		c.in.References = append(c.in.References, row)
		switch plugin := c.plugins[store.KongClusterPlugins.GetLocal(c.in.Snapshot, row.From, row.To.Name).Entry]; {
		case plugin == nil:
			absent := findings.Errorf(findings.PluginNotFound, "there is no %s of ingress class %q", row.To, c.in.Class.Name)
			row.Problem = c.in.Report(row.From, c.in.Missing(row.To, absent.At(row.Field)))
		case plugin.Problem != nil:
			row.Problem = c.in.Report(row.From, invalidPlugin(row.Field, "%s is invalid", row.To).WithHint("%s", plugin.Problem.Message))
		default:
			row.Plugin = plugin
		}
	}
	// What a target's own annotation names comes first, and then the oldest binding.
	row.Rank = math.MaxInt32
	return row
}
