package plugins

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Usable returns each plugin that can run, whether or not anything uses it.
func (c *Catalog) Usable() map[store.Ref]*kongstate.Plugin {
	usable := make(map[store.Ref]*kongstate.Plugin, len(c.plugins))
	for object, plugin := range c.plugins {
		if plugin.Problem == nil {
			usable[object.Ref] = plugin
		}
	}
	return usable
}

// SeenByKong returns the versions that Kong will have seen once it accepts the state. Any other
// may be one that Kong refuses, and so is nothing to fall back on.
func (c *Catalog) SeenByKong(instances []*kongstate.Instance) map[store.Ref]*kongstate.Plugin {
	seen := map[store.Ref]*kongstate.Plugin{}
	inKong := map[*kongstate.Plugin]bool{}
	for _, instance := range instances {
		inKong[instance.Plugin] = true
		if instance.CopyOf != nil {
			inKong[instance.CopyOf.Plugin] = true
		}
	}
	for object, plugin := range c.plugins {
		// An accepted version outlasts a time without users, unless a valid edit has replaced it.
		accepted := c.in.Options.Accepted.Plugins[object.Ref]
		if inKong[plugin] || plugin.Problem == nil && accepted != nil && sameObject(accepted.Source, object) && sameSettings(accepted, plugin) {
			seen[object.Ref] = plugin
		}
	}
	return seen
}

func sameSettings(a, b *kongstate.Plugin) bool {
	return a.Type == b.Type && bytes.Equal(a.Config, b.Config) && a.Disabled == b.Disabled && a.InstanceName == b.InstanceName &&
		slices.Equal(a.Protocols, b.Protocols) && reflect.DeepEqual(a.Ordering, b.Ordering)
}

// Foreign returns the plugins that may be another controller's, and drops the findings about those that
// name another class and are not used. A KongPlugin needs no class, so only its use makes it ours.
func (c *Catalog) Foreign(used map[store.Ref]bool) map[*store.Entry]bool {
	foreign, passedOver := map[*store.Entry]bool{}, map[store.Ref]bool{}
	for object := range c.plugins {
		class := annotations.IngressClass(object.Annotations())
		otherClass := class != "" && class != c.in.Class.Name
		isUsed := used[object.Ref] || object.Type == store.KongClusterPlugins.Kind && annotations.IsGlobal(object.Object.GetLabels())
		if otherClass || !isUsed {
			foreign[object] = true
		}
		if otherClass && !isUsed {
			passedOver[object.Ref] = true
		}
	}
	c.in.Findings = slices.DeleteFunc(c.in.Findings, func(f findings.Finding) bool {
		return f.Kind == store.KongPlugins.Kind.Kind && passedOver[store.KongPlugins.Ref(f.Namespace, f.Name)]
	})
	return foreign
}
