// Package stagetest makes the input for the test of a single stage.
package stagetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
)

// Input loads YAML documents, whose namespace defaults to shop. It returns their entries in order.
func Input(t *testing.T, options stage.Options, documents ...string) (*stage.Input, []*store.Entry) {
	t.Helper()
	set, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(strings.Join(documents, "\n---\n")), "shop")
	require.NoError(t, err)
	return stage.NewInput(store.New(set.Entries...).Snapshot(), options), set.Entries
}

// Service is a Service that was created in a year.
func Service(name string, year int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, creationTimestamp: "%d-01-01T00:00:00Z"}}`, name, year)
}
