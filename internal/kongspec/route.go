package kongspec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// protocolFamilies holds the protocols that one route may mix.
var protocolFamilies = [][]string{{"http", "https"}, {"grpc", "grpcs"}, {"tcp", "tls", "udp"}, {"tls_passthrough"}, {"ws", "wss"}}

func checkProtocol(protocol string, edition Edition) error {
	if IsWebSocket(protocol) && edition != Enterprise {
		return fmt.Errorf("protocol %s needs Kong Enterprise", protocol)
	}
	return oneOf("a protocol", &protocol, slices.Concat(protocolFamilies...)...)
}

// RoutePath returns a route's path, literal or after "~" a regular expression, as Kong takes it.
func RoutePath(path string, flavor RouterFlavor) (string, error) {
	if pattern, isRegex := strings.CutPrefix(path, "~"); isRegex {
		pattern, err := RegexPath(pattern, flavor)
		return "~" + pattern, err
	}
	return NormalizePath(path)
}

// CheckMatch says why Kong would refuse what a route matches. The paths are RoutePath's.
func CheckMatch(r *kong.Route, target Target) error {
	protocols := protocolFamilies[0]
	if len(r.Protocols) > 0 {
		protocols = lo.FromSlicePtr(r.Protocols)
	}
	var problem error
	for _, protocol := range protocols {
		problem = cmp.Or(problem, checkProtocol(protocol, target.Edition))
	}
	problem = cmp.Or(problem, checkCriteria(r, protocols))
	for _, host := range r.Hosts {
		problem = cmp.Or(problem, valid("a host", host, IsRouteHost))
	}
	for _, method := range r.Methods {
		problem = cmp.Or(problem, valid("an HTTP method", method, IsMethod))
	}
	for _, name := range r.SNIs {
		problem = cmp.Or(problem, valid("a server name that this router can match", name, target.Flavor.MatchesSNI))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		problem = cmp.Or(problem, CheckHeaderMatch(name, r.Headers[name], target.Flavor))
	}
	for _, end := range slices.Concat(r.Sources, r.Destinations) {
		if end.IP == nil && end.Port == nil {
			return errors.New("a source or destination needs an ip or a port")
		}
		problem = cmp.Or(problem, checkAddressRange(end.IP, target.Flavor), between("a port", end.Port, 0, math.MaxUint16))
	}
	return problem
}

// checkCriteria checks which criteria stand beside which protocols.
func checkCriteria(r *kong.Route, protocols []string) error {
	secure := lo.Some(protocols, []string{"https", "grpcs", "tls", "tls_passthrough", "wss"})
	stream := slices.Contains(StreamProtocols, protocols[0])
	ofRequests, ofConnections := len(r.Hosts)+len(r.Paths)+len(r.Methods)+len(r.Headers), len(r.Sources)+len(r.Destinations)
	switch {
	case !slices.ContainsFunc(protocolFamilies, func(family []string) bool { return lo.Every(family, protocols) }):
		return fmt.Errorf("one route cannot mix the protocols %s", strings.Join(protocols, ", "))
	case stream && ofRequests > 0:
		return fmt.Errorf("a %s route cannot match on hosts, paths, methods or headers", protocols[0])
	case !stream && ofConnections > 0:
		return fmt.Errorf("a route for %s cannot match on sources or destinations", protocols[0])
	case len(r.Methods) > 0 && !strings.HasPrefix(protocols[0], "http"):
		return fmt.Errorf("a %s route cannot match on methods", protocols[0])
	case len(r.SNIs) > 0 && !secure:
		return errors.New("snis need a protocol with TLS")
	case len(r.SNIs) == 0 && protocols[0] == "tls_passthrough":
		return errors.New("a tls_passthrough route needs snis")
	case ofRequests+ofConnections+len(r.SNIs) == 0:
		return errors.New("it has nothing to match on")
	}
	return nil
}

// CheckHeaderMatch says why a route cannot match these values of a header.
func CheckHeaderMatch(name string, values []string, flavor RouterFlavor) error {
	switch {
	case !IsHeaderName(name) || strings.EqualFold(name, "host"):
		return fmt.Errorf("Kong cannot match on a header named %q", name) //nolint:staticcheck // It starts with a name.
	case len(values) == 0 || slices.Contains(values, ""):
		return errors.New("no value is given")
	case slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "\x00") }):
		return errNUL
	}
	for _, pattern := range headerPatterns(values, flavor) {
		if err := CheckHeaderRegex(pattern, flavor); err != nil {
			return err
		}
	}
	return nil
}

// MatchesSNI reports whether this router can match a TLS server name.
func (f RouterFlavor) MatchesSNI(name string) bool {
	return IsSNI(name) && (f != Traditional || !strings.Contains(name, "*"))
}

func checkAddressRange(text *string, flavor RouterFlavor) error {
	if text == nil {
		return nil
	}
	prefix, err := netip.ParsePrefix(*text)
	switch {
	case err != nil && (!isIP(*text) || strings.Contains(*text, "%")):
		return fmt.Errorf("%q is not an address or a CIDR range", *text)
	case flavor == Traditional:
	case strings.Contains(*text, ":") && strings.Contains(*text, "."):
		return fmt.Errorf("%q must be written as IPv4 or in hexadecimal alone", *text)
	case prefix != prefix.Masked() && (prefix.Addr().Is6() || prefix.Bits() == 0):
		// Kong clears the other bits by itself only in IPv4, and not all 32.
		return fmt.Errorf("the range %q must be written as %s", *text, prefix.Masked())
	}
	return nil
}

// MaxRouteValues bounds the hosts, paths and other values of one route together. The Rust routers
// descend once for each, and a worker crashes between 20,000 and 50,000.
const MaxRouteValues = 12_000

// CountValues returns what counts toward MaxRouteValues.
func CountValues(r *kong.Route) int {
	count := len(r.Hosts) + len(r.Paths) + len(r.Methods) + len(r.SNIs) + len(r.Sources) + len(r.Destinations)
	for _, values := range r.Headers {
		count += len(values)
	}
	return count
}

// CheckRouteSettings says why Kong would refuse a route's fields that take no part in its match.
func CheckRouteSettings(r *kong.Route) error {
	if status := r.HTTPSRedirectStatusCode; status != nil && !slices.Contains([]int{301, 302, 307, 308, 426}, *status) {
		return fmt.Errorf("https_redirect_status_code must be 301, 302, 307, 308 or 426, not %d", *status)
	}
	return cmp.Or(oneOf("path_handling", r.PathHandling, "v0", "v1"), between("regex_priority", r.RegexPriority, math.MinInt32, math.MaxInt32))
}
