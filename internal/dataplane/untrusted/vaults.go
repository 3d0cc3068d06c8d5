package untrusted

import (
	"regexp"
	"slices"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// plainReference has no query, which would override the vault's settings, such as the prefix that confines it.
var plainReference = regexp.MustCompile(`^\{vault://([a-z][a-z0-9-]*)(?:/[\w~-][\w.~-]*)+/?(?:#\d+)?\}$`)

// VaultOf returns the prefix of the vault that a reference names, if the reference is one that a policy can allow.
func VaultOf(reference string) (vault string, isPlain bool) {
	if parts := plainReference.FindStringSubmatch(reference); parts != nil {
		return parts[1], true
	}
	return "", false
}

// CheckVaults returns why an object may not use the vault references among some values.
func CheckVaults(in *stage.Input, author *store.Entry, values ...string) *findings.Finding {
	if in.Trusted.Includes(author.Namespace) {
		return nil
	}
	for _, value := range values {
		if !kongspec.IsVaultReference(value) {
			continue
		}
		vault, isPlain := VaultOf(value)
		if !isPlain {
			return needsTrust(author, "it refers to a vault with more than a name and a plain path")
		}
		if slices.Contains(in.LimitsOf(author.Namespace).Vaults, vault) {
			continue
		}
		return findings.Errorf(findings.VaultNotAllowed, "it refers to a vault that the cluster's policy does not give to namespace %s", author.Namespace).
			WithHint("the cluster's owner can list the vault's prefix in the policy, under namespaces.%s.vaults", author.Namespace)
	}
	return nil
}
