package suggest

import (
	"fmt"

	"github.com/kongrant/kongrant/internal/store"
)

// existing is what a suggestion has to respect of the grants that are there.
type existing struct {
	names map[store.Ref]bool
	// invalid describes the faulty grants of each namespace.
	invalid map[string][]string
}

func existingIn(objects *store.Snapshot) existing {
	e := existing{map[store.Ref]bool{}, map[string][]string{}}
	for _, grant := range objects.Grants() {
		e.names[grant.Ref] = true
		describe := func(fault string) {
			e.invalid[grant.Namespace] = append(e.invalid[grant.Namespace], fmt.Sprintf("%s is invalid: %s", grant.Ref, fault))
		}
		if grant.Entry.Defect != nil {
			describe(grant.Entry.Defect.Message)
		} else if len(grant.Problems) > 0 {
			describe(grant.Problems[0].Message)
		}
	}
	return e
}

// place returns a free name for a new grant, and notes on the grants that may have been meant to do its job.
func (e existing) place(wanted store.Ref) (free store.Ref, notes []string) {
	// An earlier suggestion that someone has edited since may permit other things now.
	free = wanted
	for n := 2; e.names[free]; n++ {
		free.Name = fmt.Sprintf("%s-%d", wanted.Name, n)
	}
	if free != wanted {
		notes = append(notes, fmt.Sprintf("%s has its usual name and does not allow all of this; that grant stays as it is", wanted))
	}
	// What an invalid grant was meant to permit cannot be read from it, so any in the namespace may be the cause.
	if invalid := e.invalid[wanted.Namespace]; len(invalid) > 0 {
		notes = append(notes, "It may be needed only because "+invalid[0])
		if len(invalid) > 1 {
			notes = append(notes, fmt.Sprintf("Namespace %s has %d invalid grants; kongrant check lists them", wanted.Namespace, len(invalid)))
		}
	}
	return free, notes
}
