// Package audit looks over a finished translation for sharing that is wider or more fragile than its
// owners may think. Its findings are warnings and infos, and change no configuration.
package audit

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Coverage reports whether the input holds every object of a kind in a namespace. Without that,
// nothing can be called unused.
type Coverage func(kind *store.Kind, namespace string) bool

// FileCoverage takes files to hold all of each namespace that they mention, and nothing of the others.
func FileCoverage(objects *store.Store) Coverage {
	mentioned := map[string]bool{}
	for entry := range objects.Entries() {
		mentioned[entry.Namespace] = true
	}
	return func(_ *store.Kind, namespace string) bool { return mentioned[namespace] }
}

type auditor struct {
	*translator.Result
	objects   *store.Store
	snapshot  *store.Snapshot
	options   translator.Options
	covers    Coverage
	instances *chain.Index
	found     []*findings.Finding
	// leftOut holds the namespaces with a route that an error keeps out. What that would use or admit is unknown.
	leftOut map[string]bool
}

// Run returns the findings, in no particular order, about a translation of the objects and the shares of its managed Gateways.
func Run(objects *store.Store, result *translator.Result, options translator.Options, covers Coverage, shares ...*translator.Result) []findings.Finding {
	// Its state is empty, so everything would look unused.
	if result.Unfit != nil {
		return nil
	}
	a := &auditor{Result: result, objects: objects, snapshot: objects.Snapshot(), options: options, covers: covers}
	kongs := append([]*translator.Result{result}, shares...)
	a.leftOut = namespacesLeftOut(kongs)
	// One share does not show what others use.
	if !result.OwnGateway {
		a.auditGrantUse(kongs)
		a.auditPassedOver()
		a.auditRollback()
	}
	for _, a.Result = range kongs {
		a.instances = chain.NewIndex(a.State.Plugins)
		users := a.usersOfPlugins()
		a.auditNarrowing(users)
		a.auditWidening(users)
		a.auditGlobalOverrides()
		a.auditAuthentication()
		a.auditAdmission()
		a.auditListeners()
		a.auditAnonymous()
		a.auditEndpoints()
	}
	return lo.FromSlicePtr(a.found)
}

func namespacesLeftOut(kongs []*translator.Result) map[string]bool {
	namespaces := map[string]bool{}
	for _, kong := range kongs {
		for _, f := range kong.Findings {
			if f.Reason == findings.HostnameNotOwned || f.Reason == findings.OverBudget {
				namespaces[f.Namespace] = true
			}
		}
	}
	return namespaces
}

// warn records a warning, and returns it to be completed.
func (a *auditor) warn(object *store.Entry, reason findings.Reason, format string, args ...any) *findings.Finding {
	finding := findings.Warningf(reason, format, args...)
	finding.Kind, finding.Namespace, finding.Name = object.Kind, object.Namespace, object.Name
	a.found = append(a.found, finding)
	return finding
}

// examples is how many names of a longer list a finding shows.
const examples = 3
