package push

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnotherChangePostponesOnlyPodsThatAreBeingBatched(t *testing.T) {
	var budget endpointBudget
	at := func(second int64) time.Time { return time.Unix(second, 0) }

	budget.bringAlong(at(0), time.Second)
	budget.spend(at(1), time.Second)
	assert.Equal(t, at(1), budget.next, "after a quiet spell the second move does not wait")
	budget.spend(at(2), time.Second)
	assert.Equal(t, at(7), budget.next)

	budget.bringAlong(at(5), time.Second)
	assert.Equal(t, at(11), budget.next, "no push for pods alone runs into the reload for the other change")
	budget.bringAlong(at(6), time.Second)
	assert.Equal(t, at(12), budget.next, "the waits do not add up")
}
