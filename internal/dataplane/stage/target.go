package stage

import (
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/pluginschema"
	"github.com/kongrant/kongrant/internal/store"
)

// Kong is a gateway's edition, router flavor and plugin types.
type Kong = kongspec.Target

// Target is one Kong that a translation is for: what it is, and what it has accepted and refused.
// Gateways with equal targets can share a translation. The zero value is open-source Kong with its
// default router and no history.
type Target struct {
	Kong
	// OwnGateway says that the Kong serves one managed Gateway, Options.Gateway, and nothing else. It has
	// the expressions router and listens on each listener's own port, unmapped: a listener's port 80 is
	// port 80 of the Service and of Kong, in proxy_listen for HTTP and HTTPS and else in stream_listen.
	OwnGateway bool
	// Schemas makes a plugin invalid if the gateway would refuse its config. Other types are not checked.
	Schemas pluginschema.Set
	// Rejected holds the objects that Kong has refused in their present version.
	Rejected map[store.Ref]kongstate.Rejection
	// Accepted is the Memory of the last result that Kong accepted.
	Accepted kongstate.Memory
	// ServeWithoutBrokenGlobals leaves out a global plugin that cannot be built, instead of blocking
	// every route. It is for a caller who looks at Result.BrokenGlobals and knows what is running.
	ServeWithoutBrokenGlobals bool
}
