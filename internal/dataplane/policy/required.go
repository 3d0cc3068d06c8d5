package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/pkg/findings"
)

// RequirePlugins blocks the routes that lack a plugin which the policy requires.
func RequirePlugins(in *stage.Input, routes []*kongstate.Route, instances []*kongstate.Instance) {
	if in.Settings.Policy == nil || len(in.Settings.Policy.Require) == 0 {
		return
	}
	running := runningPlugins{chain.NewIndex(slices.Clip(instances)), map[*kongstate.Plugin]pluginConfig{}}
	for _, route := range routes {
		// A route that is blocked already may lack the plugin for that reason only.
		isBlocked := route.Problem != nil || route.Backend != nil && route.Backend.Problem != nil
		if isBlocked || route.IsListenersCatchAll() || in.Trusted.Includes(route.Source.Namespace) {
			continue
		}
		for i, requirement := range in.Settings.Policy.Require {
			runs := func(pluginType string) bool {
				config, found := running.on(route, pluginType)
				return found && config.Anonymous == "" && !config.skipsPreflights
			}
			exempts := func(exemption settings.Exemption) bool { return running.isExempt(route, exemption) }
			if !slices.ContainsFunc(requirement.AnyOf, runs) && !slices.ContainsFunc(requirement.Except, exempts) {
				route.AddProblem(in.Report(route.Source, running.lacking(in, route, i)))
			}
		}
	}
}

func (r runningPlugins) lacking(in *stage.Input, route *kongstate.Route, index int) *findings.Finding {
	requirement, more := in.Settings.Policy.Require[index], ""
	if route.IsStream() {
		return findings.Errorf(findings.PluginRequired, "the cluster's policy requires plugin %s for every connection", strings.Join(requirement.AnyOf, " or ")).
			WithHint("most plugins do not run on streams; the cluster's owner can add {namespaces: [%s]}, which exempts its HTTP routes too, "+
				"to require[%d].except in ConfigMap %s",
				route.Source.Namespace, index, in.Options.Policy).At(route.Field)
	}
	if slices.ContainsFunc(requirement.AnyOf, kongspec.Authenticates) {
		more = ", with no anonymous consumer and no run_on_preflight: false"
	}
	if slices.ContainsFunc(requirement.Except, func(exemption settings.Exemption) bool { return exemption.Paths != nil }) {
		more += "; a route for an exempt path must match nothing else, and must not strip or rewrite it"
	}
	// One route can have several paths, of which the first may be exempt.
	path := lo.FindOrElse(route.PathMatches(), lo.FirstOrEmpty(route.PathMatches()), func(path kongstate.PathMatch) bool {
		return !slices.ContainsFunc(requirement.Except, func(exemption settings.Exemption) bool { return isAmong(path, exemption.Paths) })
	})
	form := lo.FirstOrEmpty(path.Forms)
	if form.Whole {
		form.Text = form.Start
	}
	finding := findings.Errorf(findings.PluginRequired, "the cluster's policy requires plugin %s for requests to %s%s",
		strings.Join(requirement.AnyOf, " or "), form.Text, more).At(cmp.Or(path.Field, route.Field))
	for i, exemption := range requirement.Except {
		if obstacles := r.obstacles(route, path, exemption); obstacles != "" {
			return finding.WithHint("require[%d].except[%d] in ConfigMap %s has this path, but does not apply: %s", index, i, in.Options.Policy, obstacles)
		}
	}
	return finding.
		WithHint("name such a plugin on the route or its Service; or the cluster's owner can add to require[%d].except in ConfigMap %s", index, in.Options.Policy)
}

