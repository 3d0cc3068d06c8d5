package status

import (
	"maps"
	"time"

	"golang.org/x/time/rate"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
)

// A paced object gets pacedBurst writes at once, and then one in each pacedInterval.
const (
	pacedBurst    = 4
	pacedInterval = 2 * time.Second
)

// pacer holds back the writes to objects that have had many of late.
type pacer struct {
	recent map[store.Ref]*rate.Limiter
	// holding says that the round has left a write for a later one.
	holding bool
}

func (p *pacer) startRound() {
	p.holding = false
	maps.DeleteFunc(p.recent, func(_ store.Ref, limiter *rate.Limiter) bool { return limiter.Tokens() >= pacedBurst })
}

func (p *pacer) admits(object store.Ref) bool {
	admitted := lazy.Get(p.recent, object, func() *rate.Limiter { return rate.NewLimiter(rate.Every(pacedInterval), pacedBurst) }).Allow()
	p.holding = p.holding || !admitted
	return admitted
}
