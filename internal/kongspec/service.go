package kongspec

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
)

// CheckService says why Kong would refuse a service. usesCertificates tells of those that it names.
func CheckService(s *kong.Service, usesCertificates bool, edition Edition) error {
	protocol := lo.FromPtrOr(s.Protocol, "http")
	switch {
	case (usesCertificates || s.TLSVerify != nil || s.TLSVerifyDepth != nil) && !VerifiesTLS(protocol):
		return fmt.Errorf("certificates and TLS verification need protocol https or tls, not %s", protocol)
	case s.Path != nil && slices.Contains([]string{"tcp", "tls", "udp", "grpc", "grpcs"}, protocol):
		return fmt.Errorf("a %s service has no path", protocol)
	}
	const longestTimeout = math.MaxInt32 - 1
	return cmp.Or(
		checkProtocol(protocol, edition),
		valid("a host", s.Host, IsHost),
		valid("a URL path", s.Path, IsServicePath),
		between("the port", s.Port, 0, math.MaxUint16),
		between("retries", s.Retries, 0, math.MaxInt16),
		between("connect_timeout", s.ConnectTimeout, 1, longestTimeout),
		between("read_timeout", s.ReadTimeout, 1, longestTimeout),
		between("write_timeout", s.WriteTimeout, 1, longestTimeout),
		between("tls_verify_depth", s.TLSVerifyDepth, 0, 64),
	)
}
