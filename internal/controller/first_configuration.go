package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"

	"github.com/kongrant/kongrant/internal/controller/status"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

var errUnfitToStart = errors.New("it stays unconfigured")

// checkFitToStart returns why an empty gateway must stay unconfigured, and so unready, rather than
// start serving with a translation that is worse than what its peers run.
func (g *gateway) checkFitToStart(ctx context.Context, t *translation) error {
	invalid := invalidPluginsThatBlock(t)
	if len(t.report.BrokenGlobals) == 0 && (len(invalid) == 0 || !g.lastInfo.DBLess) {
		return nil
	}
	if empty, err := g.admin.IsEmpty(ctx); !empty {
		return err
	}
	if len(t.report.BrokenGlobals) > 0 {
		return fmt.Errorf("%w while a global plugin is broken", errUnfitToStart)
	}
	answer := make(chan error, 1)
	g.controller.post(ctx, func(l *loop) { answer <- l.checkPeersLack(invalid, g, t) })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-answer:
		return err
	}
}

// invalidPluginsThatBlock returns the plugins for whose faults routes are blocked.
func invalidPluginsThatBlock(t *translation) (plugins []store.Ref) {
	causes := map[*findings.Finding]bool{}
	for _, route := range t.report.State.Routes {
		if route.Blocked != nil && route.Blocked.Reason == findings.InvalidPlugin {
			causes[route.Blocked] = true
		}
	}
	if len(causes) == 0 {
		return nil
	}
	for _, reference := range t.report.References {
		if causes[reference.Problem] {
			plugins = append(plugins, reference.To)
		}
	}
	return plugins
}

// checkPeersLack returns an error if other gateways may be running an earlier version of one of the
// plugins. The plugin's status says whether the leader's gateway does. That counts while the leader
// is another replica, or while this replica has yet to take in what its other gateways run.
func (l *loop) checkPeersLack(plugins []store.Ref, empty *gateway, t *translation) error {
	peersMayServe := l.leadership.current() == nil || t.serial <= empty.group.recalledSerial
	for _, other := range l.gateways {
		peersMayServe = peersMayServe || !other.probed
	}
	if !peersMayServe || !l.options.WriteStatus {
		return nil
	}
	for _, ref := range plugins {
		var entry *store.Entry
		l.mirror.Read(func(objects *store.Store) { entry = objects.Get(ref) })
		if entry != nil && status.HasVersionInEffect(l.mirror.Latest(entry)) {
			return fmt.Errorf("%w while other gateways may serve the last accepted version of %s, which is now invalid", errUnfitToStart, ref)
		}
	}
	return nil
}

// updateCandidacy keeps a sidecar whose Kong does not serve from passing for a serving peer.
func (l *loop) updateCandidacy() {
	if l.discovers() {
		return
	}
	next := abstaining
	for _, g := range l.gateways {
		next = max(next, l.candidacyFor(g))
	}
	l.leadership.candidacy.Store(next)
}

func (l *loop) candidacyFor(g *gateway) candidacy {
	_, refused := errors.AsType[*rejection.Error](g.failure)
	switch {
	case g.spare, g.group != nil && !g.group.info.DBLess, l.configured && (g.failure == nil || refused):
		return standing
	case g.failure == nil, errors.Is(g.failure, errUnfitToStart):
		return waiting
	case g.group == nil || g.group.latest == nil, g.group.runsLastAcceptedVersions(), len(invalidPluginsThatBlock(g.group.latest)) > 0:
		return abstaining
	}
	// No new pod would wait for this replica, and owners should still hear of their mistakes.
	return waiting
}
