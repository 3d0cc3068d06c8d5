package boundary

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	// unidentifiedGroup is for requests with no consumer. The acl plugin takes their groups from kong.ctx.shared.
	unidentifiedGroup = kongstate.OwnGroupPrefix + "unidentified"
	joinUnidentified  = `kong.ctx.shared.authenticated_groups = { "` + unidentifiedGroup + `" }`
	// emptyGroup has no members. Kong refuses an empty list.
	emptyGroup = kongstate.OwnGroupPrefix + "nobody"
)

var unidentifiedLua = map[unidentified]string{
	preflights:  `if kong.request.get_method() == "OPTIONS" then ` + joinUnidentified + ` end`,
	anyRequests: joinUnidentified,
}

type confiner struct {
	in *stage.Input
	*audiences
	everyone, withCredentials *population
	// members holds the members of each of the users' groups.
	members map[userGroup]*population
	groups  ownGroups
	configs map[configKey]jsontext.Value
}

// userGroup is a name in an acl's list, which with consumerGroups stands for the consumer group of that name too.
type userGroup struct {
	name           string
	consumerGroups bool
}

// confine gives an acl to the routes at which Kong would let in a consumer that is not admitted.
func confine(in *stage.Input, audiences *audiences, consumers []*kongstate.Consumer, authenticated []*authentication, instances []*kongstate.Instance,
) []*kongstate.Instance {
	if len(authenticated) == 0 || len(consumers) == 0 {
		return instances
	}
	c := &confiner{in, audiences, newPopulation(), newPopulation(), map[userGroup]*population{}, ownGroups{}, map[configKey]jsontext.Value{}}
	for _, consumer := range consumers {
		c.count(consumer)
	}
	added := make([]*kongstate.Instance, 0, len(authenticated))
	for _, auth := range authenticated {
		if allow := c.allowList(auth); allow != nil {
			added = append(added, c.instancesFor(auth, allow)...)
		}
	}
	c.groups.enrol(in, len(consumers))

	taken := make(map[slot]bool, len(added))
	for _, instance := range added {
		taken[slot{instance.Plugin.Type, instance.Scope}] = true
		if base := instance.CopyOf; base != nil && base.Scope == instance.Scope {
			instance.Name, instance.Displaced = base.Name, base.Displaced
		}
	}
	return append(keepIf(instances, func(i *kongstate.Instance) bool {
		// An instance that does not run, such as a disabled one, may have the slot too.
		return i.Plugin.Type != kongstate.ACL && i.Plugin.Type != kongstate.PreFunction || !taken[slot{i.Plugin.Type, i.Scope}]
	}), added...)
}

// slot is what Kong allows one instance for.
type slot struct {
	pluginType string
	kongstate.Scope
}

func (c *confiner) count(consumer *kongstate.Consumer) {
	c.everyone.add(consumer)
	if consumer.Credentials.CanAuthenticate() {
		c.withCredentials.add(consumer)
	}
	join := func(group userGroup) { lazy.Get(c.members, group, newPopulation).add(consumer) }
	for _, membership := range consumer.Credentials.ACLs {
		if join(userGroup{*membership.Group, false}); c.in.Options.Edition == kongspec.Enterprise {
			join(userGroup{*membership.Group, true})
		}
	}
	for _, group := range consumer.Groups {
		if !(kongstate.ACLLists{Allow: []string{*group.Name}}).Permits(consumer) {
			join(userGroup{*group.Name, true})
		}
	}
}

// operatorFor keeps apart the groups that derive from lists with and without consumer groups.
func operatorFor(operator string, lists kongstate.ACLLists) string {
	if lists.ConsumerGroups {
		return operator + "-with-groups"
	}
	return operator
}

// allowList returns the groups that the routes' acl must allow, or nil if the routes are right as they are.
func (c *confiner) allowList(auth *authentication) []string {
	var lists kongstate.ACLLists
	if auth.acl != nil {
		if lists = c.listsOf(auth.acl.Plugin); (len(lists.Allow) == 0) == (len(lists.Deny) == 0) {
			return nil // Kong refuses such an acl, and its routes are then blocked.
		}
	}
	if len(lists.Allow) > 0 {
		return c.narrowAllowList(auth, lists)
	}
	if len(auth.admission) == 0 {
		return nil
	}
	alternatives, anonymous := c.meeting(auth.admission), anonymousOf(auth.admission)
	callers := c.withCredentials
	if auth.byName {
		callers = c.everyone
	}
	if callers.isWithin(alternatives) && lo.EveryBy(anonymous, auth.admission.Admits) {
		return nil
	}
	user := auth.admission[0].Declarer
	var allow []string
	for _, audience := range alternatives {
		name := audience.Group
		if auth.acl != nil {
			// An acl has one list, so those whom it would deny are left out of the groups.
			name = derivedGroup(operatorFor("except", lists), audience.Group, derivedGroup("any", lists.Deny...))
		}
		allow = append(allow, c.groups.need(name, user, lists, func() [][]*kongstate.Consumer { return c.everyone.in(audience) }).name)
	}
	for _, consumer := range anonymous {
		if auth.admission.Admits(consumer) && (auth.acl == nil || lists.Permits(consumer)) {
			allow = append(allow, c.groupOfOne(consumer, user))
		}
	}
	return allow
}

