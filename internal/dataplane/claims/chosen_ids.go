package claims

import (
	"maps"
	"regexp"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
)

// blockedPrefix starts the name of a route that cannot have its own.
const blockedPrefix = "blocked~"

// These are the names and ids of blocked routes, and of those that stand in for others during a push.
var (
	reservedName = regexp.MustCompile(`^(blocked|closed|probe)~`)
	reservedID   = regexp.MustCompile(`^0000.{10}5`)
)

// CanChooseName reports whether users may give a service or route this name. Kong would take a UUID
// for an id, perhaps that of another's entity.
func CanChooseName(name string) bool {
	return kongspec.IsName(name) && !kongstate.IsUUID(name) && !reservedName.MatchString(name)
}

// CanChooseID reports whether users may give a service or route this id.
func CanChooseID(id string) bool { return kongstate.IsUUID(id) && !reservedID.MatchString(id) }

// SettleChosenIDs gives services and routes the ids that their objects ask for. If an id cannot be
// had, the entity keeps the one that follows from its name.
func SettleChosenIDs(in *stage.Input, traffic kongstate.Traffic, chosen map[*store.Entry]string) {
	if len(chosen) > 0 {
		settleIDs(in, kongstate.ServiceID, maps.Clone(chosen), traffic.Services, func(s *kongstate.Service) (**string, *store.Entry) { return &s.ID, s.Source })
		settleIDs(in, kongstate.RouteID, maps.Clone(chosen), traffic.Routes, func(r *kongstate.Route) (**string, *store.Entry) { return &r.ID, r.Source })
	}
}

// settleIDs never lets a chosen id displace one that follows from a name, which anyone can work out.
func settleIDs[T any](in *stage.Input, kind kongstate.NameKind, wanted map[*store.Entry]string, entities []T, idOf func(T) (**string, *store.Entry)) {
	type claim struct {
		chosen string
		id     **string
		owner  *store.Entry
	}
	derived := make(map[string]*store.Entry, len(entities))
	for _, entity := range entities {
		id, owner := idOf(entity)
		derived[**id] = owner
	}
	var claims []claim
	for _, entity := range entities {
		id, owner := idOf(entity)
		chosen := wanted[owner]
		delete(wanted, owner) // Of a route in several parts, the first gets it.
		if holder := derived[chosen]; holder == nil && chosen != "" {
			claims = append(claims, claim{chosen, id, owner})
		} else if holder != nil && holder != owner {
			in.Report(owner, NameTaken(kind, chosen, holder).At("spec.id"))
		}
	}
	for _, won := range Unique(in, kind, "spec.id", claims, func(c claim) (string, *store.Entry) { return c.chosen, c.owner }) {
		*won.id = &won.chosen
	}
}
