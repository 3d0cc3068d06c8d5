// Package reload follows which of the pushed configurations the workers of a Kong node have loaded, and waits for them.
package reload

import (
	"slices"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/kongrant/kongrant/internal/wake"
)

// History holds the configurations that the workers of a node may be running.
type History struct {
	mu sync.Mutex
	// pushes is oldest first. Every worker has loaded the first, and may have loaded any that follows.
	pushes []pushed
	// hasOldMarker says that every worker has the balancer of the last stage's marker. Kong keeps that
	// until it starts to load a configuration which has the marker again.
	hasOldMarker bool
	// advanced is sent when the first push changes, or when there is a failure to report.
	advanced wake.Signal
}

// pushed is one configuration that the node has stored.
type pushed struct {
	// config is nil for whatever ran before the node was first read.
	config *rollout.Entities
	// number counts the pushes of a history.
	number int
	// marker is what a worker shows once it has loaded a DB-less stage, and otherwise "".
	marker string
	// certain says that no worker shows this marker, or a later marker, before it has loaded this push.
	certain bool
	// settles is when every worker is presumed to run the push, and overdue when a worker that does not has failed.
	settles, overdue time.Time
}

// NewHistory starts from a configuration that every worker runs, or from nil if that is unknown.
func NewHistory(loaded *rollout.Entities) *History {
	return &History{pushes: []pushed{{config: loaded}}, advanced: wake.New()}
}

// mostConfigs bounds the memory that a DB-less node takes while it loads nothing. When its workers
// go on they read the latest configuration, so those in the middle are never loaded.
const mostConfigs = 16

// Add records a push that the workers may take lag to load, and returns its number.
func (h *History) Add(config *rollout.Entities, lag time.Duration, database bool) (number int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	previous := h.pushes[len(h.pushes)-1]
	if previous.config != nil && len(h.pushes) > 1 && rollout.SameRouting(previous.config, config) {
		h.replace(previous.config, config)
	}
	if !database && len(h.pushes) >= mostConfigs {
		h.pushes = slices.Delete(h.pushes, mostConfigs/2, mostConfigs/2+1)
	}
	now := time.Now()
	next := pushed{config: config, number: previous.number + 1, settles: now.Add(lag), overdue: now.Add(Patience + loadFactor*lag)}
	if whole := config.Config(); whole != nil && whole.Marker != "" {
		next.marker = whole.Marker
		next.certain = h.hasOldMarker || len(h.pushes) == 1 && now.After(previous.settles)
		h.hasOldMarker = false
	}
	if next.settles.Before(previous.settles) {
		next.settles = previous.settles
	}
	h.pushes = append(h.pushes, next)
	return next.number
}

// Postpone allows for a further write, which may have made the workers start over on each push that is pending.
// Each gets an extra time, but no more than the lag of that write, and none past the point where it is overdue.
func (h *History) Postpone(extra, lag time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range h.pushes[1:] {
		push := &h.pushes[i+1]
		later := slices.MinFunc([]time.Time{push.settles.Add(extra), time.Now().Add(lag), push.overdue}, time.Time.Compare)
		push.settles = slices.MaxFunc([]time.Time{later, push.settles, h.pushes[i].settles}, time.Time.Compare)
	}
}

// Substitute lets a configuration stand for the last pushed, whose bytes it has.
func (h *History) Substitute(config *rollout.Entities) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replace(h.pushes[len(h.pushes)-1].config, config)
}

func (h *History) replace(old, config *rollout.Entities) {
	for i := len(h.pushes) - 1; i >= 0 && h.pushes[i].config == old; i-- {
		h.pushes[i].config = config
	}
}

// MarkLoaded records that every worker has loaded the push with a number.
func (h *History) MarkLoaded(number int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.pushes) > 1 && h.pushes[1].number <= number {
		h.pushes = slices.Delete(h.pushes, 0, 1)
		h.advanced.Send()
	}
}

// markShown records that every worker shows the marker of the push with a number, and has loaded that.
func (h *History) markShown(number int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hasOldMarker = h.pushes[len(h.pushes)-1].number == number
}

// snapshot returns the push that every worker has loaded, and those after it.
func (h *History) snapshot() (loaded pushed, pending []pushed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pushes[0], slices.Clone(h.pushes[1:])
}

// settled returns the number of the latest push that the workers have had time to load, or -1.
func (h *History) settled() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, push := range slices.Backward(h.pushes) {
		if time.Now().After(push.settles) {
			return push.number
		}
	}
	return -1
}

// Origin describes the history for the planner.
func (h *History) Origin() (o rollout.Origin) {
	loaded, pending := h.snapshot()
	o.Unsure = loaded.config == nil
	if !o.Unsure {
		o.Configs, o.FirstLoaded = []*rollout.Entities{loaded.config}, true
	}
	for _, next := range pending {
		if !slices.Contains(o.Configs, next.config) {
			o.Configs = append(o.Configs, next.config)
		} else if last := len(o.Configs) - 1; o.Configs[last] != next.config {
			// The node has gone back to an earlier configuration. The planner tells them apart by address.
			o.Configs = append(o.Configs, new(*next.config))
		} else if last == 0 {
			o.FirstLoaded = false
		}
	}
	return o
}

func (h *History) last() pushed {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pushes[len(h.pushes)-1]
}
