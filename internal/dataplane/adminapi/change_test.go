package adminapi

import (
	"testing"

	"github.com/kong/go-database-reconciler/pkg/diff"
	"github.com/kong/go-kong/kong"
	"github.com/stretchr/testify/assert"
)

func TestAnUntaggedTargetIsNamedByItsAddress(t *testing.T) {
	target := diff.Entity{Kind: "target", Name: "192.0.2.1:80 for upstream 5f1d", New: &kong.Target{}}
	assert.Equal(t, "192.0.2.1:80", changeOf(diff.EntityAction{Action: diff.DeleteAction, Entity: target}).Name)
}
