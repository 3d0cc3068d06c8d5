package claims

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/dataplane/untrusted"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong sends a service's requests to the upstream that is named like its host, if there is one, and
// else to DNS. So a chosen host could reach another namespace's upstream, and a chosen upstream name
// could capture another namespace's service.

const hostField = "spec.host"

// hostClaim is an upstream's claim to a name, or that of a service which expects DNS to answer.
type hostClaim struct {
	host     string
	owner    *store.Entry
	service  *kongstate.Service
	upstream *kongstate.DeclaredUpstream
}

// choosesHost reports whether a service's host is its owner's choice, and so may name an upstream.
func choosesHost(service *kongstate.Service) bool {
	return service.Source.Type == store.KongServices.Kind
}

// settleUpstreams returns the declared upstreams that are in effect.
func settleUpstreams(in *stage.Input, services []*kongstate.Service, declared []*kongstate.DeclaredUpstream) (settled []*kongstate.Upstream) {
	if len(declared) == 0 && !slices.ContainsFunc(services, choosesHost) {
		return nil
	}
	generated := map[string]*kongstate.Service{}
	for _, service := range services {
		if service.Upstream != nil {
			generated[strings.ToLower(*service.Upstream.Name)] = service
		}
	}
	upstreams := settleUpstreamNames(in, generated, declared)
	claims := lo.Map(upstreams, func(u *kongstate.DeclaredUpstream, _ int) hostClaim { return hostClaim{*u.Name, u.Source, nil, u} })
	users, hostClaims := connectServices(in, services, generated, declared, upstreams)
	claims = append(claims, hostClaims...)
	Settle(in, kongstate.ServiceHost, claims, func(c hostClaim) (string, *store.Entry) { return c.host, c.owner }, func(loser, winner hostClaim) {
		if loser.upstream != nil {
			moveAside(in, loser.upstream, users[loser.upstream], winner.owner)
		} else if winner.upstream != nil {
			reach(in, loser.service, store.KongUpstreams, winner.owner)
		}
	})
	for _, claim := range hostClaims {
		if claim.service.Problem != nil {
			continue
		}
		if problem := untrusted.CheckBackend(in, claim.owner, claim.host, hostField); problem != nil {
			claim.service.AddProblem(problem)
			claim.service.Host = new("blocked.invalid")
		}
	}
	for _, upstream := range upstreams {
		settled = append(settled, &upstream.Upstream)
	}
	return settled
}

// settleUpstreamNames returns the upstreams that are in effect. Those made for Services always are.
func settleUpstreamNames(in *stage.Input, generated map[string]*kongstate.Service, declared []*kongstate.DeclaredUpstream) []*kongstate.DeclaredUpstream {
	lose := func(loser *kongstate.DeclaredUpstream, winner *store.Entry) {
		loser.Problem = in.Report(loser.Source, NameTaken(kongstate.UpstreamName, *loser.Name, winner).At("spec.name"))
	}
	usable := lo.Filter(declared, func(u *kongstate.DeclaredUpstream, _ int) bool {
		if holder := generated[*u.Name]; holder != nil {
			lose(u, holder.Source)
		}
		return u.Problem == nil
	})
	return Settle(in, kongstate.UpstreamName, usable, func(u *kongstate.DeclaredUpstream) (string, *store.Entry) { return *u.Name, u.Source },
		func(loser, winner *kongstate.DeclaredUpstream) { lose(loser, winner.Source) })
}

// connectServices returns the services that have a declared upstream for their host, and the claims of
// those that expect DNS to answer.
func connectServices(in *stage.Input, services []*kongstate.Service, generated map[string]*kongstate.Service, declared, upstreams []*kongstate.DeclaredUpstream,
) (users map[*kongstate.DeclaredUpstream][]*kongstate.Service, claims []hostClaim) {
	users = map[*kongstate.DeclaredUpstream][]*kongstate.Service{}
	byName := lo.KeyBy(upstreams, func(u *kongstate.DeclaredUpstream) string { return *u.Name })
	byOwner := lo.KeyBy(declared, func(u *kongstate.DeclaredUpstream) [2]string { return [2]string{u.Source.Namespace, *u.Name} })
	for _, service := range services {
		if !choosesHost(service) {
			continue
		}
		host, namespace := *service.Host, service.Source.Namespace
		switch upstream, own := byName[host], byOwner[[2]string{namespace, host}]; {
		case service.Problem != nil:
		case own != nil && (upstream == nil || upstream.Source.Namespace != namespace):
			service.AddProblem(in.Report(service.Source, findings.Errorf(findings.BackendNotFound, "%s is not in effect", own.Source.Ref).At(hostField)))
		case generated[host] != nil:
			for _, backend := range generated[host].Backends {
				reach(in, service, store.Services, backend)
			}
		case upstream != nil && mayReach(in, service, upstream.Source):
			reach(in, service, store.KongUpstreams, upstream.Source)
			users[upstream] = append(users[upstream], service)
		default:
			claims = append(claims, hostClaim{host, service.Source, service, nil})
		}
	}
	return users, claims
}

func linkTo(service *kongstate.Service, target *store.Entry) store.Link {
	return store.Link{From: service.Source, Namespace: target.Namespace, Name: target.Name}
}

func mayReach(in *stage.Input, service *kongstate.Service, upstream *store.Entry) bool {
	_, access := store.KongUpstreams.Follow(in.Snapshot, linkTo(service, upstream))
	return !access.Denied
}

// reach records that a service's host leads to an object, and breaks the service if that is denied.
func reach[T store.Object](in *stage.Input, service *kongstate.Service, kind store.Typed[T], target *store.Entry) {
	if target.Namespace == service.Source.Namespace {
		return
	}
	_, access := kind.Follow(in.Snapshot, linkTo(service, target))
	row := &kongstate.Reference{From: service.Source, To: access.To, Field: hostField, Grant: access.Grant}
	if access.Denied {
		// Unlike other referrers, the service does not name the object, so neither may the message.
		denial := in.Denial(access.Reference).At(hostField)
		denial.Message = "host " + *service.Host + " is an upstream of another namespace, and no grant there lets this service use it"
		denial.Related = findings.Refs{}
		row.Problem = in.Report(service.Source, denial)
		service.AddProblem(row.Problem)
	}
	in.References = append(in.References, row)
}

// moveAside renames an upstream whose name another namespace already uses as a host, so that both
// keep their traffic. Kong shows an upstream's name to no backend.
func moveAside(in *stage.Input, upstream *kongstate.DeclaredUpstream, users []*kongstate.Service, holder *store.Entry) {
	name := *upstream.Name + kongstate.MovedSuffix
	in.Report(upstream.Source, findings.Warningf(findings.Conflict, "another namespace already uses %s as a host, so in Kong this upstream is named %s",
		*upstream.Name, name).At("spec.name").WithHint("%s has that host; a grant would send its requests here", holder.Ref))
	upstream.Name = &name
	for _, service := range users {
		service.Host = &name
	}
}
