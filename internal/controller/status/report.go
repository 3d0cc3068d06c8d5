// Package status tells the owners of objects what became of them, in status and in Events.
package status

import (
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/provision"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Report is one translation, as the owners of its objects may see it.
type Report struct {
	*translator.Result
	// Accepted is set once a Kong node has taken the configuration. Until then nothing new is programmed.
	Accepted bool
	// Findings is the Result's, less those about the plugins that may be another controller's.
	Findings []findings.Finding
	// About holds the errors and warnings on each object that is ours, gravest first. Only their
	// Message may be shown, never their Hint.
	About map[*store.Entry][]*findings.Finding
	// Addresses holds the proxy's IP addresses and host names. It is nil while they are unknown.
	Addresses []string
	// UDPAddresses is the same for UDP, which a Service of its own may carry.
	UDPAddresses []string
	// GatewayAPI is the release of the cluster's CRDs.
	GatewayAPI cluster.GatewayAPIRelease
	// Watches reports whether the controller sees the objects of a kind in a namespace.
	Watches func(kind *store.Kind, namespace string) bool
	// Get returns the present version of an object, or nil.
	Get func(store.Ref) *store.Entry
	// ElectionID tells this installation's entry in a KongLicense's status from others'.
	ElectionID string

	// gateway has no name for the shared Kong.
	gateway types.NamespacedName
	emitted *emitted
	// published holds the addresses of each Service that a Gateway may name.
	published map[string][]string
	// seen is set for the share of a managed Gateway.
	seen *provision.Observation
	// isManaged reports whether a parent leads to a managed Gateway. It is nil unless this controller deploys their Kongs.
	isManaged func(parent store.Ref) bool
}

// kinds has them by the name that a finding gives.
var kinds = lo.KeyBy(store.Kinds(), func(kind *store.Kind) string { return kind.Kind })

// NewReport sorts a result's findings by object. The store is the one that the result was made from.
func NewReport(result *translator.Result, objects *store.Store) Report {
	report := Report{Result: result, About: map[*store.Entry][]*findings.Finding{}}
	for i := range result.Findings {
		finding := &result.Findings[i]
		var object *store.Entry
		if kind := kinds[finding.Kind]; kind != nil {
			object = objects.Get(kind.Ref(finding.Namespace, finding.Name))
		}
		if result.Foreign[object] {
			continue
		}
		report.Findings = append(report.Findings, *finding)
		if object != nil && finding.Severity != findings.Info && finding.Reason != findings.NoIngressClass {
			report.About[object] = append(report.About[object], finding)
		}
	}
	return report
}

// Update is the status that one object should have.
type Update struct {
	Object *store.Entry
	// Set changes the status of a copy of the object, which comes with the status it has now. If
	// that leaves it as it was, nothing is written.
	Set func(store.Object)
	// Basis, unless nil, stands for all that Set takes from the translation. While it and the
	// object's status stay the same, a status that was found right is not worked out again.
	Basis any
	// Urgent puts the write ahead of those that bring only good news.
	Urgent bool
	// Paced merges a long run of changes to the status into few writes.
	Paced bool
	// Partial says that Set leaves alone what the reports of other Kongs have to say.
	Partial bool

	// accepted is that of the report.
	accepted bool
}

// Source emits at most one Update for each object of the kinds that it is responsible for.
type Source func(report Report, emit func(Update))

// sources has an element for each family of kinds.
var sources = []Source{
	ingressAddresses, kongConditions, operatorConditions, classStatuses, gatewayStatuses, listenerSetStatuses,
	routeStatuses, policyStatuses, licenseStatuses, upstreamPolicyStatuses, undeployedGateways,
}
