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

// checkFitToStart returns why an empty node must stay unconfigured, and so unready, rather than
// start serving with a translation that is worse than what its peers run.
func (node *kongNode) checkFitToStart(ctx context.Context, tr *translation) error {
	invalid := invalidPluginsThatBlock(tr)
	if len(tr.report.BrokenGlobals) == 0 && (len(invalid) == 0 || !node.lastInfo.DBLess) {
		return nil
	}
	if empty, err := node.kong.IsEmpty(ctx); !empty {
		return err
	}
	if len(tr.report.BrokenGlobals) > 0 {
		return fmt.Errorf("%w while a global plugin is broken", errUnfitToStart)
	}
	answer := make(chan error, 1)
	node.controller.post(ctx, func(*loop) { answer <- node.pool.checkPeersLack(invalid, node, tr) })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-answer:
		return err
	}
}

// invalidPluginsThatBlock returns the plugins for whose faults routes are blocked.
func invalidPluginsThatBlock(tr *translation) (plugins []store.Ref) {
	causes := map[*findings.Finding]bool{}
	for _, route := range tr.report.State.Routes {
		if route.Blocked != nil && route.Blocked.Reason == findings.InvalidPlugin {
			causes[route.Blocked] = true
		}
	}
	if len(causes) == 0 {
		return nil
	}
	for _, reference := range tr.report.References {
		if causes[reference.Problem] {
			plugins = append(plugins, reference.To)
		}
	}
	return plugins
}

// checkPeersLack returns an error if other nodes may be running an earlier version of one of the
// plugins. The plugin's status says whether the leader's node does. That counts while the leader
// is another replica, or while this replica has yet to take in what its other nodes run.
func (p *pool) checkPeersLack(plugins []store.Ref, empty *kongNode, tr *translation) error {
	peersMayServe := p.leadership.current() == nil || tr.serial <= empty.target.mergedSerial
	for _, other := range p.nodes {
		peersMayServe = peersMayServe || !other.probed
	}
	if !peersMayServe || !p.options.WriteStatus {
		return nil
	}
	for _, ref := range plugins {
		if entry := p.mirror.Get(ref); entry != nil && status.HasVersionInEffect(p.mirror.Latest(entry)) {
			return fmt.Errorf("%w while other Kong nodes may serve the last accepted version of %s, which is now invalid", errUnfitToStart, ref)
		}
	}
	return nil
}

// updateCandidacy keeps a sidecar whose Kong does not serve from passing for a serving peer.
func (p *pool) updateCandidacy() {
	if p.discovers() {
		return
	}
	next := ineligible
	for _, node := range p.nodes {
		next = max(next, p.candidacyFor(node))
	}
	p.leadership.candidacy.Store(next)
}

func (p *pool) candidacyFor(node *kongNode) candidacy {
	_, refused := errors.AsType[*rejection.Error](node.failure)
	switch {
	case node.spare, node.target != nil && !node.target.info.DBLess, p.configured && (node.failure == nil || refused):
		return eligible
	case node.failure == nil, errors.Is(node.failure, errUnfitToStart):
		return delayed
	case node.target == nil || node.target.latest == nil, node.target.runsLastAcceptedVersions(), len(invalidPluginsThatBlock(node.target.latest)) > 0:
		return ineligible
	}
	// No new pod would wait for this replica, and owners should still hear of their mistakes.
	return delayed
}
