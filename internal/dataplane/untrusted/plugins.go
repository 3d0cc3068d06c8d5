package untrusted

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// CheckPlugin returns why a plugin's namespace may not have it, with its finished config.
func CheckPlugin(in *stage.Input, plugin *kongstate.Plugin) *findings.Finding {
	author := plugin.Source
	if in.Trusted.Includes(author.Namespace) {
		return nil
	}
	field := "config"
	if slices.Contains(plugin.SecretPaths, "") {
		field = "configFrom"
	}
	reach := reachOf(plugin)
	if reach.Code != "" {
		refusal := needsTrust(author, reach.Code).At(field)
		return refusal.WithHint("%s, or offer the plugin as a KongClusterPlugin", refusal.Hint)
	}
	for _, address := range reach.Addresses {
		names := withAliases(in, author, address.Host)
		if slices.ContainsFunc(names, func(name string) bool { return isKongItself(in, name) }) {
			return needsTrust(author, "its setting "+address.Setting+" leads to Kong itself or to its machine").At(field)
		}
		// What answers a request from elsewhere makes that a backend. Only the last name can be another namespace's.
		if kongspec.MayAnswer(plugin.Type) {
			if refusal := checkUpstream(in, plugin, address.Setting, names[len(names)-1], field); refusal != nil {
				return refusal
			}
		}
	}
	if refusal := CheckVaults(in, author, reach.VaultReferences...); refusal != nil {
		return refusal.At(field)
	}
	return nil
}

// checkUpstream returns why a plugin may not send requests to a host, if that is another namespace's Service.
func checkUpstream(in *stage.Input, plugin *kongstate.Plugin, setting, host, field string) *findings.Finding {
	author := plugin.Source
	refusal := findings.Errorf(findings.RefNotPermitted, "its setting %s sends requests to another namespace's Service, past that Service's plugins", setting).
		At(field).WithHint("write it as NAME.NAMESPACE.svc, and have that namespace grant it to the KongPlugins of %s; or %s", author.Namespace, trustAdvice(author))
	service, isService := serviceNamed(in, host)
	if !isService || service.Namespace == author.Namespace {
		return lo.Ternary(isOthersAddress(in, author, host), refusal, nil)
	}
	_, access := store.Services.Follow(in.Snapshot, store.Link{From: author, Namespace: service.Namespace, Name: service.Name})
	row := &kongstate.Reference{From: author, To: access.To, Field: field, Grant: access.Grant, Problem: lo.Ternary(access.Denied, refusal, nil)}
	if plugin.SecretPaths == nil { // Else the name may be a secret.
		in.References = append(in.References, row)
	}
	return row.Problem
}

// knownReach spares a controller the reading of an unchanged config in every translation.
type knownReach struct {
	pluginType string
	config     jsontext.Value
	reach      kongspec.Reach
}

func reachOf(plugin *kongstate.Plugin) kongspec.Reach {
	last := *store.Derive(plugin.Source, func(*store.Entry) *atomic.Pointer[knownReach] { return new(atomic.Pointer[knownReach]) })
	known := last.Load()
	if known == nil || known.pluginType != plugin.Type || !bytes.Equal(known.config, plugin.Config) {
		known = &knownReach{plugin.Type, plugin.Config, kongspec.ReachOf(plugin.Type, plugin.Config)}
		last.Store(known)
	}
	return known.reach
}
