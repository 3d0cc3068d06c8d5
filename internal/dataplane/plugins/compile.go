// Package plugins turns plugin objects, and the references to them, into instances. Compile reads the
// objects, Resolve checks each reference and its grant, and Instantiate combines what is permitted.
package plugins

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/policy"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	apisv1 "github.com/kongrant/kongrant/pkg/apis/configuration/v1"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Catalog holds the KongPlugins, and the KongClusterPlugins of our class. All targets share it.
type Catalog struct {
	in      *stage.Input
	plugins map[*store.Entry]*kongstate.Plugin
	// byName holds some KongPlugins of each name. It is built for the first hint that needs it.
	byName map[string][]*kongstate.Plugin
	// globalTokens is a plugin, of the cluster or a trusted namespace, that takes oauth2 tokens for any service.
	globalTokens *kongstate.Plugin
}

// Prepare derives ahead what Compile would from a plugin object.
func Prepare(object *store.Entry) { store.Derive(object, readPlugin) }

// Compile completes each plugin from its Secrets, and checks it against the target.
func Compile(in *stage.Input) *Catalog {
	c := &Catalog{in: in, plugins: map[*store.Entry]*kongstate.Plugin{}}
	for object := range store.KongClusterPlugins.All(c.in.Snapshot) {
		if c.in.Owns(object.Entry) {
			c.compilePlugin(object.Entry)
			if annotations.IsGlobal(object.Annotations()) && !annotations.IsGlobal(object.Value.Labels) {
				c.in.Report(object.Entry, findings.Warningf(findings.UnsupportedAnnotation,
					"annotation global has no effect: it must be a label").At("metadata.annotations[global]"))
			}
		}
	}
	// What the others may have depends on the trusted ones.
	for _, trusted := range []bool{true, false} {
		for object := range store.KongPlugins.All(c.in.Snapshot) {
			if in.Trusted.Includes(object.Namespace) == trusted {
				c.plugin(object.Entry)
			}
		}
	}
	return c
}

// plugin returns what an object has become, or nil. A KongPlugin that the snapshot does not list is compiled when it is first named.
func (c *Catalog) plugin(object *store.Entry) *kongstate.Plugin {
	if c.plugins[object] == nil && object != nil && object.Type == store.KongPlugins.Kind {
		c.compilePlugin(object)
		if annotations.IsGlobal(object.Object.GetLabels()) {
			c.in.Report(object, findings.Warningf(findings.UnsupportedAnnotation,
				"label global has no effect on a KongPlugin").At("metadata.labels[global]").WithHint("only a KongClusterPlugin can be global"))
		}
	}
	return c.plugins[object]
}

// Globals returns the global plugins that can run, in no order.
func (c *Catalog) Globals() []*kongstate.Plugin {
	return lo.Filter(lo.Values(c.plugins), func(plugin *kongstate.Plugin, _ int) bool {
		return plugin.Problem == nil && plugin.Source.Namespace == "" && annotations.IsGlobal(plugin.Source.Object.GetLabels())
	})
}

func (c *Catalog) compilePlugin(object *store.Entry) {
	spec := store.Derive(object, readPlugin)
	plugin := new(spec.Plugin)
	c.in.ReportAll(object, spec.warnings)
	if plugin.Problem = c.in.Validate(object); plugin.Problem == nil {
		plugin.Problem = c.in.Report(object, cmp.Or(spec.Problem, c.checkSupport(plugin), c.readSecrets(plugin, spec)))
	}
	if schema := c.in.Options.Schemas[plugin.Type]; plugin.Problem == nil && schema != nil {
		plugin.Problem = c.in.ReportAll(object, ConfigFaults(plugin, schema))
	}
	if plugin.Problem == nil {
		plugin.Problem = c.in.Report(object, c.checkPermitted(plugin))
	}
	if accepted := c.in.Options.Accepted.Plugins[object.Ref]; plugin.Problem != nil && accepted != nil && sameObject(accepted.Source, object) {
		// One typo in a shared plugin must not take its users down. But what is no longer allowed does not stay.
		last := new(*accepted)
		last.Source, last.Combine, last.Outdated = object, cmp.Or(spec.Combine, accepted.Combine), true
		last.Enforced = spec.Enforced
		if c.checkPermitted(last) == nil {
			plugin = last
			c.in.Report(object, findings.Warningf(findings.LastAcceptedVersion, "this version cannot be used, so Kong keeps running the last one that it accepted"))
		}
	}
	if plugin.Problem == nil && untrusted.HasGlobalTokens(plugin) && (c.globalTokens == nil || store.CompareAge(object, c.globalTokens.Source) < 0) {
		c.globalTokens = plugin
	}
	c.plugins[object] = plugin
}

// checkPermitted finds what the cluster's owner does not allow the plugin's namespace.
func (c *Catalog) checkPermitted(plugin *kongstate.Plugin) *findings.Finding {
	if refusal := policy.CheckPluginType(c.in, plugin.Source.Namespace, plugin.Type); refusal != nil {
		return refusal.At("plugin")
	}
	return cmp.Or(untrusted.CheckPlugin(c.in, plugin), untrusted.CheckTokens(c.in, plugin, c.globalTokens))
}

// sameObject tells an edit from a deletion followed by a new object of the same name.
func sameObject(a, b *store.Entry) bool { return a.Object.GetUID() == b.Object.GetUID() }

