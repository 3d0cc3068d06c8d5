package boundary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong's plugins share one idea of who is calling, and any of them can set it. So a plugin can be
// got past without being replaced.

// isGuard reports whether a plugin's verdict depends on who is calling.
func isGuard(plugin *kongstate.Plugin) bool {
	return kongspec.Authenticates(plugin.Type) || plugin.Type == kongstate.ACL
}

// getsPast reports whether a plugin of another type could take a request past such a guard.
func (c authConfigs) getsPast(plugin, guard *kongstate.Plugin) bool {
	switch {
	case plugin.Ordering != nil:
		return true
	case plugin.Type == "request-transformer" || plugin.Type == "request-transformer-advanced":
		return c.of(guard).skipsPreflights && c.of(plugin).Method != "" || writesIdentity(plugin)
	case kongspec.AuthenticatesConsumers(plugin.Type) && plugin.Type != "oauth2":
		// An optional guard is skipped once there is a credential, and anonymous can name any consumer.
		return c.of(guard).Anonymous != "" || c.of(plugin).Anonymous != ""
	}
	// These take their author's word for who is calling: a secret, a provision_key or a server that it chose.
	return plugin.Type == "session" || kongspec.Authenticates(plugin.Type)
}

// identityHeader matches the headers in which Kong tells a backend who is calling.
var identityHeader = regexp.MustCompile(`(?i)^\s*x-(consumer|credential|anonymous|authenticated)-`)

// writesIdentity reports whether a transformer sets or removes one of those.
func writesIdentity(transformer *kongstate.Plugin) bool {
	type changes struct {
		Headers []string `json:"headers"`
	}
	var config struct {
		Add     changes `json:"add"`
		Append  changes `json:"append"`
		Remove  changes `json:"remove"`
		Rename  changes `json:"rename"`
		Replace changes `json:"replace"`
	}
	_ = json.Unmarshal(transformer.Config, &config) // Kong refuses a config of another shape.
	names := slices.Concat(config.Add.Headers, config.Append.Headers, config.Remove.Headers, config.Replace.Headers)
	for _, pair := range config.Rename.Headers {
		names = append(names, strings.Split(pair, ":")...)
	}
	return slices.ContainsFunc(names, identityHeader.MatchString)
}

// checkSession finds a route that could write a cookie which others' routes accept, for a consumer of theirs. An
// oauth2 plugin takes any public client on its author's word, and all sessions that set no secret share one.
func (a admitter) checkSession(running chain.Chain, route *kongstate.Route) *findings.Finding {
	oauth2, session := running.Of("oauth2"), running.Of("session")
	if oauth2 == nil || session == nil {
		return nil
	}
	author := homeOf(oauth2.Plugin)
	if author == "" || a.in.Trusted.Includes(author) || a.in.Trusted.Includes(route.Source.Namespace) ||
		homeOf(session.Plugin) == author && a.configs.of(session.Plugin).Secret != "" {
		return nil
	}
	return findings.Errorf(findings.NotTrusted, "it is blocked, because its oauth2 plugin could start sessions that other namespaces' routes accept").
		WithHint("use a session KongPlugin of namespace %s that sets a secret, or have the gateway's owner trust that namespace", author)
}

// checkAnonymous finds a plugin whose anonymous consumer is a stranger that took the name from the one that was
// meant. That one's plugins may be all that refuses callers without a credential.
func (a admitter) checkAnonymous(instances []*kongstate.Instance, route *kongstate.Route) *findings.Finding {
	for _, instance := range instances {
		isOwn := func(object *store.Entry) bool {
			return object.Namespace == homeOf(instance.Plugin) || a.in.Trusted.Includes(object.Namespace) || declaredIn(object.Namespace, instance, route)
		}
		if holder := a.anonymousOf(instance.Plugin); holder != nil && !isOwn(holder.Source) && slices.ContainsFunc(a.claimants()[*holder.ID], isOwn) {
			return findings.Errorf(findings.Conflict, "it is blocked, because another namespace has taken the name of the anonymous consumer of %s",
				instance.Plugin.Source.Ref).WithHint("%s has that name; choose another for the consumer and in the plugin's anonymous", holder.Source.Ref)
		}
	}
	return nil
}

// claimantsByID returns the KongConsumers that ask for each id, whether or not they got it.
func claimantsByID(in *stage.Input) map[string][]*store.Entry {
	claimants := map[string][]*store.Entry{}
	for object := range store.KongConsumers.All(in.Snapshot) {
		if handles := kongstate.ConsumerHandles(object.Entry); len(handles) > 0 && in.Manages(object.Entry, object.Value.Spec.ControlPlaneRef) {
			claimants[handles[0]] = append(claimants[handles[0]], object.Entry)
		}
	}
	return claimants
}
