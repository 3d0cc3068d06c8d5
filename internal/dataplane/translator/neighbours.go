package translator

import (
	"slices"
	"sync"

	"github.com/kongrant/kongrant/internal/dataplane/consumers"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/routing"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// Neighbours tells which objects of a translation bear on one object although it does not name
// them. With those, that object can be translated apart from the rest. It is safe for concurrent use.
type Neighbours struct {
	names   kongstate.Holders
	hosts   func() map[string][]*store.Entry
	matches routing.Holders
	users   func() map[store.Ref]*pluginUsers
}

// pluginUsers holds examples of the route objects that run a plugin for everyone, and of its callers.
type pluginUsers struct{ traffic, callers kongstate.NamespaceSample }

func newNeighbours(names kongstate.Holders, hosts func() map[string][]*store.Entry, matches routing.Holders, instances []*kongstate.Instance) *Neighbours {
	return &Neighbours{
		names: names, hosts: hosts, matches: matches,
		users: sync.OnceValue(func() map[store.Ref]*pluginUsers { return indexUsers(instances) }),
	}
}

// NameHolders returns who holds the names that an object holds in another translation. Credentials
// are left out, so that nobody can ask whether a key is in use.
func (n *Neighbours) NameHolders(object store.Ref, other *Neighbours) (holders []store.Ref) {
	for kind, names := range other.names {
		if consumers.IsCredentialType(kind) || kind == kongstate.Hostname || kind == kongstate.HostnameUser {
			continue
		}
		for name, claim := range names {
			if held, taken := n.names[kind][name]; taken && *claim.Owner == object {
				holders = append(holders, *held.Owner)
			}
		}
	}
	return holders
}

// RouteHolders returns who holds the matches and hosts that an object holds in another translation.
func (n *Neighbours) RouteHolders(object store.Ref, other *Neighbours) []store.Ref {
	holders := n.matches.RouteHolders(object, other.matches)
	for host, holding := range other.hosts() {
		if !slices.ContainsFunc(holding, func(entry *store.Entry) bool { return entry.Ref == object }) {
			continue
		}
		// Any of them may be the one that shares a Gateway with the object, or that a grant names.
		for _, entry := range n.hosts()[host] {
			if entry.Namespace != object.Namespace {
				holders = append(holders, entry.Ref)
			}
		}
	}
	return holders
}

// PluginUsers returns, from outside a namespace, one route object that runs the plugin for every
// request and one caller that has it. Either may be nil.
func (n *Neighbours) PluginUsers(plugin store.Ref, outside string) (traffic, caller *store.Entry) {
	if users := n.users()[plugin]; users != nil {
		return users.traffic.Outside(outside), users.callers.Outside(outside)
	}
	return nil, nil
}

func indexUsers(instances []*kongstate.Instance) map[store.Ref]*pluginUsers {
	index := map[store.Ref]*pluginUsers{}
	var plugin *kongstate.Plugin
	var users *pluginUsers
	for _, instance := range instances {
		if instance.Caller == nil && instance.Traffic == nil {
			continue
		}
		if instance.Plugin != plugin {
			plugin, users = instance.Plugin, lazy.New(index, instance.Plugin.Source.Ref)
		}
		switch {
		case instance.Caller != nil:
			users.callers.Add(instance.Caller.From)
		case instance.Route != nil:
			users.traffic.Add(instance.Route.Source)
		case instance.Service != nil && len(instance.Service.Routes) > 0:
			users.traffic.Add(instance.Service.Routes[0].Source)
		}
	}
	return index
}
