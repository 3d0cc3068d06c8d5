package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/panics"
)

const (
	// grace is how long a first configuration waits for nodes that may know what ran before.
	grace = 2 * time.Second
	// A translation that no Kong waits for is put off for idleShare times as long as the last took, up to longestDelay.
	idleShare, longestDelay = 50, 5 * time.Second
)

// pool is the Kong nodes that serve the same objects. Only the loop's goroutine touches it.
type pool struct {
	*loop
	// gateway has no name for the shared Kong.
	gateway     types.NamespacedName
	translation translator.Options
	log         logr.Logger

	nodes   map[address]*kongNode
	targets []*target
	// described is the target that status, metrics and Read show: the oldest, or nil before any node has answered.
	described *target
	// shown is the translation that was last described.
	shown *translation
	tally tally
	// publishedSerial numbers the last translation that went to the status writer.
	publishedSerial int

	graceEnds time.Time
	// discovered is set once it is known which nodes there are, and ended once the Gateway is gone.
	discovered, configured, ended bool
}

func (l *loop) newPool(gateway types.NamespacedName, translation translator.Options) *pool {
	p := &pool{loop: l, gateway: gateway, translation: translation, log: l.log, nodes: map[address]*kongNode{}}
	if p.isManaged() {
		p.log = l.log.WithValues("gateway", gateway.String())
	}
	return p
}

// discovers reports whether the nodes are pods that only the leader configures.
func (p *pool) discovers() bool { return p.isManaged() || p.Controller.discovers() }

func (p *pool) startGrace() {
	p.graceEnds = time.Now().Add(grace)
	time.AfterFunc(grace, p.waitEnded.Send)
}

func (p *pool) markStale(test func(*target) bool) {
	for _, target := range p.targets {
		target.stale = target.stale || test(target)
	}
}

// sync translates for each target that is stale. The error is what stands in the way.
func (p *pool) sync() (obstacle error) {
	if time.Now().Before(p.graceEnds) && lo.SomeBy(lo.Values(p.nodes), func(node *kongNode) bool { return !node.probed }) {
		return nil
	}
	p.assumeTarget()
	for _, target := range p.targets {
		if target.stale && !p.putsOff(target) {
			obstacle = cmp.Or(p.translate(target), obstacle)
		}
	}
	if p.described != nil && p.described.latest != nil {
		p.describe(p.described.latest)
	}
	return obstacle
}

// putsOff spares the managed Gateways a translation of the whole cluster after each change, if that serves only status and the webhook.
func (p *pool) putsOff(target *target) bool {
	if p.isManaged() || len(p.nodes) > 0 || len(p.managed) == 0 {
		return false
	}
	if target.due.IsZero() {
		delay := min(idleShare*target.took, longestDelay)
		target.due = time.Now().Add(delay)
		time.AfterFunc(delay, p.waitEnded.Send)
	}
	return time.Now().Before(target.due)
}

func (p *pool) translate(target *target) error {
	p.serial++
	began := time.Now()
	next := input{p.serial, p.translation, p.mirror.Preserve()}
	next.options.OwnGateway, next.options.Accepted.Settings, next.options.License = p.isManaged(), p.settings, p.license
	err := panics.Catch(func() error { return target.translate(p.mirror, next) })
	p.metrics.translations.WithLabelValues().Observe(time.Since(began).Seconds())
	p.metrics.kic.translated(err == nil && !slices.ContainsFunc(target.latest.report.Findings, isError), time.Since(began))
	if err == nil {
		p.settings, target.took, target.due = target.latest.report.Memory.Settings, time.Since(began), time.Time{}
	} else if panics.Stack(err) != "" {
		// The target keeps its last configuration, and stays stale, so the next change is translated again.
		p.metrics.panics.Inc()
	}
	return err
}
