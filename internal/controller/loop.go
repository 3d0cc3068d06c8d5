package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/controller/status"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// grace is how long a first configuration waits for gateways that may know what ran before.
const grace = 2 * time.Second

// translation is one result on its way to the gateways.
type translation struct {
	// serial orders translations.
	serial  int
	options translator.Options
	report  status.Report
	config  *rollout.Config
	input   input
}

// loop is the state that only the loop's goroutine touches. There is no timer between a change and
// its translation: what arrives during one is merged into the next.
type loop struct {
	*Controller
	gateways map[address]*gateway
	workers  sync.WaitGroup
	// groups has the one that status and metrics describe first.
	groups []*group
	// serial numbers the last translation, and reported the last one that went to the status writer.
	serial, reported int

	graceEnds  time.Time
	alarm      *time.Timer
	configured bool
	waiting    string
}

func (c *Controller) runLoop(ctx context.Context) {
	l := &loop{Controller: c, gateways: map[address]*gateway{}, alarm: time.NewTimer(0), graceEnds: time.Now().Add(grace)}
	defer l.workers.Wait()
	defer func() {
		// After a panic the context goes on.
		for _, g := range l.gateways {
			g.stop()
		}
	}()
	review := time.NewTicker(rejection.RetryAfter)
	defer review.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case task := <-c.tasks:
			task(l)
		case <-c.mirror.Arrived():
		case <-l.alarm.C:
		case <-review.C:
			for _, g := range l.groups {
				g.stale = g.stale || g.dependsOnTime()
			}
		}
		for range len(c.tasks) {
			(<-c.tasks)(l)
		}
		l.answering.Store(l.workingGateway())
		l.setReadiness(l.sync())
	}
}

// sync takes in the cluster's changes and translates if they matter. It returns what stands in the way.
func (l *loop) sync() error {
	l.mirror.Update(l.notice)
	if err := l.mirror.Incomplete(); err != nil {
		return err
	}
	if left := time.Until(l.graceEnds); left > 0 && lo.SomeBy(lo.Values(l.gateways), func(g *gateway) bool { return !g.probed }) {
		l.alarm.Reset(left)
		return nil
	}
	var obstacle error
	before := l.serial
	for _, g := range l.groups {
		if g.stale {
			err := panics.Catch(func() error { return l.translate(g) })
			if _, panicked := errors.AsType[*panics.Error](err); panicked {
				// The group keeps its last configuration, and stays stale, so the next change is translated again.
				l.metrics.panics.Inc()
			}
			obstacle = cmp.Or(err, obstacle)
		}
	}
	if l.serial > before && l.groups[0].latest != nil {
		l.describe(l.groups[0].latest)
	}
	return obstacle
}

func (l *loop) notice(entry *store.Entry) {
	for _, g := range l.groups {
		g.stale = g.stale || g.concerns(entry)
	}
}

// translate makes a group's next configuration and hands it to the group's gateways.
func (l *loop) translate(g *group) error {
	if l.mirror.Unlisted(store.KongClusterPlugins.Kind) && g.runsClusterPlugins() {
		return errors.New("the gateway runs KongClusterPlugins, which would be lost because the role cannot list them")
	}
	var (
		options translator.Options
		result  *translator.Result
		from    input
	)
	began := time.Now()
	l.mirror.Read(func(objects *store.Store) {
		options = g.options(l.options.Translation, objects)
		if latest := l.latest.Load(); latest != nil {
			// No gateway need have accepted it, so a replica on standby has it too.
			options.Accepted.Ownership = latest.report.Memory.Ownership
		}
		from = g.input(objects, options)
		result = translator.Translate(objects, options)
	})
	l.metrics.translations.WithLabelValues().Observe(time.Since(began).Seconds())
	if err := result.Check(); err != nil {
		return err
	}
	l.serial++
	previous := lo.FromPtr(g.latest).config
	// The copy that is kept must not hold on to the translation before it.
	options.Accepted = result.Memory
	g.stale, g.latest = false, &translation{l.serial, options, status.NewReport(result, l.mirror.Find), previous.Next(result.State), from}
	for member := range g.members {
		member.offer(g.latest)
	}
	if previous != nil {
		previous.Supersede()
	}
	return nil
}

// describe makes a translation the one that status, metrics, the log and Read show.
func (l *loop) describe(t *translation) {
	previous := l.latest.Swap(t)
	if previous == t {
		return
	}
	l.publishIfStuck()
	l.metrics.describe(t)
	var known []findings.Finding
	if previous != nil {
		known = previous.report.Findings
	}
	if slices.Equal(known, t.report.Findings) {
		return
	}
	for _, finding := range lo.Without(t.report.Findings, known...) {
		l.log.V(lo.Ternary(finding.Severity == findings.Error, 0, 1)).Info("Finding", "severity", finding.Severity, "reason", finding.Reason,
			"kind", finding.Kind, "namespace", finding.Namespace, "name", finding.Name, "message", finding.Message)
	}
	for _, plugin := range t.report.BrokenGlobals {
		l.log.Error(nil, "A global plugin is broken: serving gateways go on without it, and empty ones stay unconfigured", "plugin", plugin.Name)
	}
}

func (l *loop) setReadiness(obstacle error) {
	l.logObstacle(obstacle)
	outOfSync := lo.CountBy(lo.Values(l.gateways), (*gateway).outOfSync)
	l.metrics.gateways.Set(float64(len(l.gateways)))
	l.metrics.outOfSync.Set(float64(outOfSync))
	switch _, panicked := errors.AsType[*panics.Error](obstacle); {
	case l.configured && !panicked:
		obstacle = nil
	case obstacle == nil && (outOfSync > 0 || len(l.gateways) == 0 && !l.discovers()):
		obstacle = errors.New("no gateway has accepted a configuration yet")
	}
	l.unready.Store(&obstacle)
}

// logObstacle logs an obstacle once for as long as it stays the same.
func (l *loop) logObstacle(obstacle error) {
	if obstacle == nil {
		l.waiting = ""
		return
	}
	if obstacle.Error() == l.waiting {
		return
	}
	l.waiting = obstacle.Error()
	if panicked, is := errors.AsType[*panics.Error](obstacle); is {
		l.log.Error(obstacle, "A translation has failed, and gateways keep their last configuration; please report this", "stack", panicked.Stack)
	} else if !errors.Is(obstacle, cluster.ErrNotListed) {
		l.log.Error(obstacle, "Nothing can be pushed")
	}
}
