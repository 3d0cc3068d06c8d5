package audit

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/phrase"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
	"github.com/kongrant/kongrant/pkg/relations"
)

// pluginUsers is who has the instances of a KongPlugin that callers can narrow.
type pluginUsers struct {
	plugin *kongstate.Plugin
	// reliant holds, by namespace, an object whose every request gets the plugin.
	reliant map[string]*store.Entry
	// narrowed and callers are the two sides of the paired instances.
	narrowed, callers map[*store.Entry]bool
}

func (a *auditor) usersOfPlugins() map[store.Ref]*pluginUsers {
	all := map[store.Ref]*pluginUsers{}
	for _, instance := range a.State.Plugins {
		plugin := instance.Plugin
		if instance.Traffic == nil || instance.CopyOf != nil || plugin.Source.Type != store.KongPlugins.Kind || plugin.Disabled || plugin.Combine != relations.Auto {
			continue
		}
		users := lazy.Get(all, plugin.Source.Ref, func() *pluginUsers {
			return &pluginUsers{plugin, map[string]*store.Entry{}, map[*store.Entry]bool{}, map[*store.Entry]bool{}}
		})
		if traffic := instance.Traffic.From; instance.Caller != nil {
			users.narrowed[traffic], users.callers[instance.Caller.From] = true, true
		} else if users.reliant[traffic.Namespace] == nil {
			users.reliant[traffic.Namespace] = traffic
		}
	}
	return all
}

// auditNarrowing finds the grants under which one annotation on a caller would take a plugin off
// another namespace's requests.
func (a *auditor) auditNarrowing(users map[store.Ref]*pluginUsers) {
	narrowable := lo.PickBy(users, func(_ store.Ref, u *pluginUsers) bool {
		traits, _ := a.options.Target.Plugin(u.plugin.Type)
		// A granted caller can lift access control only from its own namespace's traffic.
		return len(u.reliant) > 0 && !traits.NoConsumer && !kongspec.IsAccessControl(u.plugin.Type)
	})
	plugins := indexTargets(lo.MapToSlice(narrowable, func(_ store.Ref, u *pluginUsers) *store.Entry { return u.plugin.Source }))
	for _, grant := range a.soundGrants() {
		callers := lo.Filter(grant.From, func(from grants.From, _ int) bool {
			kind := kindOf(from.Group, from.Kind)
			return (kind == store.KongConsumers.Kind || kind == store.KongConsumerGroups.Kind) && from.Namespace != grant.Namespace
		})
		for i, to := range grant.To {
			if len(callers) == 0 || kindOf(to.Group, to.Kind) != store.KongPlugins.Kind {
				continue
			}
			var open [][]*store.Entry
			if named := narrowable[store.KongPlugins.Ref(grant.Namespace, to.Name)]; to.Name == "" {
				open = plugins.openTo(grant, store.KongPlugins.Kind)
			} else if named != nil && (grant.PluginTypes == nil || slices.Contains(grant.PluginTypes, named.plugin.Type)) {
				open = [][]*store.Entry{{named.plugin.Source}}
			}
			a.warnOfFirstNarrowing(grant.Entry, callers, open, narrowable).At(fmt.Sprintf("spec.to[%d]", i))
		}
	}
}

func (a *auditor) warnOfFirstNarrowing(grant *store.Entry, callers []grants.From, open [][]*store.Entry, users map[store.Ref]*pluginUsers) *findings.Finding {
	for _, entries := range open {
		for _, plugin := range entries {
			for _, from := range callers {
				others := len(users[plugin.Ref].reliant)
				if users[plugin.Ref].reliant[from.Namespace] != nil {
					others--
				}
				if others > 0 {
					return a.warn(grant, findings.CouldNarrow, "a %s in namespace %s that names %s would take %s off all other requests in %s",
						from.Kind, from.Namespace, plugin.Ref, users[plugin.Ref].plugin.Type, phrase.Count(others, "namespace")).WithHint("%s", annotations.CombineAdvice)
				}
			}
		}
	}
	return nil
}

// auditWidening finds the plugins that only other namespaces' callers keep from running for everyone.
func (a *auditor) auditWidening(users map[store.Ref]*pluginUsers) {
	warned := lo.FilterSliceToMap(a.Findings, func(f findings.Finding) (store.Ref, bool, bool) {
		return f.Object(), true, f.Reason == findings.Narrowed
	})
	for plugin, u := range users {
		callers, narrowed := lo.Keys(u.callers), lo.Keys(u.narrowed)
		if len(callers) == 0 || lo.SomeBy(callers, func(caller *store.Entry) bool { return caller.Namespace == plugin.Namespace }) ||
			lo.EveryBy(narrowed, func(traffic *store.Entry) bool { return lo.HasKey(u.reliant, traffic.Namespace) }) {
			continue
		}
		// Narrowed asks for the same fix, so it says enough until a single caller is left.
		if len(callers) > 1 && lo.EveryBy(narrowed, func(e *store.Entry) bool { return warned[e.WithoutGroup()] }) {
			continue
		}
		a.warn(u.plugin.Source, findings.CouldWiden,
			"it runs only for %s outside its namespace; when the last one leaves, it applies to every request", phrase.Count(len(callers), "caller")).
			WithHint("%s is such a caller; %s", slices.MinFunc(callers, store.CompareAge).Ref, annotations.CombineAdvice).Severity = findings.Info
	}
}

// auditGlobalOverrides completes the translation's warning Overrides, which covers services and routes.
func (a *auditor) auditGlobalOverrides() {
	for _, instance := range a.State.Plugins {
		// A KongClusterPlugin for callers is the administrator's own exception.
		if instance.Caller == nil || instance.HasTraffic() || instance.Plugin.Disabled || instance.Plugin.Source.Namespace == "" {
			continue
		}
		if global := a.instances.At(instance.Plugin.Type, kongstate.Scope{}); global != nil && !global.Plugin.Disabled {
			a.warn(instance.Caller.From, findings.Overrides, "for this caller, %s replaces the gateway-wide %s plugin",
				instance.Caller.To, instance.Plugin.Type).At(instance.Caller.Field).WithHint("that is %s", global.Plugin.Source.Ref)
		}
	}
}
