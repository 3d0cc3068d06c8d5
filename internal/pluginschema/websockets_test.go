package pluginschema_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/pluginschema"
)

func TestOnlyADefaultPutsAPluginOnWebSockets(t *testing.T) {
	schema := func(byDefault string) jsontext.Value {
		return jsontext.Value(`{"fields": [{"protocols": {"default": [` + byDefault + `], "elements": {"one_of": ["http", "ws", "wss"]}}}]}`)
	}
	traits := pluginschema.ParseAll(map[string]jsontext.Value{"runs": schema(`"http", "ws", "wss"`), "could-run": schema(`"http"`)}).Traits()
	assert.True(t, traits["runs"].WebSockets)
	assert.False(t, traits["could-run"].WebSockets)
}
