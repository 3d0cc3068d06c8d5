package status

import (
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/store"
)

// backlog holds the objects whose status may be wrong, so that one Kong's news costs no look at the others' objects.
type backlog struct {
	due map[*store.Entry]bool
	// covered holds the objects of each Kong's last report. Their updates would keep that report's translation alive.
	covered map[types.NamespacedName][]*store.Entry
}

// emitted holds a report's updates, once a round has asked for them.
type emitted struct {
	updates []Update
	known   bool
}

// take makes due the objects of each report that is new, and those of the report that it replaces.
func (b *backlog) take(reports []Report) {
	kept := lo.SliceToMap(reports, func(report Report) (types.NamespacedName, bool) { return report.gateway, report.emitted.known })
	for gateway, objects := range b.covered {
		if !kept[gateway] {
			b.add(objects)
			delete(b.covered, gateway)
		}
	}
	for _, report := range reports {
		if !report.emitted.known {
			*report.emitted = emitted{updatesOf(report), true}
			b.covered[report.gateway] = lo.Map(report.emitted.updates, func(update Update, _ int) *store.Entry { return update.Object })
			b.add(b.covered[report.gateway])
		}
	}
}

func (b *backlog) add(objects []*store.Entry) {
	for _, object := range objects {
		b.due[object] = true
	}
}

// updates returns one Update for each object that is due, which the reports of several Kongs may cover, and the objects that none covers.
func (b *backlog) updates(reports []Report) (updates []Update, uncovered []*store.Entry) {
	places := make(map[*store.Entry]int, len(b.due))
	for _, report := range reports {
		for _, update := range report.emitted.updates {
			if !b.due[update.Object] {
				continue
			}
			if place, known := places[update.Object]; known {
				updates[place] = combine(updates[place], update)
			} else {
				places[update.Object], updates = len(updates), append(updates, update)
			}
		}
	}
	return updates, lo.Filter(lo.Keys(b.due), func(object *store.Entry, _ int) bool { return !lo.HasKey(places, object) })
}

func updatesOf(report Report) (updates []Update) {
	for _, source := range sources {
		source(report, func(update Update) {
			update.accepted = report.Accepted
			if update.Basis != nil && report.OwnGateway {
				// The checklist follows only the first report.
				update.Basis = [2]any{update.Basis, report.Accepted}
			}
			updates = append(updates, update)
		})
	}
	return updates
}

// combine lets a fault on any Kong show, and otherwise that some Kong has taken the object.
func combine(first, next Update) Update {
	switch {
	case first.Partial:
		both := Update{Object: first.Object, Set: func(object store.Object) { first.Set(object); next.Set(object) }, Partial: true, Urgent: next.Urgent}
		if first.Basis != nil && next.Basis != nil {
			both.Basis = [2]any{first.Basis, next.Basis}
		}
		return both
	case next.Urgent && !first.Urgent, first.Urgent == next.Urgent && next.accepted && !first.accepted:
		return next
	}
	return first
}
