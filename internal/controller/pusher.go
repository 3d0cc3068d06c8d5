package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/reload"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/wake"
)

const (
	// checkPeriod is how soon a node that has lost its configuration is noticed.
	checkPeriod = 2 * time.Second
	firstRetry  = 100 * time.Millisecond
	// longestRetry spares a node that refuses a configuration for which no object is to blame.
	longestRetry = 30 * time.Second
)

// A database is compared again at these times after taking it over, since writes that a crashed
// leader had sent may still arrive.
var recheckAfter = []time.Duration{10 * time.Second, 30 * time.Second, 90 * time.Second}

// nodeInfo is what a pusher tells the loop when it first reaches its node, or finds it changed.
type nodeInfo struct {
	adminapi.Info
	role
	// epoch keeps the pusher from using translations made before the loop knew this.
	epoch int
	// running is nil for an empty node.
	running *kongstate.Memory
}

type offer struct {
	*translation
	epoch int
	// isRetry marks a translation that the pusher made for itself.
	isRetry bool
}

// pusher is the goroutine that keeps one node up to date, so that a slow node delays no other.
type pusher struct {
	controller *Controller
	// discovered says that the node is a pod that only the leader configures.
	discovered bool
	kong       *push.Node
	log        logr.Logger
	offered    atomic.Pointer[offer]
	woken      wake.Signal

	// lastInfo is what the loop was last told. needsInspect is set if the node may have changed since.
	lastInfo     nodeInfo
	needsInspect bool
	// writer is the last writer chosen, which the loop may not have been told of yet.
	writer   *writer
	applied  *translation
	rechecks []time.Time
}

func (node *kongNode) run(ctx context.Context) {
	defer node.kong.Close()
	defer node.controller.metrics.kic.forget(node.kong.Client)
	defer node.stopWriting()
	var logged string
	for retry, routine := firstRetry, false; ; {
		err := panics.Catch(func() error { return node.step(ctx, routine) })
		_, refused := errors.AsType[*rejection.Error](err)
		failed := err != nil && !errors.Is(err, reload.ErrSuperseded)
		if node.isWriter() {
			node.writer.failing.Store(failed && !refused)
		}
		pause := checkPeriod
		switch {
		case ctx.Err() != nil:
			return
		case !failed:
			retry, logged = firstRetry, ""
		default:
			log, stack := node.log, panics.Stack(err)
			if stack != "" {
				log = log.WithValues("stack", stack)
				node.kong.Forget()
			}
			if err.Error() != logged {
				logged = err.Error()
				log.Error(err, "Cannot configure the Kong node")
			}
			node.needsInspect, node.applied = true, nil
			node.controller.post(ctx, func(*loop) { node.pool.fail(node, err) })
			pause = min(retry, checkPeriod)
			if refused || stack != "" {
				pause = max(retry, checkPeriod)
			}
			retry = min(2*retry, longestRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-node.woken:
			routine = false
		case <-time.After(pause):
			routine = true
		}
	}
}

// step brings the node up to date with the latest offer, if that is this replica's job.
func (node *kongNode) step(ctx context.Context, routine bool) error {
	if !node.needsInspect && !node.hasLostRole() {
		if err := node.checkForOutsideChanges(ctx, routine); err != nil {
			return err
		}
	}
	if node.needsInspect || node.hasLostRole() {
		if err := node.inspect(ctx); err != nil {
			return err
		}
	}
	next, granted := node.offered.Load(), node.lastInfo.role
	if next == nil || next.epoch != node.lastInfo.epoch || granted.standby || node.isSpare() {
		return nil
	}
	mayWrite := func() error { return node.controller.checkRole(granted) }
	err := node.converge(adminapi.WithFence(ctx, mayWrite), next)
	if ended := mayWrite(); err != nil && ended != nil {
		node.log.Info("Breaking off a push", "reason", ended.Error())
		node.woken.Send()
		return nil
	}
	return err
}

// checkForOutsideChanges notices a restart of Kong, and late writes to a database. A DB-less Kong
// shows those by its hash, at every Apply.
func (p *pusher) checkForOutsideChanges(ctx context.Context, routine bool) error {
	if p.isWriter() {
		return p.checkForLateWrites(ctx)
	}
	if !routine || !p.lastInfo.DBLess && !p.isSpare() {
		return nil
	}
	empty, err := p.kong.IsEmpty(ctx)
	if empty && p.lastInfo.DBLess {
		// The node has restarted, perhaps as another version.
		p.needsInspect, p.applied = true, nil
	}
	return err
}

func (p *pusher) checkForLateWrites(ctx context.Context) error {
	noticed, err := p.kong.TakeLateWriteNotice(ctx)
	if noticed {
		p.log.Info("A former leader may have written to the database, so it is compared again")
		p.kong.Forget()
	}
	if len(p.rechecks) > 0 && time.Now().After(p.rechecks[0]) {
		p.rechecks = p.rechecks[1:]
		p.kong.Recheck()
	}
	return err
}

// inspect asks what the node is and, on taking it over, what the node runs.
func (node *kongNode) inspect(ctx context.Context) (err error) {
	node.needsInspect = true
	now := nodeInfo{epoch: node.lastInfo.epoch + 1}
	if now.Info, err = node.kong.Inspect(ctx); adminapi.HasStatus(err, http.StatusNotFound) && node.controller.options.Admin.Workspace != "" {
		err = errors.Join(err, node.kong.CreateWorkspace(ctx)) // The next attempt finds it.
	}
	if err != nil {
		return err
	}
	if now.role, err = node.chooseRole(ctx, now.DBLess); err != nil {
		return fmt.Errorf("find which Kong nodes share its database: %w", err)
	}
	spare := node.isSpare()
	// A spare accepts nothing, so only this tells the loop that the node works again.
	if node.lastInfo.epoch > 0 && now.role == node.lastInfo.role && sameTarget(now.Info, node.lastInfo.Info) && !spare {
		node.needsInspect = false
		return nil
	}
	if !now.standby && !spare {
		if now.running, err = node.takeOver(ctx, now.DBLess); err != nil {
			return fmt.Errorf("read its running configuration: %w", err)
		}
	}
	node.log.Info("Found a Kong node", "version", now.Version, "dbless", now.DBLess, "router", now.Target.Flavor, "standby", now.standby, "spare", spare)
	node.controller.post(ctx, func(*loop) { node.pool.join(node, now, spare) })
	node.lastInfo = nodeInfo{Info: now.Info, role: now.role, epoch: now.epoch}
	node.needsInspect, node.applied = false, nil
	return nil
}

// takeOver reads what the node runs, which others may have written since this pusher last did.
func (p *pusher) takeOver(ctx context.Context, dbless bool) (*kongstate.Memory, error) {
	if !dbless {
		p.kong.Forget()
		p.rechecks = nil
		for _, wait := range recheckAfter {
			p.rechecks = append(p.rechecks, time.Now().Add(wait))
		}
	}
	if empty, err := p.kong.IsEmpty(ctx); err != nil || empty && dbless {
		return nil, err
	}
	contents, err := p.kong.Read(ctx)
	if contents.Forbidden != nil {
		p.log.Info("Kong forbids reading some collections, as it does without a license, so they count as empty", "collections", contents.Forbidden)
	}
	return &contents.Memory, err
}
