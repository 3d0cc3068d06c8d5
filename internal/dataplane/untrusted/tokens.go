package untrusted

import (
	"github.com/go-json-experiment/json"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/pkg/findings"
)

// An oauth2 plugin issues tokens for any client of the gateway, and for any user whom the holder of its
// provision_key names. Only a token's service keeps it from other routes. With global_credentials, a plugin
// issues tokens that have no service, accepts those of others, and gives one for any plugin's refresh token.

type oauth2Config struct {
	Global            bool    `json:"global_credentials"`
	AuthorizationCode bool    `json:"enable_authorization_code"`
	Password          bool    `json:"enable_password_grant"`
	Expiration        float64 `json:"token_expiration"`
}

func readOAuth2(plugin *kongstate.Plugin) oauth2Config {
	config := oauth2Config{Expiration: 7200}
	if plugin.Type == "oauth2" && !plugin.Disabled {
		_ = json.Unmarshal(plugin.Config, &config) // Kong refuses a config of another shape.
	}
	return config
}

// HasGlobalTokens reports whether a plugin is an oauth2 whose tokens have no service.
func HasGlobalTokens(plugin *kongstate.Plugin) bool { return readOAuth2(plugin).Global }

// CheckTokens returns why a plugin's namespace may not issue its tokens. global is a plugin that HasGlobalTokens, or nil.
func CheckTokens(in *stage.Input, plugin, global *kongstate.Plugin) *findings.Finding {
	switch config, author := readOAuth2(plugin), plugin.Source; {
	case in.Trusted.Includes(author.Namespace):
	case config.Global:
		return needsTrust(author, "with global_credentials it issues tokens that other namespaces' routes accept").At("config")
	// Any plugin of the same service gives a refresh token for a code.
	case global != nil && (config.AuthorizationCode || config.Password && config.Expiration != 0):
		return needsTrust(author, "it issues refresh tokens, which another oauth2 plugin of this gateway exchanges for its own").At("config").
			WithHint("%s, or turn global_credentials off in %s", trustAdvice(author), global.Source.Ref)
	}
	return nil
}
