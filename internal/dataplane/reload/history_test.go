package reload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/rollout"
)

func TestAPushIsPostponedUntilItIsOverdueAtMost(t *testing.T) {
	h := NewHistory(rollout.Empty)
	h.Add(rollout.Empty, time.Hour, true)
	first := h.last()
	h.Postpone(time.Minute, time.Second)
	assert.Equal(t, first.settles, h.last().settles, "a write that loads sooner changes nothing")
	h.Postpone(time.Minute, 2*time.Hour)
	assert.Equal(t, first.settles.Add(time.Minute), h.last().settles)
	h.Postpone(24*time.Hour, 24*time.Hour)
	assert.Equal(t, first.overdue, h.last().settles)
}