// narrowAllowList replaces each of a user's groups that has a member who does not count, or is not admitted.
func (c *confiner) narrowAllowList(auth *authentication, lists kongstate.ACLLists) []string {
	alternatives, user := c.meeting(auth.admission), auth.admission[0].Declarer
	var allow []string
	for _, group := range lists.Allow {
		switch members := c.members[userGroup{group, lists.ConsumerGroups}]; {
		case strings.HasPrefix(group, kongstate.OwnGroupPrefix):
		case members.isWithin(alternatives):
			allow = append(allow, group)
		default:
			for _, audience := range alternatives {
				name := derivedGroup(operatorFor("all", lists), audience.Group, group)
				own := c.groups.need(name, user, kongstate.ACLLists{}, func() [][]*kongstate.Consumer { return members.in(audience) })
				if own.size > 0 {
					allow = append(allow, own.name)
				}
			}
		}
	}
	if slices.Equal(allow, lists.Allow) {
		return nil
	}
	for _, consumer := range anonymousOf(auth.admission) {
		if auth.admission.Admits(consumer) && lists.Permits(consumer) {
			allow = append(allow, c.groupOfOne(consumer, user))
		}
	}
	if allow == nil {
		return []string{emptyGroup}
	}
	return allow
}

func anonymousOf(admission kongstate.Admission) []*kongstate.Consumer {
	return lo.Uniq(lo.FlatMap(admission, func(r kongstate.Requirement, _ int) []*kongstate.Consumer { return r.Anonymous }))
}

func (c *confiner) groupOfOne(consumer *kongstate.Consumer, user *store.Entry) string {
	name := kongstate.OwnGroupPrefix + "consumer:" + consumer.Source.Namespace + "/" + consumer.Source.Name
	return c.groups.need(name, user, kongstate.ACLLists{}, func() [][]*kongstate.Consumer { return [][]*kongstate.Consumer{{consumer}} }).name
}

// instancesFor returns the acl with that list, and the pre-function that keeps it from refusing
// requests which need no consumer. A user's acl refused those already.
func (c *confiner) instancesFor(auth *authentication, allow []string) (instances []*kongstate.Instance) {
	route := auth.routes[0]
	if _, available := c.in.Options.Plugin(kongstate.ACL); !available {
		c.in.Report(route.Source, findings.Errorf(findings.NotConfined, "other namespaces' consumers pass its authentication, because Kong has no plugin acl").
			At(route.Field).WithHint("add acl to Kong's plugins"))
		return nil
	}
	if lua := unidentifiedLua[auth.unidentified]; lua != "" && auth.acl == nil {
		if _, available := c.in.Options.Plugin(kongstate.PreFunction); available {
			allow = append(allow, unidentifiedGroup)
			instances = append(instances, c.derive(auth, kongstate.PreFunction, auth.preFunction, []string{lua}))
		} else {
			c.in.Report(route.Source, findings.Errorf(findings.UnsupportedValue,
				"requests that need no consumer, such as CORS preflights, are refused, because Kong cannot run plugin pre-function").At(route.Field))
		}
	}
	return append(instances, c.derive(auth, kongstate.ACL, auth.acl, allow))
}

// configKey lets the many services of a namespace share one config.
type configKey struct {
	pluginType string
	base       *kongstate.Plugin
	list       string
}

// derive returns an instance that outranks or replaces base, which may be nil, on the routes. list is the
// groups that an acl allows, or the Lua that a pre-function runs besides.
func (c *confiner) derive(auth *authentication, pluginType string, base *kongstate.Instance, list []string) *kongstate.Instance {
	route, plugin := auth.routes[0], &kongstate.Plugin{Type: pluginType}
	instance := &kongstate.Instance{Plugin: plugin, Scope: kongstate.Scope{Route: route}, CopyOf: base, Confines: true}
	key := configKey{pluginType: pluginType, list: strings.Join(list, "\x00")}
	if base != nil {
		*plugin, key.base = *base.Plugin, base.Plugin
	}
	switch {
	case auth.ofService:
		instance.Scope = kongstate.Scope{Service: route.Backend}
	case base != nil && base.Route != nil:
		instance.Scope = base.Scope
	}
	// Its tags name the declarer: read back under the user's plugin, it would pass for that plugin's last good version.
	plugin.Source, plugin.Config = declarersOf(instance, route)[0], lazy.Get(c.configs, key, func() jsontext.Value { return withList(plugin, list) })
	if pluginType == kongstate.ACL && plugin.SecretPaths != nil {
		plugin.SecretPaths = []string{""} // The groups have moved.
	}
	return instance
}

func withList(plugin *kongstate.Plugin, list []string) jsontext.Value {
	config := map[string]jsontext.Value{}
	_ = json.Unmarshal(plugin.Config, &config) // It is an object, or nil.
	if plugin.Type == kongstate.PreFunction {
		var access []string
		_ = json.Unmarshal(config["access"], &access) // Kong refuses a config of another shape.
		config["access"] = lo.Must(json.Marshal(append(access, list...)))
	} else {
		if plugin.Config == nil {
			config["hide_groups_header"] = jsontext.Value("true")
		}
		delete(config, "deny")
		config["allow"] = lo.Must(json.Marshal(list))
	}
	return lo.Must(json.Marshal(config, json.Deterministic(true)))
}
