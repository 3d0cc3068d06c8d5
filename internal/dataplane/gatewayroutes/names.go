package gatewayroutes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// Services and routes have the names, and so the ids, that Kong Ingress Controller gives them. If it takes over
// again it finds their plugins in place, whereas Kong would serve a new route before it had loaded any.

// hostGroup holds the hosts that share a Kong route: those that rank the same, or on the expressions router just one.
type hostGroup struct {
	names   []*string
	rank    int
	schemes kongstate.Schemes
	port    int
	// label is what the names of the group's routes say of it, and part counts the earlier groups with that label.
	label string
	part  int
}

// groupsOf uses the plan's own names if it can, for they stay the same from one translation to the next.
func (p *routePlan) groupsOf(hosts []gatewayapi.Host, flavor kongspec.RouterFlavor) []hostGroup {
	unchanged := func(host gatewayapi.Host, name string) bool {
		return host.Name == name && host.Schemes == hosts[0].Schemes && host.Port == hosts[0].Port
	}
	if len(hosts) == 0 || !slices.EqualFunc(hosts, p.hostnames, unchanged) {
		return groupHosts(hosts, flavor)
	}
	return lo.Map(p.hosts, func(group hostGroup, _ int) hostGroup {
		group.names, group.schemes, group.port = slices.Clip(group.names), hosts[0].Schemes, hosts[0].Port
		return group
	})
}

func groupHosts(hosts []gatewayapi.Host, flavor kongspec.RouterFlavor) (groups []hostGroup) {
	byLabel := map[string][]int{}
	for i, host := range hosts {
		rank, label := kongspec.HostRank(host.Name), hostLabel(host.Name, len(hosts), flavor)
		at, found := lo.Find(byLabel[label], func(at int) bool {
			return groups[at].rank == rank && groups[at].schemes == host.Schemes && groups[at].port == host.Port
		})
		if !found {
			at, groups = len(groups), append(groups, hostGroup{rank: rank, schemes: host.Schemes, port: host.Port, label: label, part: len(byLabel[label])})
			byLabel[label] = append(byLabel[label], at)
		}
		if host.Name != "" {
			groups[at].names = append(groups[at].names, &hosts[i].Name)
		}
	}
	return groups
}

// maxSeparateHosts is how many hostnames a route may list. Aliases and listeners can give it thousands, which must not multiply its matches.
const maxSeparateHosts = 16

func hostLabel(host string, hosts int, flavor kongspec.RouterFlavor) string {
	if flavor != kongspec.Expressions {
		return ""
	}
	// An alias can have a port or a final dot, which the name of a service cannot hold.
	if label := strings.Replace(host, "*", "_", 1); hosts <= maxSeparateHosts && kongspec.IsHostname(label+".x") {
		return "." + label
	}
	return "._"
}

// entityName is the name of a service or route, such as httproute.shop.api.shop.test.0.1, and its id.
type entityName struct {
	name string
	// id is nil if Kong does not take the name.
	id *string
}

// serviceName and routeName take a host group's label, and the place of a rule or match, such as ".0.1".
func (p *routePlan) serviceName(label, place string) *entityName {
	service := kong.Service{Name: new(p.prefix + label + place)}
	if kongspec.IsName(*service.Name) && kongspec.IsHostname(*service.Name) {
		lo.Must0(service.FillID("")) // It fails only without a name.
	}
	return &entityName{*service.Name, service.ID}
}

func (p *routePlan) routeName(label, place string, part int) *entityName {
	route := kong.Route{Name: new(partName(p.prefix+label+place, part))}
	lo.Must0(route.FillID(""))
	return &entityName{*route.Name, route.ID}
}

// partName keeps the plain name for the first of the routes that one rule needs.
func partName(name string, part int) string {
	if part == 0 {
		return name
	}
	return name + "~h" + strconv.Itoa(part)
}
