package status

import (
	"reflect"

	"github.com/kongrant/kongrant/internal/store"
)

// checklist remembers the statuses that were found right, as nearly all are again.
type checklist struct {
	right map[*store.Entry]check

	// accepted and addresses are what any Set may take from a Report besides the translation.
	accepted  bool
	addresses []string
}

type check struct {
	latest store.Object
	basis  any
}

func (c *checklist) startRound(report Report) {
	if c.right == nil || c.accepted != report.Accepted || !reflect.DeepEqual(c.addresses, report.Addresses) {
		c.right, c.accepted, c.addresses = map[*store.Entry]check{}, report.Accepted, report.Addresses
	}
}

// isRight reports whether the update would leave the latest version of its object as it is.
func (c *checklist) isRight(update Update, latest store.Object) bool {
	last, known := c.right[update.Object]
	right := known && last.latest == latest && reflect.DeepEqual(last.basis, update.Basis) || desired(update, latest) == nil
	if right && update.Basis != nil {
		c.right[update.Object] = check{latest, update.Basis}
	}
	return right
}
