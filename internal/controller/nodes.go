package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/wake"
)

// kongNode is the loop's record of one Kong node. Its pusher's fields belong to the pusher's goroutine.
type kongNode struct {
	*pusher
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

func (c *Controller) newNode(at address) (*kongNode, error) {
	options := c.options.Admin
	options.TLSServerName = cmp.Or(options.TLSServerName, at.serverName)
	client, err := adminapi.New(at.url, options)
	if err != nil {
		return nil, err
	}
	return &kongNode{address: at, pusher: &pusher{
		controller: c, kong: push.NewNode(client), log: c.log.WithValues("kong", client.String()), woken: wake.New(), needsInspect: true,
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
func (l *loop) setNodes(ctx context.Context, addresses []address) {
	wanted := lo.Keyify(addresses)
	for at, gone := range l.nodes {
		if !lo.HasKey(wanted, at) {
			gone.log.Info("The Kong node is gone")
			gone.stop()
			delete(l.nodes, at)
			l.leave(gone)
		}
	}
	for at := range wanted {
		if l.nodes[at] != nil {
			continue
		}
		node, err := l.newNode(at)
		if err != nil {
			l.log.Error(err, "Cannot use a Kong node's address")
			continue
		}
		if len(l.nodes) == 0 {
			l.graceEnds = time.Now().Add(grace)
		}
		var life context.Context
		life, node.stop = context.WithCancel(ctx)
		l.nodes[at] = node
		l.pushers.Go(func() { node.run(life) })
	}
}

// wakeNodes follows the start of leadership.
func (l *loop) wakeNodes() {
	for _, node := range l.nodes {
		if node.standby {
			node.probed, l.graceEnds = false, time.Now().Add(grace)
			node.woken.Send()
		}
	}
}

// join puts a node into the target for what the node now is. A spare needs no translation, and so no target.
func (l *loop) join(node *kongNode, info nodeInfo, spare bool) {
	if l.nodes[node.address] != node {
		return
	}
	defer l.updateCandidacy()
	node.epoch, node.runningSerial = info.epoch, 0
	node.standby, node.spare, node.probed = info.standby, spare, true
	if spare {
		l.leave(node)
		node.target, node.failure = nil, nil
		return
	}
	next := l.targetFor(info.Info)
	next.join(node, info, l.serial)
	if node.target != next {
		l.leave(node)
	}
	node.target = next
}

// targetFor finds or makes the target for a kind of Kong. A new target starts with what the described target remembers.
func (l *loop) targetFor(info adminapi.Info) *target {
	if known, found := lo.Find(l.targets, func(t *target) bool { return sameTarget(t.info, info) }); found {
		return known
	}
	added := &target{info: info, nodes: map[*kongNode]bool{}, stale: true}
	if from := l.described; from != nil {
		added.memory, added.recovered, added.term = from.memory, from.recovered, from.term
	}
	l.targets = append(l.targets, added)
	l.described = cmp.Or(l.described, added)
	return added
}

// leave takes a node out of its target. Targets without nodes are dropped, but for the last, which keeps the memory.
func (l *loop) leave(node *kongNode) {
	if node.target != nil {
		delete(node.target.nodes, node)
	}
	oldest, anyInUse := lo.Find(l.targets, (*target).hasNodes)
	if !anyInUse {
		return
	}
	l.targets = slices.DeleteFunc(l.targets, func(t *target) bool { return !t.hasNodes() })
	if l.described != oldest {
		// Status has described another target, and takes only a translation that is newer.
		l.described, oldest.stale = oldest, true
	}
}

// accept records that a node runs a translation.
func (l *loop) accept(node *kongNode, tr *translation) {
	node.runningSerial = tr.serial
	node.failure = nil
	l.configured = true
	l.updateCandidacy()
	node.target.accept(tr)
	if node.target == l.described && tr.serial >= l.publishedSerial {
		l.publish(tr, true)
		if l.options.DumpConfig {
			l.accepted.Store(tr)
		}
	}
}

// fail records that a node could not be brought up to date.
func (l *loop) fail(node *kongNode, failure error) {
	node.runningSerial = 0
	node.failure, node.probed = failure, true
	l.updateCandidacy()
	if l.discovers() {
		// A pod that is the leader's to configure must not keep this replica unready, and so stall a rollout.
		node.standby = l.leadership.current() == nil
	}
	l.publishIfStuck()
}
