package annotations

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/pkg/findings"
)

// MaxHostAliases bounds a list that every route of the object repeats.
const MaxHostAliases = 256

// maxRepeatedBytes bounds what all paths of an object repeat of its annotations.
const maxRepeatedBytes = 16 << 20

// Route holds the settings that a route object's annotations give. Nil means not set.
type Route struct {
	Protocols, Methods, SNIs, HostAliases []string
	Headers                               map[string][]string

	StripPath, PreserveHost, RequestBuffering, ResponseBuffering *bool
	RedirectStatus, RegexPriority                                *int
	PathHandling                                                 *string

	// RegexPrefix marks an Ingress path as a regular expression.
	RegexPrefix string
	// Rewrite is the upstream path, as a request-transformer template.
	Rewrite string

	// Problems lists the values that were left out. The routes must not be served without them.
	Problems []*findings.Finding
	// MatchWidened is set if one of those values would have narrowed the match, and Lost counts those that rank it.
	MatchWidened bool
	Lost         Criteria
	// AliasesLost is set if the host aliases are among them. MeantAliases is then a guess, or nil.
	AliasesLost  bool
	MeantAliases []string
}

// ParseRoute reads the annotations of an Ingress or of a Gateway API route.
func ParseRoute(annotations map[string]string, flavor kongspec.RouterFlavor) Route {
	r := &reader{values: annotations}
	route := Route{
		Protocols: r.protocols(),
		Methods:   r.list(methodsKey, strings.ToUpper, kongspec.IsMethod, "an HTTP method"),
		SNIs:      r.list(snisKey, strings.ToLower, flavor.MatchesSNI, "a server name that this router can match"),
		Headers:   r.headers(flavor),
	}
	route.dropUnmatchable(r)
	if route.MatchWidened = len(r.problems) > 0; route.MatchWidened {
		route.Lost = route.lostFrom(r)
	}

	route.HostAliases = r.list(hostAliasesKey, strings.ToLower, kongspec.IsRouteHost, "a host")
	if len(route.HostAliases) > MaxHostAliases {
		r.fail(hostAliasesKey, "it lists %d hosts, and the limit is %d", len(route.HostAliases), MaxHostAliases)
		route.HostAliases = nil
	}
	if aliases := r.values[hostAliasesKey]; route.HostAliases == nil && len(split(aliases, ",")) > 0 {
		route.AliasesLost, route.MeantAliases = true, MeantHosts(aliases)
	}
	route.StripPath = r.flag(stripPathKey)
	route.PreserveHost = r.flag(preserveHostKey)
	route.RequestBuffering = r.flag(requestBufferingKey)
	route.ResponseBuffering = r.flag(responseBufferingKey)
	route.RegexPriority = r.number(regexPriorityKey, math.MinInt32, math.MaxInt32)
	route.PathHandling = r.oneOf(pathHandlingKey, "v0", "v1")
	route.RegexPrefix = lo.CoalesceOrEmpty(r.text(regexPrefixKey), "/~")
	route.Rewrite = r.rewrite()
	if status := r.oneOf(redirectStatusKey, "301", "302", "307", "308", "426"); status != nil {
		route.RedirectStatus = new(lo.Must(strconv.Atoi(*status)))
	}
	if lo.FromPtr(r.flag(forceSSLRedirectKey)) {
		// It outranks the protocols, so that listing http there cannot switch the redirect off.
		route.Protocols = []string{route.secureProtocol()}
		route.RedirectStatus = lo.CoalesceOrEmpty(route.RedirectStatus, new(302))
	}
	if route.IsGRPC() {
		// Kong cannot strip a gRPC path, which is the method's name.
		route.StripPath = new(false)
	}
	route.Problems = r.problems
	return route
}

// ParseRouteOfPaths is ParseRoute for an object with any number of paths, each of which may become a route.
func ParseRouteOfPaths(annotations map[string]string, paths int, flavor kongspec.RouterFlavor) Route {
	route, size := ParseRoute(annotations, flavor), 0
	for key, value := range annotations {
		if isOurs(key) {
			size += len(key) + len(value)
		}
	}
	if size*paths <= maxRepeatedBytes {
		return route
	}
	problem := findings.Errorf(findings.InvalidAnnotation, "its %d paths would repeat more than %d MiB of annotations", paths, maxRepeatedBytes>>20)
	return Route{
		RegexPrefix: route.RegexPrefix, MatchWidened: true, Lost: AnyCriteria, AliasesLost: route.AliasesLost || route.HostAliases != nil,
		Problems: []*findings.Finding{problem.At("metadata.annotations").WithHint("split it")},
	}
}

