// Package audit looks over a finished translation for sharing that is wider or more fragile than its
// owners may think. Its findings are warnings and infos, and change no configuration.
package audit

import (
	"fmt"
	"strings"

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
	found     []findings.Finding
}

// Run returns the findings, in no particular order, about a translation of the objects and the shares of its managed Gateways.
func Run(objects *store.Store, result *translator.Result, options translator.Options, covers Coverage, shares ...*translator.Result) []findings.Finding {
	a := &auditor{Result: result, objects: objects, snapshot: objects.Snapshot(), options: options, covers: covers}
	kongs := append([]*translator.Result{result}, shares...)
	// One share does not show what others use.
	if !result.OwnGateway {
		a.auditGrantUse(kongs)
		a.auditPassedOver()
		a.auditRollback()
	}
	for _, a.Result = range kongs {
		a.auditKong()
	}
	return a.found
}

func (a *auditor) auditKong() {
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

func (a *auditor) report(object *store.Entry, severity findings.Severity, finding *findings.Finding) {
	finding.Severity, finding.Kind, finding.Namespace, finding.Name = severity, object.Kind, object.Namespace, object.Name
	a.found = append(a.found, *finding)
}

// examples is how many names of a longer list a finding shows.
const examples = 3

// some lists the first names of total.
func some(names []string, total int) string {
	names = names[:min(len(names), examples)]
	text := strings.Join(names, ", ")
	if total > len(names) {
		text += fmt.Sprintf(" and %d more", total-len(names))
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
