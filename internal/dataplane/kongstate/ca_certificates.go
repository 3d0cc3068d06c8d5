package kongstate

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
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// CACertificate is a certificate authority that services and plugins can trust, by its id.
type CACertificate struct {
	kong.CACertificate
	Source *store.Entry

	digest  digest
	expires time.Time
	problem *findings.Finding
}

// CACertificateIn returns the authority that a labelled Secret or ConfigMap stands for, or nil.
func (b *Builder) CACertificateIn(object *store.Entry) *CACertificate { return b.authorities[object] }

func (b *Builder) addCACertificates() {
	var objects []*store.Entry
	for secret := range store.Secrets.All(b.Snapshot) {
		objects = append(objects, secret.Entry)
	}
	for configMap := range store.ConfigMaps.All(b.Snapshot) {
		objects = append(objects, configMap.Entry)
	}
	slices.SortFunc(objects, store.CompareAge)
	authorities := lo.FilterMap(objects, func(object *store.Entry, _ int) (*CACertificate, bool) {
		// The label is enough: a CA certificate needs no class, but may be another's.
		if class := annotations.IngressClass(object.Annotations()); class != "" && class != b.Class.Name || b.Adopt(object) != nil {
			return nil, false
		}
		ca := store.Derive(object, readCACertificate)
		return ca, b.Report(object, ca.check(b.Options.Now)) == nil
	})

	var copies []*CACertificate
	authorities = settle(b, CACertificateID, authorities,
		func(ca *CACertificate) (string, *store.Entry) { return *ca.ID, ca.Source },
		func(loser, winner *CACertificate) {
			if loser.digest == winner.digest {
				copies = append(copies, loser)
			} else {
				b.Report(loser.Source, findings.Errorf(findings.Conflict, "its id is already that of another CA certificate").
					WithHint("%s holds it", winner.Source.Ref))
			}
		})
	// Kong takes each certificate once, so later copies stand for the first.
	for _, ca := range slices.Concat(authorities, copies) {
		first := b.trusted[ca.digest]
		if first == nil {
			first, b.trusted[ca.digest] = ca, ca
			b.state.CACertificates = append(b.state.CACertificates, ca)
		} else if *first.ID != *ca.ID {
			b.Report(ca.Source, findings.Warningf(findings.Conflict, "the gateway has this certificate under another id, so plugins cannot name it by this one").
				WithHint("%s holds it", first.Source.Ref))
		}
		b.authorities[ca.Source] = first
	}
}

// IsValidAuthority reports whether Kong would take a certificate from NewCACertificate.
func (b *Builder) IsValidAuthority(ca *CACertificate) bool { return ca.check(b.Options.Now) == nil }

// Trust adds a valid authority unless the gateway has it already, and returns the one that it has.
func (b *Builder) Trust(ca *CACertificate) *CACertificate {
	if known := b.trusted[ca.digest]; known != nil {
		return known
	}
	ca = new(*ca)
	// A labelled certificate may have chosen this id for itself.
	for lo.HasKey(b.memory.holders[CACertificateID], *ca.ID) {
		ca.ID = StableID(*ca.ID)
	}
	b.trusted[ca.digest], b.state.CACertificates = ca, append(b.state.CACertificates, ca)
	return ca
}

func (ca *CACertificate) check(now time.Time) *findings.Finding {
	if ca.problem == nil && now.After(ca.expires) {
		return findings.Errorf(findings.InvalidCertificate, "the CA certificate has expired")
	}
	return ca.problem
}

func readCACertificate(object *store.Entry) CACertificate {
	value := func(key string) string {
		if object.Type == store.Secrets.Kind {
			return pemText(store.Secrets.Item(object).Value.Data[key])
		}
		return strings.TrimSpace(store.ConfigMaps.Item(object).Value.Data[key])
	}
	return NewCACertificate(object, cmp.Or(value("cert"), value("ca.crt")), strings.ToLower(value("id")))
}

// NewCACertificate checks one PEM certificate as Kong does. With no id, it gets one from its content.
func NewCACertificate(source *store.Entry, text, id string) CACertificate {
	ca := CACertificate{CACertificate: kong.CACertificate{ID: &id, Cert: &text, Tags: Tags(source)}, Source: source}
	invalid := func(message string) CACertificate {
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
		ca.ID = StableID("ca-certificate", string(ca.digest[:]))
	} else if !isUUID(id) {
		return invalid("key id does not hold a UUID")
	}
	return ca
}
