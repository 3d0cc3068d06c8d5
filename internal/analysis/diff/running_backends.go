package diff

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/analysis/router"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// shareTolerance is the part of the requests by which rounding may move an address's share.
const shareTolerance = 0.01

// sharesOf returns the part of a service's requests that each address gets.
func sharesOf(service *kongstate.Service) map[string]float64 {
	const defaultPort, defaultWeight = 80, 100
	if service.Upstream == nil {
		return map[string]float64{net.JoinHostPort(lo.FromPtr(service.Host), strconv.Itoa(lo.FromPtrOr(service.Port, defaultPort))): 1}
	}
	weights := map[string]float64{}
	for _, target := range service.Upstream.Targets {
		if weight := lo.FromPtrOr(target.Weight, defaultWeight); weight > 0 {
			weights[plainAddress(lo.FromPtr(target.Target))] += float64(weight)
		}
	}
	total := lo.Sum(lo.Values(weights))
	return lo.MapValues(weights, func(weight float64, _ string) float64 { return weight / total })
}

// plainAddress undoes Kong's spelling out of IPv6 addresses.
func plainAddress(address string) string {
	if parsed, err := netip.ParseAddrPort(address); err == nil {
		return parsed.String()
	}
	return strings.ToLower(address)
}

// destinations names where a service leads: its addresses, and the Services behind it.
func destinations(service *kongstate.Service) []string {
	if service == nil {
		return nil
	}
	all := lo.Keys(sharesOf(service))
	for _, object := range append(slices.Clip(service.Backends), service.Source) {
		if object.Type == store.Services.Kind {
			all = append(all, object.String())
		}
	}
	return all
}

func describeBackend(service *kongstate.Service) string {
	if len(service.Backends) > 0 {
		return names(effect.RefsOf(service.Backends))
	}
	return service.Source.String()
}

func (t *takeover) compareBackends(old, now *kongstate.Route, examples []string) {
	if old.Backend == nil || now.Backend == nil {
		return // The route depends on an object that could not be read.
	}
	from, to := sharesOf(old.Backend), sharesOf(now.Backend)
	change := Change{Kind: Rerouted, Subject: "requests", Requests: examples}
	change.Detail = fmt.Sprintf("they go to %s in place of %s", describeBackend(now.Backend), describeBackend(old.Backend))
	switch moved := distance(from, to); {
	case len(to) == 0 || len(from) == 0:
		// With no addresses to compare, the names have to do.
		if lo.FromPtr(old.Backend.Host) != lo.FromPtr(now.Backend.Host) && old.Backend.Source.Ref != now.Source.Ref &&
			!slices.Contains(backendsOf(now), old.Backend.Source.Ref) {
			t.addOn(now, change)
		}
	case moved > 1-shareTolerance:
		if describeBackend(now.Backend) == describeBackend(old.Backend) {
			change.Detail = fmt.Sprintf("they go to %s in place of %s", slices.Min(lo.Keys(to)), slices.Min(lo.Keys(from)))
		}
		t.addOn(now, change)
	case moved > shareTolerance:
		change.Detail = fmt.Sprintf("%.0f%% of them go to another address of %s", 100*moved, describeBackend(now.Backend))
		t.addOn(now, change)
	}
	if edits := effect.Edits(t.settingsOf(old, t.before), t.settingsOf(now, t.after)); len(edits) > 0 {
		t.addOn(now, Change{Kind: Changed, Subject: "backend", Edits: edits})
	}
}

// distance is the part of all requests that goes elsewhere.
func distance(from, to map[string]float64) (moved float64) {
	for address, share := range from {
		moved += math.Max(0, share-to[address])
	}
	return moved
}

