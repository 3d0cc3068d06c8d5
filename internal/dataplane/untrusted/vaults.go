package untrusted

import (
	"regexp"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// plainReference has no query, which would override the vault's settings, such as the prefix that confines it.
var plainReference = regexp.MustCompile(`^\{vault://([a-z][a-z0-9-]*)(?:/[\w~-][\w.~-]*)+/?(?:#\d+)?\}$`)

// CheckVaults returns why an object may not use the vault references among some values.
func CheckVaults(in *stage.Input, author *store.Entry, values ...string) *findings.Finding {
	if in.Trusted.Includes(author.Namespace) {
		return nil
	}
	for _, value := range values {
		if !kongspec.IsVaultReference(value) {
			continue
		}
		if !plainReference.MatchString(value) {
			return needsTrust(author, "it refers to a vault with more than a name and a plain path")
		}
		return findings.Errorf(findings.VaultNotAllowed, "it refers to a vault that the cluster's policy does not give to namespace %s", author.Namespace).
			WithHint("the cluster's owner can list the vault's prefix in the policy, under namespaces.%s.vaults", author.Namespace)
	}
	return nil
}
