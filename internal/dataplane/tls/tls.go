// Package tls reads key pairs and CA certificates, and decides which certificate serves each server name.
package tls

import (
	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// Registry holds the certificates that one target's objects refer to. Kong takes each only once.
type Registry struct {
	in           *stage.Input
	certificates map[digest]*kongstate.Certificate
	// declared holds the certificates that are rendered whether or not anything uses them.
	declared []*kongstate.Certificate
	// labelled holds the authority that each labelled Secret or ConfigMap stands for.
	labelled    map[*store.Entry]*Authority
	trusted     map[digest]*Authority
	authorities []*kongstate.CACertificate
}

// NewRegistry starts with the labelled CA certificates.
func NewRegistry(in *stage.Input) *Registry {
	r := &Registry{in: in, certificates: map[digest]*kongstate.Certificate{}, labelled: map[*store.Entry]*Authority{}, trusted: map[digest]*Authority{}}
	r.addCACertificates()
	return r
}

// Declare adds a certificate that is rendered whether or not anything uses it.
func (r *Registry) Declare(source *store.Entry, entity kong.Certificate) *kongstate.Certificate {
	entity.ID = kongstate.StableID(source.Kind, source.Namespace, source.Name)
	entity.Tags = kongstate.Tags(source)
	certificate := &kongstate.Certificate{Certificate: entity, Source: source}
	r.declared = append(r.declared, certificate)
	return certificate
}

// Settle gives each server name to one certificate, and returns the certificates that are in use.
func (r *Registry) Settle(traffic kongstate.Traffic) kongstate.TLS {
	names := claims.Settle(r.in, kongstate.ServerName, traffic.SNIs,
		func(s *kongstate.SNI) (string, *store.Entry) { return s.Name, s.Source },
		func(loser, winner *kongstate.SNI) {
			if loser.Certificate != winner.Certificate {
				r.in.Report(loser.Source, claims.NameTaken(kongstate.ServerName, loser.Name, winner.Source).At(loser.Field))
			}
		})
	used := r.usedCertificates(names, traffic.Services)
	return kongstate.TLS{SNIs: names, Certificates: append(used, separatePools(traffic)...), CACertificates: r.authorities}
}
