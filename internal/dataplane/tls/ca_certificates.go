package tls

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"time"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Authority is a CA certificate as it was read, valid or not.
type Authority struct {
	kongstate.CACertificate

	digest  digest
	expires time.Time
	problem *findings.Finding
}

// CACertificateIn returns the authority that a labelled Secret or ConfigMap stands for, or nil.
func (r *Registry) CACertificateIn(object *store.Entry) *Authority { return r.labelled[object] }

// AuthorityIDs returns the ids of the CA certificates that the gateway has so far.
func (r *Registry) AuthorityIDs() []string {
	return lo.Map(r.authorities, func(ca *kongstate.CACertificate, _ int) string { return *ca.ID })
}

func (r *Registry) addCACertificates() {
	objects := slices.Concat(store.Secrets.Listed(r.in.Snapshot), store.ConfigMaps.Listed(r.in.Snapshot))
	slices.SortFunc(objects, store.CompareAge)
	authorities := lo.FilterMap(objects, func(object *store.Entry, _ int) (*Authority, bool) {
		// The label is enough: a CA certificate needs no class, but may be another's.
		if class := annotations.IngressClass(object.Annotations()); class != "" && class != r.in.Class.Name || r.in.Validate(object) != nil {
			return nil, false
		}
		ca := store.Derive(object, readCACertificate)
		return ca, r.in.Report(object, ca.Check(r.in.Options.Now)) == nil
	})

	var copies []*Authority
	authorities = claims.Settle(r.in, kongstate.CACertificateID, authorities,
		func(ca *Authority) (string, *store.Entry) { return *ca.ID, ca.Source },
		func(loser, winner *Authority) {
			if loser.digest == winner.digest {
				copies = append(copies, loser)
			} else {
				r.in.Report(loser.Source, findings.Errorf(findings.Conflict, "its id is already that of another CA certificate").
					WithHint("%s holds it", winner.Source.Ref))
			}
		})
	// Kong takes each certificate once, so later copies stand for the first.
	for _, ca := range slices.Concat(authorities, copies) {
		first := r.trusted[ca.digest]
		if first == nil {
			first, r.trusted[ca.digest] = ca, ca
			r.authorities = append(r.authorities, &ca.CACertificate)
		} else if *first.ID != *ca.ID {
			r.in.Report(ca.Source, findings.Warningf(findings.Conflict, "the gateway has this certificate under another id, so plugins cannot name it by this one").
				WithHint("%s holds it", first.Source.Ref))
		}
		r.labelled[ca.Source] = first
	}
}

// Trust adds a valid authority unless the gateway has it already, and returns the one that it has.
func (r *Registry) Trust(ca *Authority) *Authority {
	if known := r.trusted[ca.digest]; known != nil {
		return known
	}
	ca = new(*ca)
	// A labelled certificate may have chosen this id for itself.
	for lo.HasKey(r.in.Holders[kongstate.CACertificateID], *ca.ID) {
		ca.ID = kongstate.StableID(*ca.ID)
	}
	r.trusted[ca.digest] = ca
	r.authorities = append(r.authorities, &ca.CACertificate)
	return ca
}

// Check returns why Kong would not take the certificate at that time, or nil.
func (ca *Authority) Check(now time.Time) *findings.Finding {
	if ca.problem == nil && now.After(ca.expires) {
		return findings.Errorf(findings.InvalidCertificate, "the CA certificate has expired")
	}
	return ca.problem
}

func readCACertificate(object *store.Entry) Authority {
	return NewAuthority(object, cmp.Or(TextIn(object, "cert"), TextIn(object, "ca.crt")), strings.ToLower(TextIn(object, "id")))
}

// NewAuthority checks one PEM certificate as Kong does. With no id, it gets one from its content.
func NewAuthority(source *store.Entry, text, id string) Authority {
	ca := Authority{CACertificate: kongstate.CACertificate{CACertificate: kong.CACertificate{ID: &id, Cert: &text, Tags: kongstate.Tags(source)}, Source: source}}
	invalid := func(message string) Authority {
		ca.problem = findings.Errorf(findings.InvalidCertificate, "%s", message)
		return ca
	}
	block, rest := pem.Decode([]byte(text))
	if block == nil {
		return invalid("it holds no PEM certificate in key cert or ca.crt")
	}
	if second, _ := pem.Decode(rest); second != nil {
		return invalid("it holds more than one PEM block, and Kong takes one certificate at a time")
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil || !parsed.IsCA {
		return invalid("it does not hold the certificate of a CA")
	}
	ca.digest, ca.expires = sha256.Sum256(block.Bytes), parsed.NotAfter
	if id == "" {
		ca.ID = kongstate.StableID("ca-certificate", string(ca.digest[:]))
	} else if !kongstate.IsUUID(id) {
		return invalid("key id does not hold a UUID")
	}
	return ca
}
