package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExamplesHaveNoFindings(t *testing.T) {
	t.Chdir("../../examples")
	for _, input := range []string{"-f cross-namespace", "-f cross-namespace -f gateway-api", "-f operator", "-f cross-namespace -f managed-gateways"} {
		require.Equal(t, "No findings.\n", run(t, "check "+input, "").stdout, input)
	}
}
