// Package claims settles what several objects can claim and only one can have: names, ids and hosts.
package claims

import (
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Settle gives each name to one claimant: its present holder, else the oldest. It returns the
// claimants that lost nothing, in order, and calls lost for each other. An empty name is no claim.
func Settle[T any](in *stage.Input, kind kongstate.NameKind, claimants []T, claim func(T) (string, *store.Entry), lost func(loser, winner T)) []T {
	holders := make(map[string]kongstate.Holder, len(claimants))
	var losers []int
	for i, claimant := range claimants {
		name, owner := claim(claimant)
		if name == "" {
			continue
		}
		if rival, taken := holders[name]; taken {
			if _, rivalOwner := claim(claimants[rival.Index]); !outranks(in, kind, name, owner, rivalOwner) {
				losers = append(losers, i)
				continue
			}
			losers = append(losers, rival.Index)
		}
		holders[name] = kongstate.Holder{Owner: &owner.Ref, Index: i}
	}
	in.Holders[kind] = holders
	if len(losers) == 0 {
		return claimants
	}
	slices.Sort(losers)
	winners := make([]T, 0, len(claimants)-len(losers))
	for i, claimant := range claimants {
		if len(losers) == 0 || losers[0] != i {
			winners = append(winners, claimant)
			continue
		}
		losers = losers[1:]
		name, _ := claim(claimant)
		lost(claimant, claimants[holders[name].Index])
	}
	return winners
}

// Unique is Settle for claimants that are simply left out if they lose. field is where they make the claim.
func Unique[T any](in *stage.Input, kind kongstate.NameKind, field string, claimants []T, claim func(T) (string, *store.Entry)) []T {
	return Settle(in, kind, claimants, claim, func(loser, winner T) {
		name, object := claim(loser)
		_, holder := claim(winner)
		in.Report(object, NameTaken(kind, name, holder).At(field))
	})
}

func outranks(in *stage.Input, kind kongstate.NameKind, name string, owner, rival *store.Entry) bool {
	if present, held := in.Options.Accepted.Holder(kind, name); held && (present == owner.Ref || present == rival.Ref) {
		return present != rival.Ref
	}
	return store.CompareAge(owner, rival) < 0
}

// NameTaken is the finding for the loser of a name that is no secret.
func NameTaken(kind kongstate.NameKind, name string, winner *store.Entry) *findings.Finding {
	return findings.Errorf(findings.Conflict, "%s %q is already taken", kind, name).WithHint("%s holds it", winner.Ref)
}
