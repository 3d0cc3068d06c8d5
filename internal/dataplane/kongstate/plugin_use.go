package kongstate

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

func (b *Builder) usablePlugins() map[store.Ref]*Plugin {
	usable := make(map[store.Ref]*Plugin, len(b.plugins))
	for object, plugin := range b.plugins {
		if plugin.Problem == nil {
			usable[object.Ref] = plugin
		}
	}
	return usable
}

// rememberPlugins keeps the versions that Kong will have seen once it accepts the state. Any other
// may be one that Kong refuses, and so is nothing to fall back on.
func (b *Builder) rememberPlugins() {
	inKong := map[*Plugin]bool{}
	for _, instance := range b.state.Plugins {
		inKong[instance.Plugin] = true
	}
	for object, plugin := range b.plugins {
		// An accepted version outlasts a time without users, unless a valid edit has replaced it.
		accepted := b.Options.Accepted.Plugins[object.Ref]
		if inKong[plugin] || plugin.Problem == nil && accepted != nil && sameObject(accepted.Source, object) && sameSettings(accepted, plugin) {
			b.memory.Plugins[object.Ref] = plugin
		}
	}
}

func sameSettings(a, b *Plugin) bool {
	return a.Type == b.Type && bytes.Equal(a.Config, b.Config) && a.Disabled == b.Disabled && a.InstanceName == b.InstanceName &&
		slices.Equal(a.Protocols, b.Protocols) && reflect.DeepEqual(a.Ordering, b.Ordering)
}

// settleForeignPlugins returns Result.Foreign, and drops the findings about the plugins that name
// another class and are not used here. A KongPlugin needs no class, so only its use makes it ours.
func (b *Builder) settleForeignPlugins() map[*store.Entry]bool {
	foreign, passedOver := map[*store.Entry]bool{}, map[store.Ref]bool{}
	for object := range b.plugins {
		class := annotations.IngressClass(object.Annotations())
		otherClass := class != "" && class != b.Class.Name
		isUsed := b.usedPlugins[object.Ref] || object.Type == store.KongClusterPlugins.Kind && annotations.IsGlobal(object.Object.GetLabels())
		if otherClass || !isUsed {
			foreign[object] = true
		}
		if otherClass && !isUsed {
			passedOver[object.Ref] = true
		}
	}
	b.findings = slices.DeleteFunc(b.findings, func(f findings.Finding) bool {
		return f.Kind == store.KongPlugins.Kind.Kind && passedOver[store.KongPlugins.Ref(f.Namespace, f.Name)]
	})
	return foreign
}

// noteUse records that an entity of this gateway names a plugin, even an invalid one.
func (b *Builder) noteUse(rows ...*Reference) {
	for _, row := range rows {
		if !row.Denied() {
			b.usedPlugins[row.To] = true
		}
	}
}
