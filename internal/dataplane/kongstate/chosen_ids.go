package kongstate

import (
	"regexp"
	"strings"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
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
	return kongspec.IsName(name) && !isUUID(name) && !reservedName.MatchString(name)
}

// ChooseID asks for an id for an object's service or route. If that cannot be had, the entity keeps
// the one that follows from its name.
func (b *Builder) ChooseID(object *store.Entry, id string) {
	if isUUID(id) && !reservedID.MatchString(id) {
		put(&b.declared.ids, object, strings.ToLower(id))
	} else if id != "" {
		b.Report(object, findings.Errorf(findings.InvalidObject, "id %q is not a UUID or is reserved, so it is not used", id).At("spec.id"))
	}
}

func (b *Builder) settleChosenIDs() {
	if len(b.declared.ids) > 0 {
		settleIDs(b, ServiceID, b.state.Services, func(s *Service) (**string, *store.Entry) { return &s.ID, s.Source })
		settleIDs(b, RouteID, b.state.Routes, func(r *Route) (**string, *store.Entry) { return &r.ID, r.Source })
	}
}

// settleIDs never lets a chosen id displace one that follows from a name, which anyone can work out.
func settleIDs[T any](b *Builder, kind NameKind, entities []T, idOf func(T) (**string, *store.Entry)) {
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
		chosen := b.declared.ids[owner]
		delete(b.declared.ids, owner) // Of a route in several parts, the first gets it.
		if holder := derived[chosen]; holder == nil && chosen != "" {
			claims = append(claims, claim{chosen, id, owner})
		} else if holder != nil && holder != owner {
			b.Report(owner, nameTaken(kind, chosen, holder).At("spec.id"))
		}
	}
	for _, won := range settle(b, kind, claims, func(c claim) (string, *store.Entry) { return c.chosen, c.owner },
		func(loser, winner claim) {
			b.Report(loser.owner, nameTaken(kind, loser.chosen, winner.owner).At("spec.id"))
		}) {
		*won.id = &won.chosen
	}
}
