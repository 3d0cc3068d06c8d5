package kongstate

import (
	"crypto/sha256"
	"crypto/tls"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Certificate is a key pair. Secrets with the same content share one, which is named after the oldest.
type Certificate struct {
	kong.Certificate
	Source *store.Entry
}

// SNI has the gateway serve a certificate for a server name.
type SNI struct {
	Name        string
	Certificate *Certificate
	// Source is the object that asks for it, in Field.
	Source *store.Entry
	Field  string
	Tags   []*string
}

type digest [sha256.Size]byte

type keyPair struct {
	cert, key string
	digest    digest
	valid     bool
}

func readKeyPair(secret *store.Entry) keyPair {
	data := store.Secrets.Item(secret).Value.Data
	pair := keyPair{cert: pemText(data[corev1.TLSCertKey]), key: pemText(data[corev1.TLSPrivateKeyKey])}
	pair.digest = sha256.Sum256([]byte(pair.cert + pair.key))
	_, err := tls.X509KeyPair([]byte(pair.cert), []byte(pair.key))
	pair.valid = err == nil
	return pair
}

// pemText drops what cannot be PEM and would make the configuration invalid JSON.
func pemText(data []byte) string { return strings.TrimSpace(strings.ToValidUTF8(string(data), "")) }

// KeyPair returns the certificate in a TLS Secret that was looked for under a name, or the problem
// for the referrer to report.
func (b *Builder) KeyPair(name store.Ref, secret *store.Entry) (*Certificate, *findings.Finding) {
	if secret == nil {
		return nil, b.Missing(name, findings.Errorf(findings.InvalidCertificate, "%s does not exist", name))
	}
	b.Adopt(secret)
	pair := store.Derive(secret, readKeyPair)
	if b.Unusable(secret) != nil || !pair.valid {
		return nil, findings.Errorf(findings.InvalidCertificate, "%s does not hold a usable PEM certificate in %s with its key in %s",
			name, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	}
	certificate := b.certificates[pair.digest]
	if certificate == nil {
		certificate = &Certificate{kong.Certificate{Cert: &pair.cert, Key: &pair.key}, secret}
		b.certificates[pair.digest] = certificate
	} else if namesCertificateFirst(secret, certificate.Source) {
		certificate.Source = secret
	}
	return certificate, nil
}

// namesCertificateFirst prefers the older Secret, and the lower uid among those made in one second.
func namesCertificateFirst(secret, rival *store.Entry) bool {
	x, y := secret.Object, rival.Object
	if x.GetCreationTimestamp().Time.Equal(y.GetCreationTimestamp().Time) && x.GetUID() != y.GetUID() {
		return x.GetUID() < y.GetUID()
	}
	return store.CompareAge(secret, rival) < 0
}

// AddSNI asks for a certificate to be served under a name that Kong accepts.
func (b *Builder) AddSNI(sni *SNI) {
	if !b.Options.Rejected[sni.Source.Ref].MakesRoom {
		b.state.SNIs = append(b.state.SNIs, sni)
	}
}

// settleCertificates keeps the certificates that a winning SNI or a service uses.
func (b *Builder) settleCertificates() {
	b.state.SNIs = settle(b, ServerName, b.state.SNIs,
		func(s *SNI) (string, *store.Entry) { return s.Name, s.Source },
		func(loser, winner *SNI) {
			if loser.Certificate != winner.Certificate {
				b.Report(loser.Source, nameTaken(ServerName, loser.Name, winner.Source).At(loser.Field))
			}
		})
	used := lo.Map(b.state.SNIs, func(s *SNI, _ int) *Certificate { return s.Certificate })
	for _, service := range b.state.Services {
		if service.ClientCert != nil {
			used = append(used, service.ClientCert)
		}
	}
	b.state.Certificates = lo.Uniq(append(used, b.declared.certificates...))
	ids := map[string]bool{}
	for _, certificate := range b.state.Certificates {
		secret := certificate.Source
		if secret.Type != store.Secrets.Kind {
			continue // A declared one has its id.
		}
		certificate.ID, certificate.Tags = new(string(secret.Object.GetUID())), Tags(secret)
		// Files need not have uids, and copied files repeat them.
		if !isUUID(*certificate.ID) || ids[*certificate.ID] {
			certificate.ID = StableID("certificate", secret.Namespace, secret.Name)
		}
		ids[*certificate.ID] = true
	}
}
