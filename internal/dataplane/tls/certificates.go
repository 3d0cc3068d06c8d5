package tls

import (
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// KeyPair returns the certificate in a TLS Secret that was looked for under a name, or the problem
// for the referrer to report.
func (r *Registry) KeyPair(name store.Ref, secret *store.Entry) (*kongstate.Certificate, *findings.Finding) {
	if secret == nil {
		return nil, r.in.Missing(name, findings.Errorf(findings.InvalidCertificate, "%s does not exist", name))
	}
	r.in.Validate(secret)
	pair := KeyPairIn(secret)
	if r.in.Unusable(secret) != nil || !pair.Valid || pair.usesVault {
		return nil, findings.Errorf(findings.InvalidCertificate, "%s does not hold a usable PEM certificate in %s with its key in %s",
			name, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	}
	certificate := r.certificates[pair.digest]
	if certificate == nil {
		certificate = &kongstate.Certificate{Certificate: kong.Certificate{Cert: &pair.Cert, Key: &pair.Key}, Source: secret}
		r.certificates[pair.digest] = certificate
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

// usedCertificates gives their ids to the certificates that a server name or a service uses.
func (r *Registry) usedCertificates(names []*kongstate.SNI, services []*kongstate.Service) []*kongstate.Certificate {
	used := lo.Map(names, func(s *kongstate.SNI, _ int) *kongstate.Certificate { return s.Certificate })
	for _, service := range services {
		if service.ClientCert != nil {
			used = append(used, service.ClientCert)
		}
	}
	used = lo.Uniq(append(used, r.declared...))
	ids := map[string]bool{}
	for _, certificate := range used {
		secret := certificate.Source
		if secret.Type != store.Secrets.Kind {
			continue // A declared one has its id.
		}
		certificate.ID, certificate.Tags = new(string(secret.Object.GetUID())), kongstate.Tags(secret)
		// Files need not have uids, and copied files repeat them.
		if !kongstate.IsUUID(*certificate.ID) || ids[*certificate.ID] {
			certificate.ID = kongstate.StableID("certificate", secret.Namespace, secret.Name)
		}
		ids[*certificate.ID] = true
	}
	return used
}
