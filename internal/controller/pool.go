package controller

import (
	"cmp"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/store"
)

// grace is how long a first configuration waits for nodes that may know what ran before.
const grace = 2 * time.Second

// pool is the Kong nodes that serve the same objects. Only the loop's goroutine touches it.
type pool struct {
	*loop
	nodes   map[address]*kongNode
	targets []*target
	// described is the target that status, metrics and Read show: the oldest, or nil before any node has answered.
	described *target
	// shown is the translation that was last described.
	shown *translation
	// publishedSerial numbers the last translation that went to the status writer.
	publishedSerial int

	graceEnds  time.Time
	configured bool
}

func (l *loop) newPool() *pool { return &pool{loop: l, nodes: map[address]*kongNode{}} }

func (p *pool) startGrace() {
	p.graceEnds = time.Now().Add(grace)
	time.AfterFunc(grace, p.graceEnded.Send)
}

func (p *pool) markStale(test func(*target) bool) {
	for _, target := range p.targets {
		target.stale = target.stale || test(target)
	}
}

// noteChange takes an entry that has come or gone.
func (p *pool) noteChange(changed *store.Entry) {
	p.markStale(func(t *target) bool { return t.isAffectedBy(changed) })
}

// sync translates for each target that is stale. The error is what stands in the way.
func (p *pool) sync() (obstacle error) {
	if time.Now().Before(p.graceEnds) && lo.SomeBy(lo.Values(p.nodes), func(node *kongNode) bool { return !node.probed }) {
		return nil
	}
	for _, target := range p.targets {
		if target.stale {
			obstacle = cmp.Or(p.translate(target), obstacle)
		}
	}
	if p.described != nil && p.described.latest != nil {
		p.describe(p.described.latest)
	}
	return obstacle
}

func (p *pool) translate(target *target) error {
	p.serial++
	began := time.Now()
	options := p.options.Translation
	options.License = p.license
	err := panics.Catch(func() error { return target.translate(p.mirror, options, p.settings, p.serial) })
	p.metrics.translations.WithLabelValues().Observe(time.Since(began).Seconds())
	p.metrics.kic.translated(lo.Ternary(err == nil, target.latest, nil), time.Since(began))
	if err == nil {
		p.settings = target.latest.report.Memory.Settings
	} else if panics.Stack(err) != "" {
		// The target keeps its last configuration, and stays stale, so the next change is translated again.
		p.metrics.panics.Inc()
	}
	return err
}