// pluginSpec is what a plugin object says by itself, before its Secrets are read.
type pluginSpec struct {
	kongstate.Plugin
	configFrom *apisv1.NamespacedSecretKey
	patches    []apisv1.NamespacedConfigPatch
	warnings   []*findings.Finding
}

func readPlugin(object *store.Entry) pluginSpec {
	fields := asClusterPlugin(object)
	spec := pluginSpec{
		Plugin: kongstate.Plugin{
			Source: object, Type: fields.PluginName, Disabled: fields.Disabled, InstanceName: fields.InstanceName, Ordering: fields.Ordering,
			Protocols: lo.Uniq(fields.Protocols),
		},
		patches: fields.ConfigPatches,
	}
	if fields.ConfigFrom != nil {
		spec.configFrom = &fields.ConfigFrom.SecretValue
	}
	for field, value := range map[string]string{"consumerRef": fields.ConsumerRef, "run_on": fields.RunOn} {
		if value != "" {
			spec.warnings = append(spec.warnings, findings.Warningf(findings.UnsupportedValue, "field %s has no effect on Kong 3", field).At(field))
		}
	}
	combine, badCombine := annotations.Combine(object.Annotations())
	if badCombine == nil {
		spec.Combine = combine
	}
	var badEnforce *findings.Finding
	if object.Type == store.KongClusterPlugins.Kind {
		spec.Enforced, badEnforce = annotations.Enforced(object.Annotations())
	}
	if spec.Enforced && !annotations.IsGlobal(object.Object.GetLabels()) {
		spec.Enforced = false
		spec.warnings = append(spec.warnings, findings.Warningf(findings.UnsupportedAnnotation,
			`only a plugin with the label global: "true" can be enforced`).At(annotations.EnforceField))
	}
	var isObject bool
	spec.Config, isObject = canonicalConfig(fields.Config.Raw)
	spec.Problem = cmp.Or(spec.check(isObject), badCombine, badEnforce)
	return spec
}

func (s *pluginSpec) check(configIsObject bool) *findings.Finding {
	switch {
	case !annotations.IsPluginType(s.Type):
		return invalidPlugin("plugin", "field plugin must name a type of plugin, and is %q", s.Type)
	case !configIsObject:
		return invalidPlugin("config", "config must be a map")
	case s.configFrom != nil && (s.Config != nil || len(s.patches) > 0):
		return invalidPlugin("configFrom", "configFrom cannot be used together with config or configPatches")
	case s.InstanceName != "" && !kongspec.IsName(s.InstanceName):
		return invalidPlugin("instance_name", "instance_name %q may hold only letters, digits and . - _ ~", s.InstanceName)
	}
	return nil
}

// checkSupport finds what the target gateway would refuse in a plugin, whatever it is attached to.
func (c *Catalog) checkSupport(plugin *kongstate.Plugin) *findings.Finding {
	traits, available := c.in.Options.Target.Plugin(plugin.Type)
	enterprise := c.in.Options.Target.Edition == kongspec.Enterprise
	if !available {
		return invalidPlugin("plugin", "the gateway has no plugin %q", plugin.Type)
	}
	if plugin.Ordering != nil && !enterprise {
		return findings.Errorf(findings.EnterpriseOnly, "ordering needs Kong Enterprise").At("ordering")
	}
	for _, protocol := range plugin.Protocols {
		allowed := slices.Contains(kongspec.HTTPProtocols, protocol) || !traits.HTTPOnly && slices.Contains(kongspec.StreamProtocols, protocol)
		if !allowed && !(enterprise && kongspec.IsWebSocket(protocol)) { //nolint:staticcheck // Reads better than De Morgan's form.
			return invalidPlugin("protocols", "plugin %s cannot run on protocol %q", plugin.Type, protocol)
		}
	}
	return nil
}

func invalidPlugin(field, format string, args ...any) *findings.Finding {
	return findings.Errorf(findings.InvalidPlugin, format, args...).At(field)
}

// asClusterPlugin gives both kinds one shape. A KongPlugin's Secrets are in its own namespace.
func asClusterPlugin(object *store.Entry) *apisv1.KongClusterPlugin {
	if object.Type == store.KongClusterPlugins.Kind {
		return store.KongClusterPlugins.Item(object).Value
	}
	p := store.KongPlugins.Item(object).Value
	beside := func(source apisv1.ConfigSource) apisv1.NamespacedConfigSource {
		return apisv1.NamespacedConfigSource{SecretValue: apisv1.NamespacedSecretKey{
			Namespace: object.Namespace, Secret: source.SecretValue.Secret, Key: source.SecretValue.Key,
		}}
	}
	fields := &apisv1.KongClusterPlugin{
		PluginName: p.PluginName, Config: p.Config, Disabled: p.Disabled, Protocols: p.Protocols, Ordering: p.Ordering,
		InstanceName: p.InstanceName, ConsumerRef: p.ConsumerRef, RunOn: p.RunOn,
	}
	if p.ConfigFrom != nil {
		fields.ConfigFrom = new(beside(*p.ConfigFrom))
	}
	for _, patch := range p.ConfigPatches {
		fields.ConfigPatches = append(fields.ConfigPatches, apisv1.NamespacedConfigPatch{Path: patch.Path, ValueFrom: beside(patch.ValueFrom)})
	}
	return fields
}
