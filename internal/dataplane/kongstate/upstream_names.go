package kongstate

import (
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Kong sends a service's requests to the upstream that is named like its host, if there is one, and
// else to DNS. So a chosen host could reach another namespace's upstream, and a chosen upstream name
// could capture another namespace's service.

const (
	hostField = "spec.host"
	// movedSuffix ends no declared name, because those are in lower case.
	movedSuffix = ".Moved"
)

// HoldUpstream records a KongUpstream by the name that a running gateway shows.
func (m *Memory) HoldUpstream(name string, owner store.Ref) {
	declared, moved := strings.CutSuffix(name, movedSuffix)
	m.Hold(UpstreamName, declared, owner)
	if !moved {
		m.Hold(ServiceHost, declared, owner)
	}
}

// DeclaredUpstream is an upstream whose name, in lower case, is its owner's choice.
type DeclaredUpstream struct {
	Upstream
	// Problem is why it is left out. Its namespace's services with its name as host are then broken.
	Problem *findings.Finding

	users []*Service
}

// DeclareUpstream adds an upstream, even one that has a Problem.
func (b *Builder) DeclareUpstream(upstream *DeclaredUpstream) {
	b.declared.upstreams = append(b.declared.upstreams, upstream)
}

// hostClaim is an upstream's claim to a name, or that of a service which expects DNS to answer.
type hostClaim struct {
	host     string
	owner    *store.Entry
	service  *Service
	upstream *DeclaredUpstream
}

func (b *Builder) settleUpstreams() {
	if len(b.declared.upstreams)+len(b.declared.services) == 0 {
		return
	}
	generated := map[string]*Service{}
	for _, service := range b.state.Services {
		if service.Upstream != nil {
			generated[strings.ToLower(*service.Upstream.Name)] = service
		}
	}
	upstreams := b.settleUpstreamNames(generated)
	claims := lo.Map(upstreams, func(u *DeclaredUpstream, _ int) hostClaim { return hostClaim{*u.Name, u.Source, nil, u} })
	claims = append(claims, b.connectServices(generated, upstreams)...)
	settle(b, ServiceHost, claims, func(c hostClaim) (string, *store.Entry) { return c.host, c.owner }, func(loser, winner hostClaim) {
		if loser.upstream != nil {
			b.moveAside(loser.upstream, winner.owner)
		} else if winner.upstream != nil {
			reach(b, loser.service, store.KongUpstreams, winner.owner)
		}
	})
	for _, upstream := range upstreams {
		b.state.Upstreams = append(b.state.Upstreams, &upstream.Upstream)
	}
}

// settleUpstreamNames returns the upstreams that are in effect. Those made for Services always are.
func (b *Builder) settleUpstreamNames(generated map[string]*Service) []*DeclaredUpstream {
	lose := func(loser *DeclaredUpstream, winner *store.Entry) {
		loser.Problem = b.Report(loser.Source, nameTaken(UpstreamName, *loser.Name, winner).At("spec.name"))
	}
	usable := lo.Filter(b.declared.upstreams, func(u *DeclaredUpstream, _ int) bool {
		if holder := generated[*u.Name]; holder != nil {
			lose(u, holder.Source)
		}
		return u.Problem == nil
	})
	return settle(b, UpstreamName, usable, func(u *DeclaredUpstream) (string, *store.Entry) { return *u.Name, u.Source },
		func(loser, winner *DeclaredUpstream) { lose(loser, winner.Source) })
}

// connectServices checks each service that has an upstream for its host, and returns the others' claims.
func (b *Builder) connectServices(generated map[string]*Service, upstreams []*DeclaredUpstream) (claims []hostClaim) {
	byName := lo.KeyBy(upstreams, func(u *DeclaredUpstream) string { return *u.Name })
	byOwner := lo.KeyBy(b.declared.upstreams, func(u *DeclaredUpstream) [2]string { return [2]string{u.Source.Namespace, *u.Name} })
	for _, service := range b.declared.services {
		host, namespace := *service.Host, service.Source.Namespace
		switch upstream, own := byName[host], byOwner[[2]string{namespace, host}]; {
		case service.Broken != nil:
		case own != nil && (upstream == nil || upstream.Source.Namespace != namespace):
			service.Break(b.Report(service.Source, findings.Errorf(findings.BackendNotFound, "%s is not in effect", own.Source.Ref).At(hostField)))
		case generated[host] != nil:
			for _, backend := range generated[host].Backends {
				reach(b, service, store.Services, backend)
			}
		case upstream != nil && b.mayReach(service, upstream.Source):
			reach(b, service, store.KongUpstreams, upstream.Source)
			upstream.users = append(upstream.users, service)
		default:
			claims = append(claims, hostClaim{host, service.Source, service, nil})
		}
	}
	return claims
}

func linkTo(service *Service, target *store.Entry) store.Link {
	return store.Link{From: service.Source, Namespace: target.Namespace, Name: target.Name}
}

func (b *Builder) mayReach(service *Service, upstream *store.Entry) bool {
	_, access := store.KongUpstreams.Follow(b.Snapshot, linkTo(service, upstream))
	return !access.Denied
}

// reach records that a service's host leads to an object, and breaks the service if that is denied.
func reach[T store.Object](b *Builder, service *Service, kind store.Typed[T], target *store.Entry) {
	if target.Namespace == service.Source.Namespace {
		return
	}
	_, access := kind.Follow(b.Snapshot, linkTo(service, target))
	row := &Reference{From: service.Source, To: access.To, Field: hostField, Grant: access.Grant}
	if access.Denied {
		// Unlike other referrers, the service does not name the object, so neither may the message.
		denial := b.denial(access.Reference).At(hostField)
		denial.Message = "host " + *service.Host + " is an upstream of another namespace, and no grant there lets this service use it"
		row.Problem = b.Report(service.Source, denial)
		service.Break(row.Problem)
	}
	b.references = append(b.references, row)
}

// moveAside renames an upstream whose name another namespace already uses as a host, so that both
// keep their traffic. Kong shows an upstream's name to no backend.
func (b *Builder) moveAside(upstream *DeclaredUpstream, holder *store.Entry) {
	name := *upstream.Name + movedSuffix
	b.Report(upstream.Source, findings.Warningf(findings.Conflict, "another namespace already uses %s as a host, so in Kong this upstream is named %s",
		*upstream.Name, name).At("spec.name").WithHint("%s has that host; a grant would send its requests here", holder.Ref))
	upstream.Name = &name
	for _, service := range upstream.users {
		service.Host = &name
	}
}
