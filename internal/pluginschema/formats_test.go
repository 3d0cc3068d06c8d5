package pluginschema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/pluginschema"
)

func TestFormats(t *testing.T) {
	described := func(start string) string { return `"description": "A string representing ` + start + `"` }
	for _, c := range []struct{ rule, good, bad, want string }{
		{described("an IP address or CIDR block, such as"), "10.0.0.1/8", "10.0.0.300", "an IP address"},
		{described("an HTTP header name."), "X-Key", "X Key", "a header name"},
		{described("a host name, such as"), "::1", "redis:6379", "a host with no scheme or port"},
		{described("a URL, such as"), "http://a", "a.test/logs", "a URL with a scheme"},
		{described("a URL path, such as"), "/a%20b", "/a b", "a URL path"},
		{`"is_regex": true`, "(?!a)", "*bot", "a regular expression"},
	} {
		schema, err := pluginschema.Parse([]byte(`{"fields": [{"config": {"type": "record", "fields": [{"a": {"type": "string", ` + c.rule + `}}]}}]}`))
		require.NoError(t, err)
		assert.Empty(t, messages(schema, "a: '"+c.good+"'"))
		assert.Contains(t, messages(schema, "a: '"+c.bad+"'"), "config.a must be "+c.want)
	}
}
