package kongstate

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"
)

// Fingerprint returns a hexadecimal hash that tells different lists of parts apart.
func Fingerprint(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

var idSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("kongrant.io"))

// StableID gives an id to an entity for which go-kong has no formula and Kong would draw a new
// random one on every push.
func StableID(parts ...string) *string {
	return new(uuid.NewSHA1(idSpace, []byte(strings.Join(parts, "\x00"))).String())
}

// IsUUID reports whether Kong would take the text for an id.
func IsUUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }
