package gatewayapi

import (
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// SeparateKinds refuses the newer of an HTTPRoute and a GRPCRoute that share a listener and a host, as Gateway API
// demands. It follows the last call of Attach. A shared Kong serves both, as under Kong Ingress Controller. So
// does any Kong for two namespaces, or one route with a wildcard could keep every other team's out.
func (s *Set) SeparateKinds() {
	isGRPC := func(a *Attachment) bool { return a.Route.Type == store.GRPCRoutes.Kind }
	if !s.in.Options.OwnGateway || !slices.ContainsFunc(s.attachments, isGRPC) {
		return
	}
	type place struct {
		listener  *Listener
		namespace string
		grpc      bool
	}
	taken := map[place]hostIndex{}
	for _, a := range slices.SortedFunc(slices.Values(s.attachments), func(x, y *Attachment) int { return store.CompareAge(x.Route, y.Route) }) {
		hostsOn := func(l *Listener) []string {
			return lo.FilterMap(a.Hosts, func(host Host, _ int) (string, bool) { return host.Name, l.scheme() != 0 && l.Serves(host.Name) })
		}
		shared, found := lo.Find(a.Listeners, func(l *Listener) bool {
			return slices.ContainsFunc(hostsOn(l), func(host string) bool { return taken[place{l, a.Route.Namespace, !isGRPC(a)}].overlapping(host) != nil })
		})
		for _, l := range a.Listeners {
			for _, host := range hostsOn(l) {
				if found {
					a.addLostHosts([]string{host}, l)
				} else {
					lazy.Get(taken, place{l, a.Route.Namespace, isGRPC(a)}, newHostIndex).add(host, l)
				}
			}
		}
		if found {
			a.Hosts, a.NotAccepted = nil, s.in.Report(a.Route, findings.Errorf(findings.HostnameConflict,
				"an older %s of this namespace has one of its hostnames on listener %s, so it is left out",
				lo.Ternary(isGRPC(a), "HTTPRoute", "GRPCRoute"), shared.spec.Name).
				At("spec.hostnames").WithHint("give gRPC and HTTP separate hostnames"))
		}
	}
}
