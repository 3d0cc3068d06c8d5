package translator

import (
	"cmp"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/entities"
	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/managed"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Options holds everything besides the objects that a translation depends on.
type Options = stage.Options

// Target is one Kong that a translation is for.
type Target = stage.Target

// Result is everything that a translation decided.
type Result struct {
	// TargetResult is that of the target whose configuration is emitted.
	*TargetResult
	// Checked holds the result of each Konnect control plane whose configuration is not emitted.
	Checked map[store.Ref]*TargetResult
	// Findings is ordered by severity and object.
	Findings []findings.Finding
	// References has a row for each plugin reference and each reference across namespaces.
	References []*kongstate.Reference
	// Plugins holds each KongPlugin and KongClusterPlugin that can run, whether or not anything uses it.
	Plugins map[store.Ref]*kongstate.Plugin
	// Foreign holds the plugins that may be another controller's, and so get no status or Events:
	// nothing on this gateway uses them, or they name another class.
	Foreign map[*store.Entry]bool
	// Licenses and UpstreamPolicies hold every object of those kinds, since one that is not used has a status too. A share lists no policies.
	Licenses, UpstreamPolicies []*store.Entry
	// Statuses is what the status of our Gateway API objects should say.
	Statuses gatewayapi.Statuses
	// OwnGateway says that this is the share of one managed Gateway, and so for the expressions router.
	OwnGateway bool
	Flavor     kongspec.RouterFlavor
	Managed    Managed
	// Operator is what was decided about Kong Operator's kinds.
	Operator entities.Outcome
	// Unfit is why no configuration can be made. Every State is then empty.
	Unfit error
	Reads store.Reads
}

// Managed is what was decided about the classes that give each Gateway a Kong. A share has only its own class and Gateway.
type Managed struct {
	Classes  []gatewayapi.Status[gatewayv1.GatewayClassStatus]
	Gateways []*store.Entry
	// Kong is what to deploy for a share's Gateway, or nil for nothing.
	Kong *managed.Kong
}

// TargetResult is what a translation decided for one Kong.
type TargetResult struct {
	State *kongstate.KongState
	// Withheld holds the instances that their routes would have if they were not blocked.
	Withheld []*kongstate.Instance
	// BrokenGlobals lists the global plugins that should run and cannot.
	BrokenGlobals []*store.Entry
	// Memory goes into the target's next translation once Kong has accepted State.
	Memory kongstate.Memory
	// Neighbours finds the objects that bear on one under review.
	Neighbours *Neighbours

	usedPlugins map[store.Ref]bool
}

// Check fails if the result must not be given to a gateway, or be taken for what a gateway would do.
func (r *Result) Check() error { return cmp.Or(r.Operator.Check(), r.Unfit) }
