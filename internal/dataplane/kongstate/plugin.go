package kongstate

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/relations"
)

// The types of the plugins that answer for a blocked route.
const (
	Termination = "request-termination"
	PreFunction = "pre-function"
)

// Plugin is a plugin's settings, compiled once and shared by all its instances.
type Plugin struct {
	// Source is the KongPlugin or KongClusterPlugin, or the route object for a generated plugin.
	Source *store.Entry
	Type   string
	// Config is a JSON object with sorted keys, or nil.
	Config       jsontext.Value
	Disabled     bool
	Protocols    []string
	InstanceName string
	Ordering     *kong.PluginOrdering
	Combine      relations.Combine
	// Enforced says that no other plugin of its type may outrank it, if it is global.
	Enforced bool
	// SecretPaths holds a JSON pointer to each part of Config that came from a Secret. "" is all of it.
	SecretPaths []string
	// Secrets holds the Secrets that those parts came from.
	Secrets []*store.Entry
	// ConfigUnknown is set if Config lacks what is in a Secret that could not be read.
	ConfigUnknown bool

	// Problem is why the plugin cannot run.
	Problem *findings.Finding
	// Outdated marks the last accepted version of a plugin whose present one has a problem.
	Outdated bool
}

// Generated returns a plugin that carries out a setting of a route object. It has that object's
// tags, so that a rejection by Kong can be traced.
func Generated(source *store.Entry, pluginType string, config jsontext.Value) *Plugin {
	return &Plugin{Source: source, Type: pluginType, Config: config}
}

// IsGenerated reports whether the plugin comes from no KongPlugin or KongClusterPlugin.
func (p *Plugin) IsGenerated() bool { return !IsPlugin(p.Source.Ref) }

// RunsOn follows Kong, where protocols only choose between HTTP and streams.
func (p *Plugin) RunsOn(stream bool) bool {
	if len(p.Protocols) == 0 {
		return !stream || p.Type == "ip-restriction"
	}
	if stream {
		return lo.Some(p.Protocols, kongspec.StreamProtocols)
	}
	return lo.Some(p.Protocols, kongspec.HTTPProtocols)
}

// MayAnswer reports whether the plugin could answer an HTTP request in place of a backend.
func (p *Plugin) MayAnswer() bool {
	return !p.Disabled && p.RunsOn(false) && kongspec.MayAnswer(p.Type)
}

// SkipsPreflights reports whether an authentication plugin lets every OPTIONS request through.
func (p *Plugin) SkipsPreflights() bool {
	config := struct {
		Runs bool `json:"run_on_preflight"`
	}{true}
	return json.Unmarshal(p.Config, &config) == nil && !config.Runs
}

// Anonymous returns the id or username of the consumer that an authentication plugin gives to callers with no credential.
func (p *Plugin) Anonymous() string {
	var config struct {
		Anonymous string `json:"anonymous"`
	}
	_ = json.Unmarshal(p.Config, &config) // With no config, or one that Kong refuses, it stays empty.
	return config.Anonymous
}

// Termination returns the status of a request-termination, or 0 for another plugin. always says that it
// waits for no trigger, and echoes that it answers with the request, and so with any header that was added for the backend.
func (p *Plugin) Termination() (status int, always, echoes bool) {
	config := struct {
		Status  int    `json:"status_code"`
		Trigger string `json:"trigger"`
		Echo    bool   `json:"echo"`
	}{Status: 503}
	if p.Type != Termination || p.Config != nil && json.Unmarshal(p.Config, &config) != nil {
		return 0, false, false
	}
	return config.Status, config.Trigger == "", config.Echo
}

// TerminatesWithError reports whether the plugin is a request-termination that can only answer with an error.
func (p *Plugin) TerminatesWithError() bool {
	status, _, echoes := p.Termination()
	return status >= 400 && !echoes
}

// AlwaysRefuses reports whether the plugin is a request-termination that gives every request an error.
func (p *Plugin) AlwaysRefuses() bool {
	status, always, echoes := p.Termination()
	return status >= 400 && !echoes && always
}

// FunctionConfig is the config of a pre-function or post-function that runs Lua in the access phase.
func FunctionConfig(lua string) jsontext.Value { return Script{Lua: lua}.Config() }

// Config is the config of a pre-function or post-function that runs the script.
func (s Script) Config() jsontext.Value {
	return lo.Must(json.Marshal(struct {
		Access       []string `json:"access,omitempty"`
		HeaderFilter []string `json:"header_filter,omitempty"`
	}{lo.Compact([]string{s.Lua}), lo.Compact([]string{s.OnResponse})}))
}

// IsPlugin reports whether an object is a KongPlugin or a KongClusterPlugin.
func IsPlugin(object store.Ref) bool {
	return object.Kind == store.KongPlugins.Kind.Kind || object.Kind == store.KongClusterPlugins.Kind.Kind
}
