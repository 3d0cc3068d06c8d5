package controller

import (
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/cluster"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/pkg/findings"
)

// describe has status, metrics, the log and Read show a translation.
func (p *pool) describe(tr *translation) {
	previous := p.shown
	if previous == tr {
		return
	}
	p.shown = tr
	if p.isManaged() {
		p.shares.Store(p.gateway, tr)
		p.provisioner.Plan(p.gateway, tr.report.Managed.Kong)
	} else {
		p.latest.Store(tr)
	}
	p.publishIfStuck()
	p.tally = tallyOf(tr)
	p.metrics.describe(lo.Map(p.pools(), func(p *pool, _ int) tally { return p.tally }))
	var known []findings.Finding
	if previous != nil {
		known = previous.report.Findings
	}
	if slices.Equal(known, tr.report.Findings) {
		return
	}
	// A hint changes with other objects, and is not logged.
	withoutHint := func(f findings.Finding, _ int) findings.Finding {
		f.Hint, f.HintRelated, f.Misspelt = "", findings.Refs{}, false
		return f
	}
	describe := func(f findings.Finding) []any {
		return []any{"severity", f.Severity, "reason", f.Reason, "kind", f.Kind, "namespace", f.Namespace, "name", f.Name, "message", f.Message}
	}
	cleared, appeared := lo.Difference(lo.Map(known, withoutHint), lo.Map(tr.report.Findings, withoutHint))
	for _, finding := range appeared {
		if isError(finding) {
			p.log.Error(nil, "Finding", describe(finding)...)
		} else {
			p.log.V(1).Info("Finding", describe(finding)...)
		}
	}
	for _, finding := range cleared {
		if isError(finding) {
			p.log.Info("Finding cleared", describe(finding)...)
		}
	}
	for _, plugin := range tr.report.BrokenGlobals {
		p.log.Error(nil, "A global plugin is broken: serving Kong nodes go on without it, and empty nodes stay unconfigured", "plugin", plugin.Name)
	}
}

// publishIfStuck lets owners hear of their mistakes while no node is taking configuration.
// Otherwise status follows what nodes accept.
func (p *pool) publishIfStuck() {
	target := p.described
	if target == nil {
		return
	}
	working := lo.SomeBy(lo.Keys(target.nodes), func(node *kongNode) bool { return node.failure == nil && !node.standby })
	if !working && target.latest != nil && target.latest.serial > p.publishedSerial {
		p.publish(target.latest, false)
	}
}

func (p *pool) publish(tr *translation, accepted bool) {
	report := tr.report
	report.Accepted, p.publishedSerial = accepted, tr.serial
	if !p.ended {
		p.status.Publish(p.gateway, report)
	}
}

func (l *loop) setReadiness(obstacle error) {
	l.logObstacle(obstacle)
	nodes := lo.FlatMap(l.pools(), func(p *pool, _ int) []*kongNode { return lo.Values(p.nodes) })
	l.metrics.nodes.Set(float64(len(nodes)))
	l.metrics.outOfSync.Set(float64(lo.CountBy(nodes, (*kongNode).outOfSync)))
	// A managed Gateway's trouble is its own, and keeps no replica unready.
	outOfSync := lo.CountBy(lo.Values(l.shared.nodes), (*kongNode).outOfSync)
	switch {
	case l.shared.configured && panics.Stack(obstacle) == "":
		obstacle = nil
	case obstacle == nil && (outOfSync > 0 || len(l.shared.nodes) == 0 && !l.discovers()):
		obstacle = errors.New("no Kong node has accepted a configuration yet")
	}
	l.unready.Store(&obstacle)
}

// logObstacle logs an obstacle once for as long as it stays the same.
func (l *loop) logObstacle(obstacle error) {
	if obstacle == nil {
		l.loggedObstacle = ""
		return
	}
	if obstacle.Error() == l.loggedObstacle {
		return
	}
	l.loggedObstacle = obstacle.Error()
	if stack := panics.Stack(obstacle); stack != "" {
		l.log.Error(obstacle, "A translation has failed, and Kong keeps its last configuration; please report this", "stack", stack)
	} else if !errors.Is(obstacle, cluster.ErrNotListed) {
		l.log.Error(obstacle, "Nothing can be pushed")
	}
}
