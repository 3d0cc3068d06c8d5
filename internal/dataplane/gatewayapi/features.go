package gatewayapi

import (
	"slices"

	"github.com/samber/lo"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// claimed holds what a GatewayClass says it supports. The conformance suite runs the tests of each.
var claimed = []features.FeatureName{
	features.SupportGateway, features.SupportGatewayPort8080, features.SupportGatewayAddressEmpty,
	features.SupportReferenceGrant, features.SupportBackendTLSPolicy, features.SupportListenerSet, features.SupportHTTPRouteCORS,
	features.SupportGRPCRoute, features.SupportGRPCRouteNamedRouteRule,
	features.SupportHTTPRoute, features.SupportHTTPRouteNamedRouteRule, features.SupportHTTPRouteMethodMatching,
	features.SupportHTTPRouteResponseHeaderModification, features.SupportHTTPRouteHostRewrite, features.SupportHTTPRoutePathRewrite,
	features.SupportHTTPRoutePathRedirect, features.SupportHTTPRoutePortRedirect, features.SupportHTTPRouteSchemeRedirect,
	features.SupportHTTPRoute303RedirectStatusCode, features.SupportHTTPRoute307RedirectStatusCode, features.SupportHTTPRoute308RedirectStatusCode,
	features.SupportHTTPRouteRequestTimeout, features.SupportHTTPRouteBackendTimeout, features.SupportHTTPRouteBackendProtocolWebSocket,
}

// supportedFeatures is sorted, as the API asks.
func supportedFeatures(flavor kongspec.RouterFlavor, more ...features.FeatureName) []gatewayv1.SupportedFeature {
	names := lo.Union(claimed, more)
	if flavor != kongspec.Traditional {
		names = append(names, features.SupportGatewayHTTPListenerIsolation)
	}
	if flavor == kongspec.Expressions {
		names = append(names, features.SupportHTTPRouteQueryParamMatching)
	}
	slices.Sort(names)
	return lo.Map(names, func(name features.FeatureName, _ int) gatewayv1.SupportedFeature {
		return gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(name)}
	})
}
