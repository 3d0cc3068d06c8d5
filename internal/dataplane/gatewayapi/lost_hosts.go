package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// LostHosts is where a route should have been served.
type LostHosts struct {
	// Names has "" for all hosts. It is nil if nothing is known of them.
	Names   []string
	Schemes kongstate.Schemes
	// Port is that of the listener, or 0.
	Port int
}

// Unattached is the attachment of a route whose parents are unknown.
func Unattached(route *store.Entry, hostnames []string) *Attachment {
	a := &Attachment{Route: route}
	a.addLostHosts(hostnames, nil)
	return a
}

// addLostHosts notes that a listener, or with nil an unknown one, does not serve the route for its hostnames.
func (a *Attachment) addLostHosts(hostnames []string, l *Listener) {
	lost, within := LostHosts{Schemes: kongstate.AnyScheme}, ""
	if l != nil {
		lost.Schemes, lost.Port, within = cmp.Or(l.scheme(), lost.Schemes), l.Port(), l.host
	}
	if len(hostnames) == 0 {
		hostnames = []string{""}
	}
	for _, hostname := range hostnames {
		if name, meets := intersect(within, hostname); meets {
			hostname = name
		}
		switch {
		case hostname == "" && a.hostnamesMayBeUnreadable():
			lost.Names = nil
		case hostname == "" || isHostname(hostname):
			lost.Names = []string{hostname}
		default:
			lost.Names = annotations.MeantHosts(hostname)
		}
		a.Lost = append(a.Lost, lost)
	}
}

// dropServedFromLost takes out of Lost what another parent or listener serves.
func (a *Attachment) dropServedFromLost() {
	a.Lost = lo.FilterMap(a.Lost, func(lost LostHosts, _ int) (LostHosts, bool) {
		host, served := lo.Find(a.Hosts, func(host Host) bool {
			return len(lost.Names) == 1 && host.Name == lost.Names[0] && (host.Port == 0 || lost.Port == 0 || host.Port == lost.Port)
		})
		if !served {
			return lost, true
		}
		if host.Schemes == 0 {
			// A stream is served on its listeners' ports only.
			return lost, lost.Port != 0 && !slices.ContainsFunc(a.Listeners, func(l *Listener) bool { return l.Port() == lost.Port })
		}
		lost.Schemes &^= host.Schemes
		return lost, lost.Schemes != 0
	})
}

// hostnamesMayBeUnreadable reports whether the field that could not be read may be the route's hostnames.
func (a *Attachment) hostnamesMayBeUnreadable() bool {
	return a.Route.Defect != nil && !strings.HasPrefix(a.Route.Defect.Field, "spec.rules")
}
