package adminapi

import (
	"testing"

	"github.com/kong/go-database-reconciler/pkg/diff"
	"github.com/kong/go-database-reconciler/pkg/utils"
	"github.com/kong/go-kong/kong"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

func TestAnUntaggedTargetIsNamedByItsAddress(t *testing.T) {
	target := diff.Entity{Kind: "target", Name: "192.0.2.1:80 for upstream 5f1d", New: &kong.Target{}}
	assert.Equal(t, "192.0.2.1:80", changeOf(diff.EntityAction{Action: diff.DeleteAction, Entity: target}).Name)
}

func TestAPasswordIsKnownByEitherHash(t *testing.T) {
	target := &kongstate.KongState{Consumers: []*kongstate.Consumer{{
		Consumer:    kong.Consumer{ID: new("c")},
		Credentials: kongstate.Credentials{BasicAuths: []*kong.BasicAuth{{Username: new("ann"), Password: new("ab")}}},
	}}}
	// The password is salted with the consumer's id, which gives "abc".
	for hash, changed := range map[string]bool{
		"a9993e364706816aba3e25717850c26c9cd0d89d":                         false,
		"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad": false,
		"da39a3ee5e6b4b0d3255bfef95601890afd80709":                         true,
	} {
		stored := &kong.BasicAuthOptions{BasicAuth: kong.BasicAuth{Username: new("ann"), Password: &hash}}
		markChangedPasswords(&utils.KongRawState{BasicAuths: []*kong.BasicAuthOptions{stored}}, target)
		assert.Equal(t, changed, len(stored.Tags) > 0, hash)
	}
}