// IsGRPC reports whether the protocols are gRPC's.
func (s *Route) IsGRPC() bool { return slices.ContainsFunc(s.Protocols, isGRPC) }

func isGRPC(protocol string) bool { return strings.HasPrefix(protocol, "grpc") }

// IsWebSocket reports whether the protocols are Kong Enterprise's for WebSockets.
func (s *Route) IsWebSocket() bool { return slices.ContainsFunc(s.Protocols, kongspec.IsWebSocket) }

func (s *Route) secureProtocol() string {
	switch {
	case s.IsGRPC():
		return "grpcs"
	case s.IsWebSocket():
		return "wss"
	}
	return "https"
}

// dropUnmatchable removes criteria that Kong does not allow beside the protocols.
func (s *Route) dropUnmatchable(r *reader) {
	if s.IsGRPC() && s.Methods != nil {
		r.fail(methodsKey, "a gRPC route cannot match on methods")
		s.Methods = nil
	}
	if s.IsWebSocket() && s.Methods != nil {
		r.fail(methodsKey, "a WebSocket route cannot match on methods")
		s.Methods = nil
	}
	secure := s.Protocols == nil || slices.Contains(s.Protocols, s.secureProtocol())
	if !secure && s.SNIs != nil {
		r.fail(snisKey, "server names need https or grpcs in %s", protocolsKey)
		s.SNIs = nil
	}
}

func (r *reader) protocols() []string {
	protocols := r.someOf(protocolsKey, slices.Concat(kongspec.HTTPProtocols, kongspec.WebSocketProtocols)...)
	if ws := lo.CountBy(protocols, kongspec.IsWebSocket); ws > 0 && ws < len(protocols) {
		r.fail(protocolsKey, "one route cannot mix ws or wss with other protocols")
		return nil
	}
	if grpc := lo.CountBy(protocols, isGRPC); grpc > 0 && grpc < len(protocols) {
		r.fail(protocolsKey, "one route cannot serve both HTTP and gRPC")
		return nil
	}
	return protocols
}

func isHeaderKey(key string) bool { return strings.HasPrefix(key, headersPrefix) }

func (r *reader) headers(flavor kongspec.RouterFlavor) map[string][]string {
	var headers map[string][]string
	separator := lo.CoalesceOrEmpty(r.values[headersSeparatorKey], ",")
	for _, key := range keysWhere(r.values, isHeaderKey) {
		name, values := strings.TrimPrefix(key, headersPrefix), split(r.values[key], separator)
		if err := kongspec.CheckHeaderMatch(name, values, flavor); err != nil {
			r.fail(key, "%s", err)
			continue
		}
		lazy.Set(&headers, name, values)
	}
	return headers
}

// rewrite turns $1 into a reference to a capture and \$ into a dollar sign. All else stays text.
func (r *reader) rewrite() string {
	rest := r.text(rewriteKey)
	if _, set := r.values[rewriteKey]; set && rest == "" {
		return "/"
	}
	if rest != "" && rest[0] != '/' && rest[0] != '$' {
		r.fail(rewriteKey, `%q starts with neither "/" nor a capture such as $1`, rest)
		return ""
	}
	var template strings.Builder
	for rest != "" {
		text, after, found := cutUnescapedDollar(rest)
		text = kongspec.TemplateText(strings.ReplaceAll(text, `\$`, "$"))
		rest = strings.TrimLeft(after, "0123456789")
		template.WriteString(text)
		if !found {
			break
		}
		if rest == after {
			r.fail(rewriteKey, `"$" must be followed by the number of a capture group, or written \$`)
			return ""
		}
		template.WriteString("$(uri_captures[" + strings.TrimSuffix(after, rest) + "])")
	}
	return template.String()
}

func cutUnescapedDollar(text string) (before, after string, found bool) {
	for i := range len(text) {
		if text[i] == '$' && (i == 0 || text[i-1] != '\\') {
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}
