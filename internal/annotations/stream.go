package annotations

import (
	"slices"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Stream holds the settings that a TCPIngress's annotations give. Nil means not set.
type Stream struct {
	Protocols, SNIs []string
	// Problems lists the values that were left out. Each would have narrowed the match.
	Problems []*findings.Finding
}

// ParseStream reads the annotations of a TCPIngress.
func ParseStream(annotations map[string]string, flavor kongspec.RouterFlavor) Stream {
	r := &reader{values: annotations}
	stream := Stream{
		Protocols: r.someOf(protocolsKey, "tcp", "tls", "tls_passthrough"),
		SNIs:      r.list(snisKey, strings.ToLower, flavor.MatchesSNI, "a server name that this router can match"),
	}
	if len(stream.Protocols) > 1 && slices.Contains(stream.Protocols, "tls_passthrough") {
		r.fail(protocolsKey, "one route cannot mix tls_passthrough with other protocols")
		stream.Protocols = nil
	}
	stream.Problems = r.problems
	return stream
}
