package untrusted

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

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
		// What answers a request from elsewhere makes that a backend.
		if kongspec.MayAnswer(plugin.Type) && slices.ContainsFunc(names, func(name string) bool { return isUngranted(in, author, name) }) {
			return findings.Errorf(findings.RefNotPermitted, "its setting %s sends requests to another namespace's Service, past that Service's plugins", address.Setting).
				At(field).WithHint("write it as NAME.NAMESPACE.svc, and have that namespace grant it to the KongPlugins of %s; or %s", author.Namespace, trustAdvice(author))
		}
	}
	if refusal := CheckVaults(in, author, reach.VaultReferences...); refusal != nil {
		return refusal.At(field)
	}
	return nil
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
