package annotations

import (
	"math"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Service holds the settings that a Service's annotations give. Nil and "" mean not set.
type Service struct {
	Protocol, Path, HostHeader                         *string
	ConnectTimeout, ReadTimeout, WriteTimeout, Retries *int

	TLSVerify      *bool
	TLSVerifyDepth *int
	// These name objects in the Service's namespace.
	CASecrets, CAConfigMaps                 []string
	ClientCert, UpstreamPolicy, KongIngress string

	// ServiceUpstream sends traffic to the Service's own address instead of to its pods.
	ServiceUpstream *bool

	// Problems lists the values that were left out. The Service must not be reached without them.
	Problems []*findings.Finding
}

// ParseService reads a Service's annotations.
func ParseService(annotations map[string]string) Service {
	const longestTimeout = math.MaxInt32 - 1
	r := &reader{values: annotations}
	service := Service{
		Protocol:        r.oneOf(protocolKey, "http", "https", "grpc", "grpcs", "tcp", "tls", "udp", "ws", "wss"),
		Path:            r.checked(pathKey, kongspec.IsServicePath, `a URL path that starts with "/"`),
		HostHeader:      r.checked(hostHeaderKey, kongspec.IsHostPort, "a host"),
		ConnectTimeout:  r.number(connectTimeoutKey, 1, longestTimeout),
		ReadTimeout:     r.number(readTimeoutKey, 1, longestTimeout),
		WriteTimeout:    r.number(writeTimeoutKey, 1, longestTimeout),
		Retries:         r.number(retriesKey, 0, math.MaxInt16),
		TLSVerify:       r.flag(tlsVerifyKey),
		TLSVerifyDepth:  r.number(tlsVerifyDepthKey, 0, 64),
		CASecrets:       r.list(caSecretsKey, strings.TrimSpace, isObjectName, "the name of a Secret"),
		CAConfigMaps:    r.list(caConfigMapsKey, strings.TrimSpace, isObjectName, "the name of a ConfigMap"),
		ClientCert:      lo.FromPtr(r.checked(clientCertKey, isObjectName, "the name of a Secret")),
		UpstreamPolicy:  lo.FromPtr(r.checked(upstreamPolicyKey, isObjectName, "the name of a KongUpstreamPolicy")),
		KongIngress:     lo.FromPtr(r.checked(overrideKey, isObjectName, "the name of a KongIngress")),
		ServiceUpstream: r.flag(serviceUpstreamKey),
	}
	if (service.CASecrets != nil || service.CAConfigMaps != nil) && !lo.FromPtr(service.TLSVerify) {
		r.fail(tlsVerifyKey, `must be "true" for the CA certificates to be used`)
	}
	service.Problems = r.problems
	return service
}

// CheckTLS refuses settings that promise TLS protections which Kong cannot give over this protocol.
func (s *Service) CheckTLS(protocol string) *findings.Finding {
	var key string
	switch {
	case kongspec.VerifiesTLS(protocol):
		return nil
	case lo.FromPtr(s.TLSVerify):
		key = tlsVerifyKey
	case s.ClientCert != "":
		key = clientCertKey
	default:
		return nil
	}
	return findings.Errorf(findings.InvalidAnnotation, "%s needs %s to be https or tls, and it is %s", key, protocolKey, protocol).At(field(key))
}