// obstacles says what keeps an exemption that is meant for a path from applying, or "" if it is not meant for it.
func (r runningPlugins) obstacles(route *kongstate.Route, path kongstate.PathMatch, exemption settings.Exemption) string {
	startsExempt := slices.ContainsFunc(path.Forms, func(form kongstate.PathForm) bool {
		return isAmong(kongstate.PathMatch{Forms: []kongstate.PathForm{kongstate.ExactForm(form.Start)}}, exemption.Paths)
	})
	if !startsExempt || !r.isExempt(route, settings.Exemption{Namespaces: exemption.Namespaces, Hosts: exemption.Hosts}) {
		return ""
	}
	wider := lo.Ternary(isAmong(path, exemption.Paths), "", "the route matches longer paths too, so make its path type Exact")
	return strings.Join(lo.Compact([]string{wider, r.pathChange(route)}), "; ")
}

// pluginConfig is the part of a config that the policy looks at.
type pluginConfig struct {
	Anonymous string `json:"anonymous"`
	Replace   struct {
		URI string `json:"uri"`
	} `json:"replace"`
	// skipsPreflights lets every OPTIONS request through, which a transformer can turn into any other.
	skipsPreflights bool
}

type runningPlugins struct {
	index   *chain.Index
	configs map[*kongstate.Plugin]pluginConfig
}

// on returns the config of the plugin of a type that runs for all of a route's callers.
func (r runningPlugins) on(route *kongstate.Route, pluginType string) (config pluginConfig, found bool) {
	instance := r.index.OnRoute(pluginType, route)
	// Confinement comes and goes with other namespaces' credentials.
	if instance == nil || instance.Confines && instance.CopyOf == nil {
		return config, false
	}
	return lazy.Get(r.configs, instance.Plugin, func() (config pluginConfig) {
		_ = json.Unmarshal(instance.Plugin.Config, &config) // Kong refuses these settings in any other shape.
		config.skipsPreflights = instance.Plugin.SkipsPreflights()
		return config
	}), true
}

func (r runningPlugins) isExempt(route *kongstate.Route, exemption settings.Exemption) bool {
	return (exemption.Namespaces == nil || slices.Contains(exemption.Namespaces, route.Source.Namespace)) &&
		(exemption.Hosts == nil || hasOnlyHosts(route, exemption.Hosts)) &&
		(exemption.Paths == nil || hasOnlyPaths(route, exemption.Paths) && r.pathChange(route) == "")
}

func hasOnlyHosts(route *kongstate.Route, patterns []string) bool {
	return lo.EveryBy(kongstate.OrAnything(*route.HostsOrSNIs()), func(host *string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return kongspec.Covers(pattern, kongspec.BareHost(*host)) })
	})
}

func hasOnlyPaths(route *kongstate.Route, patterns []string) bool {
	return !route.IsStream() && lo.EveryBy(route.PathMatches(), func(path kongstate.PathMatch) bool { return isAmong(path, patterns) })
}

// isAmong reports whether the patterns cover every request path that a path matches.
func isAmong(path kongstate.PathMatch, patterns []string) bool {
	return lo.EveryBy(path.Forms, func(form kongstate.PathForm) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			if folder, isFolder := strings.CutSuffix(pattern, "/*"); isFolder {
				return strings.HasPrefix(form.Start, folder+"/") || form.Whole && form.Start == folder
			}
			return form.Whole && form.Start == pattern
		})
	})
}

// pathChange says why the backend is not asked for the path that was matched, or "" if it is. With a
// change, an exempt path could lead to any other.
func (r runningPlugins) pathChange(route *kongstate.Route) string {
	if route.Backend == nil {
		return ""
	}
	rewrites := slices.ContainsFunc([]string{"request-transformer", "request-transformer-advanced"}, func(pluginType string) bool {
		config, _ := r.on(route, pluginType)
		return config.Replace.URI != ""
	})
	switch {
	case route.StripPath == nil || *route.StripPath:
		return "the route strips its path (konghq.com/strip-path, or strip_path)"
	case route.Backend.Path != nil && *route.Backend.Path != "/":
		return "its Service puts a path in front (konghq.com/path)"
	case rewrites || r.index.OnRoute("route-transformer-advanced", route) != nil:
		return "a rewrite or a transformer plugin changes its path"
	}
	return ""
}
