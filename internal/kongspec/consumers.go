package kongspec

import (
	"strings"

	"github.com/go-json-experiment/json"
)

// MapsToConsumers reports whether a plugin of Kong Enterprise lets a caller in only as one of Kong's consumers,
// which needs no credential that kongrant makes: its name may do. The config is a JSON object or empty.
func MapsToConsumers(pluginType string, config []byte) bool {
	var settings map[string]any
	read := func() map[string]any {
		_ = json.Unmarshal(config, &settings) // With none, the defaults hold.
		return settings
	}
	switch pluginType {
	case "key-auth-enc", "saml", "vault-auth":
		return true
	case "header-cert-auth", "mtls-auth":
		return read()["skip_consumer_lookup"] != true
	case "ldap-auth-advanced":
		return read()["consumer_optional"] != true
	case "jwt-signer", "openid-connect":
		for name, value := range read() {
			if claim, _ := value.([]any); len(claim) > 0 && strings.HasSuffix(strings.TrimSuffix(name, "s"), "consumer_claim") {
				return settings["consumer_optional"] != true
			}
		}
	}
	return false
}
