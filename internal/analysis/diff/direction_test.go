package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/analysis/effect"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

func TestDirection(t *testing.T) {
	for _, c := range []struct {
		plugin, from, to string
		want             Direction
	}{
		{"rate-limiting", `{"minute":60}`, `{"minute":6000000}`, Weaker},
		{"rate-limiting", `{"minute":60}`, `{"minute":600,"year":1e12}`, Weaker},
		{"rate-limiting", `{"minute":60,"hour":100}`, `{"minute":60}`, Weaker},
		{"rate-limiting", `{"minute":60}`, `{"minute":6,"hour":100}`, Stronger},
		{"rate-limiting", `{"minute":60}`, `{"second":1}`, ""},
		{"rate-limiting", `{"minute":60}`, `{"minute":6,"limit_by":"header"}`, ""},
		{"response-ratelimiting", `{"limits":{"sms":{"day":1}}}`, `{"limits":{"sms":{"day":2}}}`, Weaker},
		{"request-size-limiting", `{"allowed_payload_size":1}`, `{}`, Weaker},
		{"request-size-limiting", `{"allowed_payload_size":1}`, `{"allowed_payload_size":9,"size_unit":"bytes"}`, ""},
		{"ip-restriction", `{"allow":["10.0.0.0/8"]}`, `{"allow":["0.0.0.0/0"]}`, Weaker},
		{"ip-restriction", `{"allow":["10.0.0.0/8"]}`, `{"allow":["10.1.2.3"]}`, Stronger},
		{"ip-restriction", `{"allow":["10.0.0.0/8"]}`, `{"allow":["10.0.0.0/8","::1"]}`, Weaker},
		{"ip-restriction", `{"allow":["10.0.0.1"]}`, `{"allow":["10.0.0.2"]}`, ""},
		{"ip-restriction", `{"allow":["10.0.0.1"]}`, `{"deny":["10.0.0.2"]}`, Weaker},
		{"ip-restriction", `{"deny":["10.0.0.0/8"]}`, `{"deny":["10.0.0.0/9"]}`, Weaker},
		{"acl", `{"allow":["a"]}`, `{"allow":["a","b"]}`, Weaker},
		{"acl", `{"allow":["a","b"]}`, `{"allow":["b","a"]}`, ""},
		{"acl", `{"deny":["a"]}`, `{"deny":["a","b"]}`, Stronger},
		{"bot-detection", `{"allow":["a"]}`, `{}`, ""},
		{"key-auth", `{}`, `{"anonymous":"guest"}`, Weaker},
		{"key-auth", `{"anonymous":"guest"}`, `{"anonymous":null}`, Stronger},
		{"key-auth", `{"anonymous":"guest"}`, `{"anonymous":"admin"}`, ""},
	} {
		from, to := &kongstate.Plugin{Config: []byte(c.from)}, &kongstate.Plugin{Config: []byte(c.to)}
		assert.Equal(t, c.want, directionOf(c.plugin, effect.Edits(from, to)), "%+v", c)
		from.SecretPaths = []string{""}
		assert.Empty(t, directionOf(c.plugin, effect.Edits(from, to)), "a direction would tell of a Secret's value: %+v", c)
	}
}
