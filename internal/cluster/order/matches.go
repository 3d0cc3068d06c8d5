package order

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
)

// These bound the cost of comparing routes.
const maxMatches, maxPrefixLength = 16, 200

// match is a guess, on the wide side, at the requests that a rule takes. An empty host stands for any.
type match struct{ host, pathPrefix string }

func overlap(a, b []match) bool {
	return slices.ContainsFunc(a, func(x match) bool {
		return slices.ContainsFunc(b, func(y match) bool {
			sameHost := x.host == "" || y.host == "" || x.host == y.host
			return sameHost && (strings.HasPrefix(x.pathPrefix, y.pathPrefix) || strings.HasPrefix(y.pathPrefix, x.pathPrefix))
		})
	})
}

// matchIndex finds routes by each of their matches, and by its path alone under everyHost.
type matchIndex map[match][]*node

const everyHost = "*"

func (x matchIndex) set(n *node, matches []match) {
	if slices.Equal(n.matches, matches) {
		return
	}
	for _, m := range n.matches {
		for _, key := range []match{m, {everyHost, m.pathPrefix}} {
			if x[key] = removeOne(x[key], n); len(x[key]) == 0 {
				delete(x, key)
			}
		}
	}
	n.matches = matches
	for _, m := range matches {
		for _, key := range []match{m, {everyHost, m.pathPrefix}} {
			x[key] = append(x[key], n)
		}
	}
}

// fallbacks yields the routes that may take a match's path if nothing narrower does, the next in line first.
func (x matchIndex) fallbacks(m match) iter.Seq[*node] {
	hosts := []string{m.host, ""}
	if m.host == "" {
		hosts = []string{"", everyHost}
	}
	return func(yield func(*node) bool) {
		path := m.pathPrefix + "/"
		for length := len(path); length >= 0; length-- {
			for _, host := range hosts {
				for _, n := range x[match{host, path[:length]}] {
					if !yield(n) {
						return
					}
				}
			}
		}
	}
}

// summarize removes repeats, and replaces a long list by one match that covers it.
func summarize(matches []match) []match {
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.pathPrefix, b.pathPrefix))
	})
	if matches = slices.Compact(matches); len(matches) <= maxMatches {
		return matches
	}
	cover := matches[0]
	for _, m := range matches {
		if m.host != cover.host {
			cover.host = ""
		}
		for !strings.HasPrefix(m.pathPrefix, cover.pathPrefix) {
			cover.pathPrefix = cover.pathPrefix[:len(cover.pathPrefix)-1]
		}
	}
	return []match{cover}
}

// matchesOf returns nothing for an object that is not a route.
func matchesOf(entry *store.Entry) (matches []match) {
	if entry == nil || !slices.Contains(routeKinds, entry.Type) {
		return nil
	}
	switch object := entry.Object.(type) {
	case *networkingv1.Ingress:
		matches = ingressMatches(object.Spec)
	case *gatewayv1.HTTPRoute:
		matches = combine(object.Spec.Hostnames, httpRoutePrefixes(object.Spec.Rules))
	case *gatewayv1.GRPCRoute:
		matches = combine(object.Spec.Hostnames, nil)
	case *v1alpha1.KongRoute:
		prefixes := lo.Map(object.Spec.Paths, func(path string, _ int) string { return literalPrefix(strings.TrimPrefix(path, "~"), false) })
		matches = combine(object.Spec.Hosts, prefixes)
	default:
		// No path starts so. Stream routes overlap each other, and such HTTP routes as have no path.
		return []match{{pathPrefix: "stream"}}
	}
	if annotations.WidensMatch(entry.Annotations()) {
		return []match{{}}
	}
	return matches
}

func ingressMatches(spec networkingv1.IngressSpec) (matches []match) {
	if spec.DefaultBackend != nil {
		return []match{{}}
	}
	for _, rule := range spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			bySegment := ptr.Deref(path.PathType, networkingv1.PathTypeImplementationSpecific) != networkingv1.PathTypeImplementationSpecific
			text, isRegex := strings.CutPrefix(path.Path, "/~")
			matches = append(matches, match{literalHost(rule.Host), literalPrefix(text, bySegment && !isRegex)})
		}
	}
	return matches
}

func httpRoutePrefixes(rules []gatewayv1.HTTPRouteRule) (prefixes []string) {
	for _, rule := range rules {
		if len(rule.Matches) == 0 {
			return nil
		}
		for _, m := range rule.Matches {
			path := ptr.Deref(m.Path, gatewayv1.HTTPPathMatch{})
			prefixes = append(prefixes, literalPrefix(ptr.Deref(path.Value, ""), ptr.Deref(path.Type, "") != gatewayv1.PathMatchRegularExpression))
		}
	}
	return prefixes
}

// combine takes an empty list for any host, or any path.
func combine[Host ~string](hosts []Host, prefixes []string) (matches []match) {
	if len(hosts) == 0 || len(hosts) > maxMatches {
		hosts = []Host{""}
	}
	for _, host := range hosts {
		for _, prefix := range lo.CoalesceSliceOrEmpty(prefixes, []string{""}) {
			matches = append(matches, match{literalHost(string(host)), prefix})
		}
	}
	return matches
}

func literalHost(host string) string {
	if strings.ContainsAny(host, "*:") {
		return ""
	}
	return strings.ToLower(host)
}

// literalPrefix returns what every request for a path, which may be a regular expression, starts with.
// A path that matches bySegment ends in a slash, which keeps /app-1 apart from /app-10.
func literalPrefix(path string, bySegment bool) string {
	special := strings.IndexFunc(path, func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("/-_", c)
	})
	switch {
	case !strings.HasPrefix(path, "/") || strings.Contains(path, "|") || strings.Contains(path, "//") || strings.Contains(path, "/."):
		return ""
	case special < 0 && len(path) > maxPrefixLength || special > maxPrefixLength:
		return path[:maxPrefixLength]
	case special >= 0:
		return path[:special-1] // A quantifier applies to the character before it.
	case bySegment:
		return strings.TrimSuffix(path, "/") + "/"
	}
	return path
}
