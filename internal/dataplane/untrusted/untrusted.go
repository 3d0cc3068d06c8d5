// Package untrusted keeps the namespaces that are not trusted away from the gateway itself: from its
// Lua, its files, its vaults and its own addresses. The limits follow an object's author, and what
// kongrant generates is exempt. No message shows a plugin's value, which may come from a Secret.
package untrusted

import (
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// needsTrust is the refusal of something that only trust can allow.
func needsTrust(author *store.Entry, what string) *findings.Finding {
	return findings.Errorf(findings.NotTrusted, "%s; only a trusted namespace may do that", what).WithHint("%s", trustAdvice(author))
}

func trustAdvice(author *store.Entry) string {
	return "the cluster's owner can add " + author.Namespace + " to --trusted-namespaces or to the policy's trusted list"
}
