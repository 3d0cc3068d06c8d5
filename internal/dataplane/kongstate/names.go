package kongstate

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// NameKind is a set of names that must be unique on a gateway. A type of credential is one too.
type NameKind string

// The kinds of shared name.
const (
	ServiceName       NameKind = "service name"
	RouteName         NameKind = "route name"
	ServiceID         NameKind = "service id"
	RouteID           NameKind = "route id"
	UpstreamName      NameKind = "upstream name"
	ServiceHost       NameKind = "service host"
	GlobalBindingType NameKind = "global binding's plugin type"
	Username          NameKind = "username"
	CustomID          NameKind = "custom_id"
	ConsumerID        NameKind = "consumer id"
	ConsumerGroupName NameKind = "consumer group name"
	ServerName        NameKind = "TLS server name"
	VaultPrefix       NameKind = "vault prefix"
	CACertificateID   NameKind = "CA certificate id"
	GlobalPluginType  NameKind = "global plugin type"
)

type holder struct {
	owner *store.Ref
	// index is the holder's place among the claimants.
	index int
}

// settle gives each name to one claimant: its present holder, else the oldest. It returns the
// claimants that lost nothing, in order, and calls lost for each other. An empty name is no claim.
func settle[T any](b *Builder, kind NameKind, claimants []T, claim func(T) (string, *store.Entry), lost func(loser, winner T)) []T {
	holders := make(map[string]holder, len(claimants))
	var losers []int
	for i, claimant := range claimants {
		name, owner := claim(claimant)
		if name == "" {
			continue
		}
		if rival, taken := holders[name]; taken {
			if _, rivalOwner := claim(claimants[rival.index]); !b.outranks(kind, name, owner, rivalOwner) {
				losers = append(losers, i)
				continue
			}
			losers = append(losers, rival.index)
		}
		holders[name] = holder{&owner.Ref, i}
	}
	b.memory.holders[kind] = holders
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
		lost(claimant, claimants[holders[name].index])
	}
	return winners
}

func (b *Builder) outranks(kind NameKind, name string, owner, rival *store.Entry) bool {
	if present, held := b.Options.Accepted.Holder(kind, name); held && (present == owner.Ref || present == rival.Ref) {
		return present != rival.Ref
	}
	return store.CompareAge(owner, rival) < 0
}

// nameTaken is the finding for the loser of a name that is no secret.
func nameTaken(kind NameKind, name string, winner *store.Entry) *findings.Finding {
	return findings.Errorf(findings.Conflict, "%s %q is already taken", kind, name).WithHint("%s holds it", winner.Ref)
}

// fingerprint returns a hexadecimal hash that tells different lists of parts apart.
func fingerprint(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

var idSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("kongrant.io"))

// StableID gives an id to an entity for which go-kong has no formula and Kong would draw a new
// random one on every push.
func StableID(parts ...string) *string {
	return new(uuid.NewSHA1(idSpace, []byte(strings.Join(parts, "\x00"))).String())
}

func isUUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }
