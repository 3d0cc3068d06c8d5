package tls

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// pool is what Kong tells connections apart by, besides the server name.
type pool struct {
	address    string
	clientCert *kongstate.Certificate
}

// separatePools keeps a service from using connections that were verified by another's rules, or
// not at all. Kong pools them by address, server name and the id of the client certificate, but not
// by trust. So where services share a pool with different trust, the newer ones get their certificate
// under another id, or one that serves only to set them apart. A backend sees it only if it asks for one.
func separatePools(traffic kongstate.Traffic) (added []*kongstate.Certificate) {
	secure := lo.Filter(traffic.Services, func(s *kongstate.Service, _ int) bool { return lo.FromPtr(s.Protocol) == "https" && s.Problem == nil })
	if len(secure) < 2 {
		return nil
	}
	slices.SortStableFunc(secure, func(x, y *kongstate.Service) int { return store.CompareAge(x.Source, y.Source) })
	upstreams := lo.KeyBy(traffic.Upstreams, func(u *kongstate.Upstream) string { return *u.Name })
	trustIn := map[pool]string{}
	for _, service := range secure {
		trust, pools := trustOf(service), poolsOf(service, upstreams[*service.Host])
		if !slices.ContainsFunc(pools, func(p pool) bool { return lo.ValueOr(trustIn, p, trust) != trust }) {
			for _, p := range pools {
				trustIn[p] = trust
			}
			continue
		}
		own := lo.FromPtr(service.ClientCert)
		if service.ClientCert == nil {
			own = kongstate.Certificate{Certificate: poolMarker(), Source: service.Source}
			own.Tags = kongstate.Tags(service.Source)
		}
		own.ID, service.ClientCert = kongstate.StableID("pool", *service.Name, trust), &own
		added = append(added, &own)
	}
	return added
}

func poolsOf(service *kongstate.Service, upstream *kongstate.Upstream) []pool {
	if upstream == nil {
		return []pool{{net.JoinHostPort(*service.Host, strconv.Itoa(lo.FromPtrOr(service.Port, 80))), service.ClientCert}}
	}
	return lo.Map(upstream.Targets, func(t kong.Target, _ int) pool { return pool{*t.Target, service.ClientCert} })
}

func trustOf(service *kongstate.Service) string {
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
