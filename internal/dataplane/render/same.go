package render

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// These compare the numerous entities, for which reflection would take as long as encoding. Most
// values are shared between translations, so their addresses decide. A test changes every field.

func same[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func sameDeeply[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }

func sameList[T any](a, b []T, same func(a, b T) bool) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.EqualFunc(a, b, same))
}

func sameTexts(a, b []*string) bool { return sameList(a, b, same) }

// SameService reports whether two services would be written alike, with their routes.
func SameService(a, b *kongstate.Service) bool {
	return same(a.ID, b.ID) && same(a.Name, b.Name) && same(a.Enabled, b.Enabled) && sameTexts(a.Tags, b.Tags) &&
		same(a.URL, b.URL) && same(a.Protocol, b.Protocol) && same(a.Host, b.Host) && same(a.Port, b.Port) && same(a.Path, b.Path) &&
		same(a.ConnectTimeout, b.ConnectTimeout) && same(a.ReadTimeout, b.ReadTimeout) && same(a.WriteTimeout, b.WriteTimeout) &&
		same(a.Retries, b.Retries) && same(a.CreatedAt, b.CreatedAt) && same(a.UpdatedAt, b.UpdatedAt) && sameTLS(a, b) &&
		sameList(a.Routes, b.Routes, func(a, b *kongstate.Route) bool { return a.Proxies() == b.Proxies() && SameRoute(a, b) })
}

func sameTLS(a, b *kongstate.Service) bool {
	return same(a.TLSVerify, b.TLSVerify) && same(a.TLSVerifyDepth, b.TLSVerifyDepth) && sameDeeply(a.TLSSANs, b.TLSSANs) &&
		sameTexts(a.CACertificates, b.CACertificates) && same(clientCertificate(a), clientCertificate(b))
}

// SameRoute reports whether two routes would be written alike, but for their services.
func SameRoute(a, b *kongstate.Route) bool {
	return same(a.ID, b.ID) && same(a.Name, b.Name) && sameDeeply(a.Service, b.Service) && sameTexts(a.Tags, b.Tags) && sameMatch(a, b) &&
		same(a.StripPath, b.StripPath) && same(a.PreserveHost, b.PreserveHost) && same(a.PathHandling, b.PathHandling) &&
		same(a.RequestBuffering, b.RequestBuffering) && same(a.ResponseBuffering, b.ResponseBuffering) &&
		same(a.HTTPSRedirectStatusCode, b.HTTPSRedirectStatusCode) && same(a.CreatedAt, b.CreatedAt) && same(a.UpdatedAt, b.UpdatedAt)
}

func sameMatch(a, b *kongstate.Route) bool {
	return sameTexts(a.Protocols, b.Protocols) && sameTexts(a.Hosts, b.Hosts) && sameTexts(a.Paths, b.Paths) && sameTexts(a.Methods, b.Methods) &&
		sameTexts(a.SNIs, b.SNIs) && sameList(a.Sources, b.Sources, sameDeeply) && sameList(a.Destinations, b.Destinations, sameDeeply) &&
		(len(a.Headers)+len(b.Headers) == 0 || maps.EqualFunc(a.Headers, b.Headers, slices.Equal)) &&
		same(a.Expression, b.Expression) && same(a.Priority, b.Priority) && same(a.RegexPriority, b.RegexPriority)
}

// SameUpstream reports whether two upstreams would be written alike, with their targets.
func SameUpstream(a, b *kongstate.Upstream) bool {
	return same(a.ID, b.ID) && same(a.Name, b.Name) && same(a.CreatedAt, b.CreatedAt) && sameTexts(a.Tags, b.Tags) &&
		same(a.HostHeader, b.HostHeader) && same(a.UseSrvName, b.UseSrvName) && sameDeeply(a.ClientCertificate, b.ClientCertificate) &&
		sameDeeply(a.Healthchecks, b.Healthchecks) && sameBalancing(a, b) && sameList(a.Targets, b.Targets, sameTarget)
}

func sameBalancing(a, b *kongstate.Upstream) bool {
	return same(a.Algorithm, b.Algorithm) && same(a.Slots, b.Slots) &&
		same(a.HashOn, b.HashOn) && same(a.HashOnHeader, b.HashOnHeader) && same(a.HashOnQueryArg, b.HashOnQueryArg) &&
		same(a.HashOnURICapture, b.HashOnURICapture) && same(a.HashOnCookie, b.HashOnCookie) && same(a.HashOnCookiePath, b.HashOnCookiePath) &&
		same(a.HashFallback, b.HashFallback) && same(a.HashFallbackHeader, b.HashFallbackHeader) &&
		same(a.HashFallbackQueryArg, b.HashFallbackQueryArg) && same(a.HashFallbackURICapture, b.HashFallbackURICapture) &&
		same(a.StickySessionsCookie, b.StickySessionsCookie) && same(a.StickySessionsCookiePath, b.StickySessionsCookiePath)
}

func sameTarget(a, b kong.Target) bool {
	return same(a.ID, b.ID) && same(a.Target, b.Target) && same(a.Weight, b.Weight) && same(a.Failover, b.Failover) &&
		sameDeeply(a.Upstream, b.Upstream) && same(a.CreatedAt, b.CreatedAt) && sameTexts(a.Tags, b.Tags)
}

// SameConsumer reports whether two consumers would be written alike, with their credentials.
func SameConsumer(a, b *kongstate.Consumer) bool {
	x, y := &a.Credentials, &b.Credentials
	return same(a.ID, b.ID) && same(a.Username, b.Username) && same(a.CustomID, b.CustomID) && same(a.CreatedAt, b.CreatedAt) && sameTexts(a.Tags, b.Tags) &&
		sameList(x.ACLs, y.ACLs, sameDeeply) && sameList(x.BasicAuths, y.BasicAuths, sameDeeply) && sameList(x.HMACAuths, y.HMACAuths, sameDeeply) &&
		sameList(x.JWTs, y.JWTs, sameDeeply) && sameList(x.KeyAuths, y.KeyAuths, sameDeeply) &&
		sameList(x.MTLSAuths, y.MTLSAuths, sameDeeply) && sameList(x.OAuth2s, y.OAuth2s, sameDeeply)
}

// SameInstance reports whether two plugin instances would be written alike.
// It need not work out the ids, which follow from type, handles and a consumer's withheld names.
func SameInstance(a, b *kongstate.Instance) bool {
	x, y := a.Plugin, b.Plugin
	return a.Name == b.Name && a.Handles() == b.Handles() && (x.Source == y.Source && a.Binding == b.Binding || sameTexts(a.Tags(), b.Tags())) &&
		x.Type == y.Type && x.Disabled == y.Disabled && bytes.Equal(x.Config, y.Config) &&
		slices.Equal(x.Protocols, y.Protocols) && sameDeeply(x.Ordering, y.Ordering) && (a.Consumer == nil || sameDeeply(a.Consumer.Final, b.Consumer.Final))
}