// settingsOf returns how a route forwards requests, in the form of a config.
func (t *takeover) settingsOf(route *kongstate.Route, s side) *kongstate.Plugin {
	fields := func(collection string, entity []byte) map[string]any {
		var members map[string]any
		_ = json.Unmarshal(entity, &members) // It was encoded a moment ago.
		return t.running.EntitySchemas[collection].WithoutDefaults(members)
	}
	service := route.Backend
	settings := lo.PickByKeys(fields("services", encode(service.Service)),
		[]string{"protocol", "connect_timeout", "read_timeout", "write_timeout", "retries", "tls_verify", "tls_verify_depth"})
	if !route.IsStream() {
		maps.Copy(settings, lo.PickByKeys(fields("routes", encode(route.Route)),
			[]string{"preserve_host", "request_buffering", "response_buffering", "path_handling"}))
	}
	if service.Upstream != nil {
		maps.Copy(settings, without(fields("upstreams", encode(service.Upstream.Upstream)), "/id", "/name", "/tags", "/created_at", "/updated_at"))
	}
	if service.ClientCert != nil {
		settings["client_certificate"] = pemText(service.ClientCert.Cert)
	}
	var trusted []string
	for _, id := range service.CACertificates {
		if ca, found := lo.Find(s.State.CACertificates, func(ca *kongstate.CACertificate) bool { return *ca.ID == *id }); found {
			trusted = append(trusted, pemText(ca.Cert))
		}
	}
	if slices.Sort(trusted); trusted != nil {
		settings["ca_certificates"] = trusted
	}
	return &kongstate.Plugin{Config: encode(settings)}
}

// comparePaths reports the first request for which the backend gets another path.
func (t *takeover) comparePaths(old, now *kongstate.Route, requests []router.Request) {
	if old.Backend == nil || now.Backend == nil {
		return
	}
	before, after := t.pathMaker(old, t.before), t.pathMaker(now, t.after)
	for _, request := range lo.UniqBy(requests, func(request router.Request) string { return request.Path }) {
		if from, to := before.path(request.Path), after.path(request.Path); from != to {
			detail := "the backend gets another path"
			if !before.secret && !after.secret {
				detail = fmt.Sprintf("the backend gets the path %s in place of %s", to, from)
			}
			t.addOn(now, Change{Kind: Changed, Subject: "requests", Detail: detail, Requests: []string{request.String()}})
			return
		}
	}
}

// pathMaker gives the path that a route's backend gets. A path from a user's plugin may be secret.
type pathMaker struct {
	path   func(requested string) string
	secret bool
}

func (t *takeover) pathMaker(route *kongstate.Route, s side) pathMaker {
	if transformer := s.Chain(route).Of("request-transformer"); transformer != nil && t.rewrites[transformer.Plugin] != "" {
		return pathMaker{func(path string) string {
			return fillTemplate(t.rewrites[transformer.Plugin], router.MatchedPath(route, t.flavor, path))
		}, !isGenerated(transformer)}
	}
	base := cmp.Or(lo.FromPtr(route.Backend.Path), "/")
	return pathMaker{path: func(path string) string {
		rest := path
		if lo.FromPtrOr(route.StripPath, true) {
			rest = strings.TrimPrefix(path, router.MatchedPath(route, t.flavor, path)[0])
		}
		if rest == "" && !strings.HasSuffix(path, "/") {
			return cmp.Or(strings.TrimSuffix(base, "/"), "/")
		}
		return strings.TrimSuffix(base, "/") + "/" + strings.TrimPrefix(rest, "/")
	}}
}

// captureTemplate finds the ways in which controllers put a capture into a new path: as it is, with a text for
// an empty one, or with that and a text before it.
var captureTemplate = regexp.MustCompile(`\$\(uri_captures\[(\d)\](?: or "([^"]*)"| == nil and "([^"]*)" or (?:"([^"]*)" \.\. )?uri_captures\[\d\])?\)`)

func isPlainTemplate(text string) bool {
	return text != "" && !strings.Contains(captureTemplate.ReplaceAllString(text, ""), "$(")
}

func fillTemplate(text string, captures []string) string {
	return captureTemplate.ReplaceAllStringFunc(text, func(found string) string {
		parts := captureTemplate.FindStringSubmatch(found)
		if capture := lo.NthOrEmpty(captures, int(parts[1][0]-'0')); capture != "" {
			return parts[4] + capture
		}
		return parts[2] + parts[3]
	})
}
