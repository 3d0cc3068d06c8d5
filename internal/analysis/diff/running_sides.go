package diff

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// sides returns what Kong holds and what it would hold, with each plugin's config in one form.
func (t *takeover) sides(result *translator.Result) (before, after side) {
	old, now := t.running.KongState, *result.State
	now.Plugins = slices.Concat(now.Plugins, result.Withheld)
	// A consumer is the same on both sides if its name is, whatever its tags say.
	namesakes := lo.KeyBy(now.Consumers, nameOf)
	for _, consumer := range old.Consumers {
		consumer.Source = cmp.Or(namesakes[nameOf(consumer)], consumer).Source
	}
	t.addKept(&now)
	if route, found := lo.Find(now.Routes, func(route *kongstate.Route) bool { return route.RefusesTLS && route.Guard != "" }); found {
		t.tlsGuard = route.Guard
	}
	index := func(state *kongstate.KongState, references []*kongstate.Reference) side {
		state.Plugins = t.inOneForm(state.Plugins, result.Plugins)
		return newSide(effect.Of(&translator.Result{TargetResult: &translator.TargetResult{State: state}, References: references}).Gateway(store.Ref{}), t.flavor)
	}
	return index(&old, nil), index(&now, result.References)
}

func nameOf(consumer *kongstate.Consumer) string {
	if consumer.Username == nil {
		return "custom_id " + lo.FromPtr(consumer.CustomID)
	}
	return "username " + *consumer.Username
}

// addKept adds the entities of a database that a push leaves alone.
func (t *takeover) addKept(now *kongstate.KongState) {
	old := t.running
	routes := keep(t, "route", &now.Routes, old.Routes, func(r *kongstate.Route) entity { return entity{*r.Name, r.Source, r.Tags} })
	services := keep(t, "service", &now.Services, old.Services, func(s *kongstate.Service) entity { return entity{*s.Name, s.Source, s.Tags} })
	consumers := keep(t, "consumer", &now.Consumers, old.Consumers, consumerEntity)
	keep(t, "TLS host", &now.SNIs, old.SNIs, sniEntity)
	keep(t, "vault", &now.Vaults, old.Vaults, vaultEntity)
	keep(t, "CA certificate", &now.CACertificates, old.CACertificates, caEntity)
	for _, instance := range old.Plugins {
		scope := kongstate.Scope{Route: routes[instance.Route], Service: services[instance.Service], Consumer: consumers[instance.Consumer], Group: instance.Group}
		// Kong deletes a plugin with what it is attached to.
		if old.Keeps(old.PluginTags[instance]) && effect.ScopeName(scope) == effect.ScopeName(instance.Scope) {
			now.Plugins = append(now.Plugins, &kongstate.Instance{Plugin: instance.Plugin, Scope: scope})
		}
	}
}

// keep adds the old entities that stay to the new ones. It returns what each old entity is afterwards.
func keep[T any](t *takeover, subject string, now *[]*T, old []*T, identify func(*T) entity) map[*T]*T {
	byName := lo.KeyBy(*now, func(item *T) string { return identify(item).name })
	successors := make(map[*T]*T, len(old))
	*now = slices.Clip(*now)
	for _, item := range old {
		switch successors[item] = byName[identify(item).name]; {
		case !t.running.Keeps(identify(item).tags):
		case successors[item] == nil:
			successors[item], *now = item, append(*now, item)
		default:
			source := identify(successors[item]).source
			t.add(Change{
				Kind: Unknown, Namespace: source.Namespace, Subject: subject, Objects: []store.Ref{source.Ref},
				Detail: "it cannot be written, because Kong has one of that name without the tag " + strings.Join(t.running.FilterTags, ", "),
			})
		}
	}
	return successors
}

// inOneForm copies instances, so that those which do the same have the same config. declared says which parts are secret.
func (t *takeover) inOneForm(instances []*kongstate.Instance, declared map[store.Ref]*kongstate.Plugin) (copies []*kongstate.Instance) {
	type key struct {
		source       *store.Entry
		name, config string
		protocols    string
		disabled     bool
	}
	done := map[key]*kongstate.Plugin{}
	for _, instance := range instances {
		p := instance.Plugin
		k := key{p.Source, p.Type, string(p.Config), strings.Join(p.Protocols, ","), p.Disabled}
		plain := lazy.Get(done, k, func() *kongstate.Plugin { return t.plainForm(*p, declared[p.Source.Ref]) })
		if quoted := encode(t.tlsGuard); t.tlsGuard != "" && isGenerated(instance) && bytes.Contains(p.Config, quoted[:len(quoted)-1]) {
			t.httpOnly[instance.Route] = true
		}
		if plain != nil {
			own := *instance
			own.Plugin, own.Confines, own.Displaced = plain, false, nil
			copies = append(copies, &own)
		}
	}
	return copies
}

// plainForm returns nil for a plugin that only helps to confine consumers or to refuse TLS. The acl and the answer speak for those.
func (t *takeover) plainForm(plugin kongstate.Plugin, declared *kongstate.Plugin) *kongstate.Plugin {
	var config map[string]any
	_ = json.Unmarshal(plugin.Config, &config, jsontext.AllowInvalidUTF8(true)) // It is an object, or nil.
	if declared != nil {
		if plugin.SecretPaths = declared.SecretPaths; declared.ConfigUnknown {
			config = without(config, declared.SecretPaths...)
		}
	}
	access, _ := config["access"].([]any)
	own := lo.Reject(access, func(lua any, _ int) bool {
		text, _ := lua.(string)
		return plugin.Type == kongstate.PreFunction && (strings.Contains(text, `{ "`+kongstate.OwnGroupPrefix) || text == t.tlsGuard)
	})
	if len(own) < len(access) {
		config["access"] = own
	}
	replace, _ := config["replace"].(map[string]any)
	if uri, _ := replace["uri"].(string); plugin.Type == "request-transformer" && isPlainTemplate(uri) {
		t.rewrites[&plugin] = uri
		delete(replace, "uri")
	}
	if config = t.running.PluginSchemas[plugin.Type].ConfigWithoutDefaults(config); len(config) == 0 && len(own) < len(access) {
		return nil
	}
	plugin.Config = encode(config)
	return &plugin
}

// without takes the values at JSON pointers out of a config.
func without(config map[string]any, pointers ...string) map[string]any {
	for _, pointer := range pointers {
		if pointer == "" {
			return nil
		}
		members, path := config, slices.Collect(jsontext.Pointer(pointer).Tokens())
		// A list is taken out whole.
		for ; len(path) > 1; path = path[1:] {
			inner, isObject := members[path[0]].(map[string]any)
			if !isObject {
				break
			}
			members = inner
		}
		delete(members, path[0])
	}
	return config
}

func encode[T any](value T) jsontext.Value {
	return lo.Must(json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)))
}
