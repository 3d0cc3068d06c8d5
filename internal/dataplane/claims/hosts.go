package claims

import (
	"slices"
	"sync"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// Hosts knows which namespace holds each named host, where no ConfigMap gives hosts out. Wildcards hold nothing.
type Hosts struct {
	in *stage.Input
	// gateways returns the Gateways that a route is attached to, or a Gateway itself.
	gateways   func(*store.Entry) []store.Ref
	holders    map[string]kongstate.Holder
	holding    func() map[string][]*store.Entry
	consents   map[string]*consents
	grantsFrom func() map[grantee][]grantedTarget
	recorded   map[[2]store.Ref]bool
}

type hostUse struct {
	host   string
	object *store.Entry
}

// SettleHosts gives each host to its present holder's namespace, else to one that shares it now, else to the
// oldest object's. It returns nil if hosts have no holders, or a ConfigMap decides.
func SettleHosts(in *stage.Input, traffic kongstate.Traffic, gateways func(*store.Entry) []store.Ref) *Hosts {
	if in.Options.HostnameOwnership.Name != "" || in.Trusted.IsTotal() {
		return nil
	}
	uses := hostUses(in, traffic)
	holders := make(map[string]kongstate.Holder, len(uses))
	for i, use := range uses {
		if rival, taken := holders[use.host]; !taken || holdsBefore(in, use, uses[rival.Index]) {
			holders[use.host] = kongstate.Holder{Owner: &use.object.Ref, Index: i}
		}
	}
	in.Holders[kongstate.Hostname] = holders
	in.Holders[kongstate.HostnameUser] = map[string]kongstate.Holder{}
	return &Hosts{
		in: in, gateways: gateways, holders: holders, consents: map[string]*consents{}, recorded: map[[2]store.Ref]bool{},
		grantsFrom: sync.OnceValue(func() map[grantee][]grantedTarget { return indexGrants(in.Snapshot) }),
		holding: sync.OnceValue(func() map[string][]*store.Entry {
			objects := make(map[string][]*store.Entry, len(holders))
			for _, use := range uses {
				if use.object.Namespace == holders[use.host].Owner.Namespace {
					objects[use.host] = append(objects[use.host], use.object)
				}
			}
			return objects
		}),
	}
}

func hostUses(in *stage.Input, traffic kongstate.Traffic) []hostUse {
	uses := make([]hostUse, 0, len(traffic.Routes)+len(traffic.SNIs))
	add := func(host string, object *store.Entry, inEffect bool) {
		use := hostUse{kongspec.BareHost(host), object}
		// What is left out wins no host, but a mistake must not hand a namespace's host to another.
		if !kongspec.IsWide(use.host) && (inEffect || tenure(in, use) > 0) {
			uses = append(uses, use)
		}
	}
	for _, routes := range [][]*kongstate.Route{traffic.Routes, traffic.LeftOut} {
		for _, route := range routes {
			for _, host := range *route.HostsOrSNIs() {
				if !route.IsListenersCatchAll() {
					add(*host, route.Source, route.LeftOut == nil)
				}
			}
		}
	}
	for _, sni := range traffic.SNIs {
		add(sni.Name, sni.Source, true)
	}
	return uses
}

// tenure is 2 for the namespace that holds a host in Kong, 1 for one that is only known to have it there, and else 0.
func tenure(in *stage.Input, use hostUse) int {
	if holder, held := in.Options.Accepted.Holder(kongstate.Hostname, use.host); held && holder.Namespace == use.object.Namespace {
		return 2
	}
	if _, has := in.Options.Accepted.Holder(kongstate.HostnameUser, kongstate.HostIn(use.object.Namespace, use.host)); has {
		return 1
	}
	return 0
}

func holdsBefore(in *stage.Input, use, rival hostUse) bool {
	if use.object.Namespace != rival.object.Namespace {
		if own, theirs := tenure(in, use), tenure(in, rival); own != theirs {
			return own > theirs
		}
	}
	return store.CompareAge(use.object, rival.object) < 0
}

// Holding returns a function that gives, for each host, the objects of its holder's namespace that name it.
// That function is safe for concurrent use.
func (h *Hosts) Holding() func() map[string][]*store.Entry {
	if h == nil {
		return func() map[string][]*store.Entry { return nil }
	}
	return h.holding
}

// Limits reports whether there may be a host that does not admit an object.
func (h *Hosts) Limits(object *store.Entry) bool {
	return h != nil && !h.in.Trusted.Includes(object.Namespace)
}

// Check reports and returns why an object may not have a route or a certificate for a host.
func (h *Hosts) Check(object *store.Entry, host, field string) *findings.Finding {
	host = kongspec.BareHost(host)
	holder, held := h.holders[host]
	if !held || holder.Owner.Namespace == object.Namespace {
		return nil
	}
	if h.Admits(object, host) {
		h.in.Holders[kongstate.HostnameUser][kongstate.HostIn(object.Namespace, host)] = kongstate.Holder{Owner: &object.Ref}
		return nil
	}
	denial := h.in.Denial(grants.Reference{From: object.Ref, To: *holder.Owner})
	refusal := h.in.Report(object, findings.Errorf(findings.HostnameNotOwned, "another namespace holds hostname %s", host).
		SoLeftOut("; that namespace can share it with a grant, or the cluster's owner can give it out").
		At(field).WithHint("%s holds it; %s", *holder.Owner, denial.Hint))
	h.record(&kongstate.Reference{From: object, To: *holder.Owner, Field: field, Problem: refusal})
	return refusal
}

// Admits reports whether an object may take requests for a bare host: nobody else holds that, or there is consent.
func (h *Hosts) Admits(object *store.Entry, host string) bool {
	if !h.Limits(object) {
		return true
	}
	holder, held := h.holders[host]
	if !held || holder.Owner.Namespace == object.Namespace {
		return true
	}
	consents := lazy.Get(h.consents, host, func() *consents { return h.consentsOn(host) })
	if slices.ContainsFunc(h.gateways(object), func(gateway store.Ref) bool { return consents.gateways[gateway] }) {
		return true
	}
	for _, granted := range h.grantsFrom()[grantee{grants.From{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace}, holder.Owner.Namespace}] {
		if target := consents.targets[granted.To]; target != nil {
			h.record(&kongstate.Reference{From: object, To: target.Ref, Field: "spec", Grant: granted.grant})
			return true
		}
	}
	return false
}

func (h *Hosts) record(row *kongstate.Reference) {
	if pair := [2]store.Ref{row.From.Ref, row.To}; !h.recorded[pair] {
		h.recorded[pair] = true
		h.in.References = append(h.in.References, row)
	}
}

// consents is how the objects that hold a host can let others in.
type consents struct {
	gateways map[store.Ref]bool
	// targets holds the oldest of those objects that each entry of a grant would name.
	targets map[grants.To]*store.Entry
}

func (h *Hosts) consentsOn(host string) *consents {
	c := &consents{map[store.Ref]bool{}, map[grants.To]*store.Entry{}}
	for _, object := range h.holding()[host] {
		for _, gateway := range h.gateways(object) {
			c.gateways[gateway] = true
		}
		for _, name := range []string{object.Name, ""} {
			to := grants.To{Group: object.Group, Kind: object.Kind, Name: name}
			if c.targets[to] == nil || store.CompareAge(object, c.targets[to]) < 0 {
				c.targets[to] = object
			}
		}
	}
	return c
}

// grantee is a class of objects, with a namespace that grants them something.
type grantee struct {
	grants.From
	grantor string
}

type grantedTarget struct {
	grants.To
	grant *grants.Grant
}

// indexGrants lets a newcomer go through its few grants, instead of a holder's many objects.
func indexGrants(snapshot *store.Snapshot) map[grantee][]grantedTarget {
	index := map[grantee][]grantedTarget{}
	for _, grant := range snapshot.Grants() {
		for _, from := range grant.From {
			for _, to := range grant.To {
				key := grantee{from, grant.Namespace}
				index[key] = append(index[key], grantedTarget{to, grant.Grant})
			}
		}
	}
	return index
}
