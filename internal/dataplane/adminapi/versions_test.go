package adminapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
)

func TestOnlySupportedVersionsPassInspection(t *testing.T) {
	for _, c := range []struct{ version, flavor, refusal string }{
		{"2.8.5", "", "supports Kong 3.4"},
		{"3.3.1", "traditional", "supports Kong 3.4"},
		{"4.0.0", "expressions", "supports Kong 3.4"},
		{"3.6.1", "expressions", "needs 3.7"},
		{"3.4.2", "traditional", ""},
		{"3.7.0", "expressions", ""},
		{"3.14.0.1", "expressions", ""},
	} {
		kong := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"version": %q, "configuration": {"database": "off", "router_flavor": %q}}`, c.version, c.flavor)
		}))
		if _, err := lo.Must(New(kong.URL, Options{})).Inspect(t.Context()); c.refusal == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "runs Kong "+c.version)
			assert.ErrorContains(t, err, c.refusal)
		}
		kong.Close()
	}
}
