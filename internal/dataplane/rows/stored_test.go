package rows_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/rows"
)

func TestARowThatCameAndWentDuringAReadingIsNoDrift(t *testing.T) {
	key := rows.Key{Kind: rows.Target, Within: "api", Name: "192.0.2.1:80"}
	found := rows.Table{key: {Key: key, ID: "1"}}
	assert.True(t, rows.Table{}.Adopt(rows.Table{}, found), "someone else's")

	before, stored := rows.Table{}, maps.Clone(found)
	before.NoteCreations(stored)
	assert.False(t, stored.Adopt(before, rows.Table{}), "made after its page was read")
	delete(stored, key)
	assert.False(t, stored.Adopt(before, found), "deleted after its page was read")
	assert.Empty(t, stored)
}
