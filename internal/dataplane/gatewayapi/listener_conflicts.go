package gatewayapi

import (
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// socket is a port, and with a host what a listener takes of it.
type socket struct {
	port int32
	udp  bool
	host string
}

func (l *Listener) socket(host string) socket {
	return socket{l.spec.Port, l.spec.Protocol == gatewayv1.UDPProtocolType, host}
}

// takenSockets holds, of a Gateway's earlier listeners, one for each protocol of a port and one for each of its hosts.
type takenSockets struct{ byPort, byHost map[socket][]*Listener }

// refuseConflicts refuses each of an object's listeners that cannot be told from another. Within one
// object none may win. Between objects the earlier keeps its listener.
func (s *Set) refuseConflicts(g *gateway, listeners []*Listener) {
	if g.taken.byPort == nil {
		g.taken = takenSockets{map[socket][]*Listener{}, map[socket][]*Listener{}}
	}
	refuse := func(rivals func(*Listener) []*Listener) {
		for _, l := range listeners {
			for _, other := range rivals(l) {
				if l.refusal == nil && other != l && other.socket("") == l.socket("") {
					l.refusal = s.in.Report(l.owner, s.conflict(l, other))
				}
			}
		}
	}
	refuse(func(l *Listener) []*Listener {
		return slices.Concat(g.taken.byPort[l.socket("")], g.taken.byHost[l.socket(l.host)])
	})
	valid := lo.Filter(listeners, func(l *Listener, _ int) bool { return l.refusal == nil })
	refuse(func(*Listener) []*Listener { return valid })
	for _, l := range valid {
		if l.refusal == nil || l.owner == g.Entry {
			port := l.socket("")
			g.taken.byPort[port] = lo.UniqBy(append(g.taken.byPort[port], l), func(l *Listener) gatewayv1.ProtocolType { return l.spec.Protocol })
			g.taken.byHost[l.socket(l.host)] = []*Listener{l}
		}
	}
}

// conflict compares two listeners on one port.
func (s *Set) conflict(l, other *Listener) *findings.Finding {
	// Another object's names are not for this one's owner.
	name := lo.Ternary(other.owner == l.owner, "listener "+string(other.spec.Name), "an earlier listener of the Gateway")
	// Server names tell HTTPS from TLS, but only for something in front of Kong, which takes one or the other on a port.
	differ, byServerName := other.spec.Protocol != l.spec.Protocol, l.usesTLS() && other.usesTLS()
	switch {
	case differ && !byServerName:
		return l.problem(findings.ProtocolConflict, ".protocol", "%s has its port with another protocol", name)
	case differ && s.in.Options.OwnGateway:
		return l.problem(findings.ProtocolConflict, ".protocol",
			"%s has its port, and Kong cannot serve both HTTPS and TLS on one; use another port or another Gateway", name)
	case other.host == l.host:
		return l.problem(findings.HostnameConflict, "", "%s has the same port and hostname", name)
	}
	return nil
}

// relateHosts notes which listeners take hosts from which. A refused listener still keeps its hosts from the routes of a wider one.
func (s *Set) relateHosts(g *gateway) {
	byHost := lo.GroupBy(g.listeners, func(l *Listener) socket { return l.socket(l.host) })
	for _, narrow := range g.listeners {
		if !isHostname(narrow.host) {
			continue
		}
		for pattern := range kongspec.Covering(narrow.host) {
			for _, wide := range byHost[narrow.socket(pattern)] {
				if pattern == narrow.host {
					break
				}
				if wide.spec.Protocol == narrow.spec.Protocol && s.mayTakeHosts(narrow, wide) {
					wide.narrower = append(wide.narrower, narrow)
				}
				if wide.terminatesTLS() && narrow.terminatesTLS() && wide.accepted() && narrow.accepted() {
					wide.overlapsTLS, narrow.overlapsTLS = true, true
				}
			}
		}
	}
}
