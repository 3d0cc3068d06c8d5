package kongstate

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/store"
)

// separatePools keeps a service from using connections that were verified by another's rules, or
// not at all. Kong pools them by address, server name and client certificate, but not by trust. So
// where services reach one address with different trust, the newer ones get a client certificate
// that serves only to set them apart. A backend sees it only if it asks for one.
func (b *Builder) separatePools() {
	secure := lo.Filter(b.state.Services, func(s *Service, _ int) bool {
		return lo.FromPtr(s.Protocol) == "https" && s.Upstream != nil && s.Broken == nil && s.ClientCert == nil
	})
	slices.SortStableFunc(secure, func(x, y *Service) int { return store.CompareAge(x.Source, y.Source) })
	trustAt := map[string]string{}
	for _, service := range secure {
		trust := trustOf(service)
		if !slices.ContainsFunc(service.Upstream.Targets, func(t kong.Target) bool { return lo.ValueOr(trustAt, *t.Target, trust) != trust }) {
			for _, target := range service.Upstream.Targets {
				trustAt[*target.Target] = trust
			}
			continue
		}
		service.ClientCert = &Certificate{Certificate: poolMarker(), Source: service.Source}
		service.ClientCert.ID, service.ClientCert.Tags = StableID("pool", *service.Name, trust), Tags(service.Source)
		b.state.Certificates = append(b.state.Certificates, service.ClientCert)
	}
}

func trustOf(service *Service) string {
	if !lo.FromPtr(service.TLSVerify) {
		return "anyone"
	}
	return fmt.Sprint(slices.Sorted(slices.Values(lo.FromSlicePtr(service.CACertificates))), lo.FromPtrOr(service.TLSVerifyDepth, -1))
}

// poolMarker is a self-signed certificate that proves nothing, so its key is no secret. Ed25519
// signs without randomness, which keeps the bytes the same.
var poolMarker = sync.OnceValue(func() kong.Certificate {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "connection-pool.kongrant.invalid"},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
	encode := func(kind string, der []byte) *string {
		return new(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return kong.Certificate{
		Cert: encode("CERTIFICATE", lo.Must(x509.CreateCertificate(nil, template, template, key.Public(), key))),
		Key:  encode("PRIVATE KEY", lo.Must(x509.MarshalPKCS8PrivateKey(key))),
	}
})
