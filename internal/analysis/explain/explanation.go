// Package explain says which plugins run for an object or a request, for whom, and why others do not.
package explain

import (
	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Explanation is the answer about one object or request.
type Explanation struct {
	Subject string `json:"subject"`
	// Unknown says what the user may not read in the cluster.
	Unknown []string `json:"unknown,omitempty"`
	// Notes are sentences about the answer as a whole.
	Notes   []string  `json:"notes,omitempty"`
	Traffic []Traffic `json:"traffic"`
	// MoreRoutes counts the routes past the limit.
	MoreRoutes int `json:"moreRoutes,omitzero"`
	// Outmatched lists the other routes that match the request, in the order that Kong tries them.
	Outmatched []effect.Route `json:"outmatched,omitempty"`
	// Findings are those about the object, less what Traffic already says.
	Findings []findings.Finding `json:"findings,omitempty"`
}

// Traffic is one or more routes on which the same things happen.
type Traffic struct {
	Routes []effect.Route `json:"routes"`
	Outcome
}

// Outcome is what happens to a route's requests.
type Outcome struct {
	Backends []store.Ref `json:"backends,omitempty"`
	// Blocked is why the route reaches no backend.
	Blocked *findings.Finding `json:"blocked,omitempty"`
	// Reported holds the controller's errors on the route's object, where the command cannot see their cause.
	Reported []findings.Finding `json:"reported,omitempty"`
	// Incomplete is set if plugins that the user may not read can run too.
	Incomplete bool `json:"incomplete,omitzero"`
	// RefusesAnonymous is the type of the plugin that turns away requests with no credentials.
	RefusesAnonymous string `json:"refusesAnonymous,omitempty"`
	// AnonymousAs is the consumer that such requests pass for.
	AnonymousAs *store.Ref `json:"anonymousAs,omitempty"`
	// Admits is empty if every consumer gets past the route's authentication.
	Admits []Admission `json:"admits,omitempty"`
	// Chains starts with the chain of all other callers, unless one consumer was asked about.
	Chains     []Chain  `json:"chains"`
	NotRunning []Idle   `json:"notRunning,omitempty"`
	Notes      []string `json:"notes,omitempty"`
}

// Chain is the plugins that run for some callers, in Kong's order.
type Chain struct {
	// Consumers is empty for anonymous callers and the consumers that no other chain names.
	Consumers []store.Ref `json:"consumers,omitempty"`
	Plugins   []Step      `json:"plugins"`
}

// Step is a plugin that runs.
type Step struct {
	Origin
	// Priority is absent for a plugin that is not bundled with Kong.
	Priority *int `json:"priority,omitempty"`
	// NamedBy lists the objects that ask for the plugin, besides the chain's consumers.
	NamedBy  []store.Ref      `json:"namedBy,omitempty"`
	Grants   []store.Ref      `json:"grants,omitempty"`
	Config   []effect.Setting `json:"config,omitempty"`
	Outranks []Origin         `json:"outranks,omitempty"`
}

// Origin is where a plugin instance comes from.
type Origin struct {
	Type string `json:"type"`
	// Source is the plugin object, or the route's object for a plugin made from its settings.
	Source store.Ref `json:"source"`
	Scope  string    `json:"scope"`
}

// Idle is a plugin that is declared and does not run.
type Idle struct {
	Plugin  store.Ref   `json:"plugin"`
	NamedBy []store.Ref `json:"namedBy,omitempty"`
	// Reason is a finding's reason, a chain.Cause, NoCaller or OtherCallers.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// The reasons why a plugin that runs only for the callers that name it does not run.
const (
	NoCaller     = "NoCaller"
	OtherCallers = "OtherCallers"
)
