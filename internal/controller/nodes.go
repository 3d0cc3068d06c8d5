package controller

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/wake"
)

// kongNode is the loop's record of one Kong node. Its pusher's fields belong to the pusher's goroutine.
type kongNode struct {
	*pusher
	pool    *pool
	address address
	stop    context.CancelFunc

	// target is nil until the node has answered, and while it is a spare.
	target  *target
	epoch   int
	standby bool
	// spare says that its database is written through another node.
	spare bool
	// probed is set once the node has answered or failed.
	probed bool
	// failure is the last error since the node accepted a configuration.
	failure error
	// runningSerial is the serial of the translation that the node runs.
	runningSerial int
}

func (p *pool) newNode(at address) (*kongNode, error) {
	client, err := p.connect(at, p.adminOptions(at))
	if err != nil {
		return nil, err
	}
	return &kongNode{pool: p, address: at, pusher: &pusher{
		controller: p.Controller, discovered: p.discovers(), kong: push.NewNode(client), log: p.log.WithValues("kong", client.String()),
		woken: wake.New(), needsInspect: true,
	}}, nil
}

func (node *kongNode) offer(tr *translation) {
	if previous := node.offered.Swap(&offer{translation: tr, epoch: node.epoch}); previous != nil && previous.isRetry {
		previous.config.Supersede()
	}
	node.woken.Send()
}

func (node *kongNode) outOfSync() bool {
	if node.spare && !node.standby {
		return node.failure != nil
	}
	return !node.standby && (node.target == nil || node.target.latest == nil || node.runningSerial != node.target.latest.serial)
}

// setNodes starts and stops pushers to match the addresses.
func (p *pool) setNodes(ctx context.Context, addresses []address) {
	wanted := lo.Keyify(addresses)
	p.discovered = true
	for at, gone := range p.nodes {
		if !lo.HasKey(wanted, at) {
			gone.log.Info("The Kong node is gone")
			gone.stop()
			delete(p.nodes, at)
			p.leave(gone)
		}
	}
	for at := range wanted {
		if p.nodes[at] != nil {
			continue
		}
		node, err := p.newNode(at)
		if err != nil {
			p.log.Error(err, "Cannot use a Kong node's address")
			continue
		}
		if len(p.nodes) == 0 {
			p.startGrace()
		}
		var life context.Context
		life, node.stop = context.WithCancel(ctx)
		p.nodes[at] = node
		p.pushers.Go(func() { node.run(life) })
	}
}

// join puts a node into the target for what the node now is. A spare needs no translation, and so no target.
func (p *pool) join(node *kongNode, info nodeInfo, spare bool) {
	if p.nodes[node.address] != node {
		return
	}
	defer p.updateCandidacy()
	node.epoch, node.runningSerial = info.epoch, 0
	node.standby, node.spare, node.probed = info.standby, spare, true
	if spare {
		p.leave(node)
		node.target, node.failure = nil, nil
		return
	}
	next := p.targetFor(info.Info)
	next.join(node, info, p.serial)
	if node.target != next {
		p.leave(node)
	}
	node.target = next
}

// targetFor finds or makes the target for a kind of Kong. A new target starts with what the described target remembers.
func (p *pool) targetFor(info adminapi.Info) *target {
	if known, found := lo.Find(p.targets, func(t *target) bool { return sameTarget(t.info, info) }); found {
		return known
	}
	added := &target{info: info, nodes: map[*kongNode]bool{}, stale: true}
	if from := p.described; from != nil {
		added.memory, added.recovered, added.term = from.memory, from.recovered, from.term
	}
	p.targets = append(p.targets, added)
	p.described = cmp.Or(p.described, added)
	return added
}

// leave takes a node out of its target. Targets without nodes are dropped, but for the last, which keeps the memory.
func (p *pool) leave(node *kongNode) {
	if node.target != nil {
		delete(node.target.nodes, node)
	}
	oldest, anyInUse := lo.Find(p.targets, (*target).hasNodes)
	if !anyInUse {
		return
	}
	p.targets = slices.DeleteFunc(p.targets, func(t *target) bool { return !t.hasNodes() })
	if p.described != oldest {
		// Status has described another target, and takes only a translation that is newer.
		p.described, oldest.stale = oldest, true
	}
}

// accept records that a node runs a translation.
func (p *pool) accept(node *kongNode, tr *translation) {
	node.runningSerial = tr.serial
	node.failure = nil
	p.configured = true
	p.updateCandidacy()
	node.target.accept(tr)
	if node.target == p.described && tr.serial >= p.publishedSerial {
		p.publish(tr, true)
		if !p.ended && (p.options.DumpConfig || p.options.Konnect.Mirror) {
			p.accepted.Store(p.gateway, tr.report.State)
		}
	}
}

// fail records that a node could not be brought up to date.
func (p *pool) fail(node *kongNode, failure error) {
	node.runningSerial = 0
	node.failure, node.probed = failure, true
	p.updateCandidacy()
	if p.discovers() {
		// A pod that is the leader's to configure must not keep this replica unready, and so stall a rollout.
		node.standby = p.leadership.current() == nil
	}
	p.publishIfStuck()
}
