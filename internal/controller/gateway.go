package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/reload"

	"github.com/go-logr/logr"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/panics"
	"github.com/kongrant/kongrant/internal/wake"
)

const (
	// checkPeriod is how soon a gateway that has lost its configuration is noticed.
	checkPeriod = 2 * time.Second
	firstRetry  = 100 * time.Millisecond
	// longestRetry spares a gateway that refuses a configuration for which no object is to blame.
	longestRetry = 30 * time.Second
)

// A database is compared again at these times after taking it over, since writes that a crashed
// leader had sent may still arrive.
var recheckAfter = []time.Duration{10 * time.Second, 30 * time.Second, 90 * time.Second}

// gateway is the loop's record of one Kong.
type gateway struct {
	*pusher
	address address
	stop    context.CancelFunc

	// group is nil until the gateway has answered, and while it is a spare.
	group   *group
	epoch   int
	standby bool
	// spare says that its database is written through another gateway.
	spare bool
	// probed is set once it has answered or failed.
	probed bool
	// failure is the last one since it accepted a configuration.
	failure error
	// has is the serial of the translation that it runs.
	has int
}

// role says on what grounds a pusher configures its gateway, if it does. It is zero for a sidecar.
type role struct {
	// standby says that the leader configures this gateway, and that is another replica.
	standby bool
	// term is set if this replica configures the gateway as the leader.
	term *term
	// writer is set in a term if the gateway has a database. It may be another gateway.
	writer *writer
}

// gatewayInfo is what a pusher tells the loop when it first reaches its gateway, or finds it changed.
type gatewayInfo struct {
	adminapi.Info
	role
	// epoch keeps the pusher from using translations made before the loop knew this.
	epoch int
	// running is nil for an empty gateway.
	running *kongstate.Memory
}

type offer struct {
	*translation
	epoch int
	// isRetry marks a translation that the pusher made for itself.
	isRetry bool
}

// pusher is the goroutine that keeps one gateway up to date, so that a slow one delays no other.
type pusher struct {
	controller *Controller
	admin      *push.Node
	log        logr.Logger
	offered    atomic.Pointer[offer]
	woken      wake.Signal

	// lastInfo is what the loop was last told. needsInspect is set if the gateway may have changed since.
	lastInfo     gatewayInfo
	needsInspect bool
	// writer is the last one chosen, which the loop may not have been told of yet.
	writer   *writer
	applied  *translation
	rechecks []time.Time
}

func (c *Controller) newGateway(at address) (*gateway, error) {
	options := c.options.Admin
	options.TLSServerName = cmp.Or(options.TLSServerName, at.serverName)
	admin, err := adminapi.New(at.url, options)
	if err != nil {
		return nil, err
	}
	return &gateway{address: at, pusher: &pusher{
		controller: c, admin: push.NewNode(admin), log: c.log.WithValues("gateway", admin.String()), woken: wake.New(), needsInspect: true,
	}}, nil
}

func (g *gateway) offer(t *translation) {
	if previous := g.offered.Swap(&offer{translation: t, epoch: g.epoch}); previous != nil && previous.isRetry {
		previous.config.Supersede()
	}
	g.woken.Send()
}

func (g *gateway) outOfSync() bool {
	if g.spare && !g.standby {
		return g.failure != nil
	}
	return !g.standby && (g.group == nil || g.group.latest == nil || g.has != g.group.latest.serial)
}

func (g *gateway) run(ctx context.Context) {
	defer g.admin.Close()
	defer g.stopWriting()
	var logged string
	for retry, routine := firstRetry, false; ; {
		err := panics.Catch(func() error { return g.step(ctx, routine) })
		_, refused := errors.AsType[*rejection.Error](err)
		failed := err != nil && !errors.Is(err, reload.ErrSuperseded)
		if g.isWriter() {
			g.writer.failing.Store(failed && !refused)
		}
		pause := checkPeriod
		switch {
		case ctx.Err() != nil:
			return
		case !failed:
			retry, logged = firstRetry, ""
		default:
			panicked, _ := errors.AsType[*panics.Error](err)
			if err.Error() != logged {
				logged = err.Error()
				g.logFailure(err, panicked)
			}
			g.needsInspect, g.applied = true, nil
			g.controller.post(ctx, func(l *loop) { l.fail(g, err) })
			pause = min(retry, checkPeriod)
			if refused || panicked != nil {
				pause = max(retry, checkPeriod)
			}
			if panicked != nil {
				g.admin.Forget()
			}
			retry = min(2*retry, longestRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-g.woken:
			routine = false
		case <-time.After(pause):
			routine = true
		}
	}
}

func (p *pusher) logFailure(err error, panicked *panics.Error) {
	log := p.log
	if panicked != nil {
		log = log.WithValues("stack", panicked.Stack)
	}
	log.Error(err, "Cannot configure the gateway")
}

// step brings the gateway up to date with the latest offer, if that is this replica's job.
func (g *gateway) step(ctx context.Context, routine bool) error {
	if !g.needsInspect && !g.hasLostRole() {
		if err := g.checkForOutsideChanges(ctx, routine); err != nil {
			return err
		}
	}
	if g.needsInspect || g.hasLostRole() {
		if err := g.inspect(ctx); err != nil {
			return err
		}
	}
	next, granted := g.offered.Load(), g.lastInfo.role
	if next == nil || next.epoch != g.lastInfo.epoch || granted.standby || g.isSpare() {
		return nil
	}
	mayWrite := func() error { return g.controller.checkRole(granted) }
	err := g.converge(adminapi.WithFence(ctx, mayWrite), next)
	if ended := mayWrite(); err != nil && ended != nil {
		g.log.Info("Breaking off a push", "reason", ended.Error())
		g.woken.Send()
		return nil
	}
	return err
}

// checkRole returns why a role no longer allows a write.
func (c *Controller) checkRole(r role) error {
	switch {
	case r.term != nil && r.term != c.leadership.current():
		return errors.New("this replica no longer leads")
	case r.writer != nil && r.writer.replaced.Load():
		return errors.New("another gateway has taken over the database")
	}
	return nil
}

func (p *pusher) hasLostRole() bool {
	if p.lastInfo.standby {
		return p.controller.leadership.current() != nil
	}
	return p.controller.checkRole(p.lastInfo.role) != nil || p.isSpare() && p.writer.failing.Load()
}

func (p *pusher) isWriter() bool { return p.writer != nil && p.writer.admin == p.admin.Client }

func (p *pusher) isSpare() bool { return p.writer != nil && p.writer.admin != p.admin.Client }

func (p *pusher) stopWriting() {
	if p.isWriter() {
		p.writer.replaced.Store(true)
	}
	p.writer = nil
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
	empty, err := p.admin.IsEmpty(ctx)
	if empty && p.lastInfo.DBLess {
		// It has restarted, perhaps as another version.
		p.needsInspect, p.applied = true, nil
	}
	return err
}

func (p *pusher) checkForLateWrites(ctx context.Context) error {
	noticed, err := p.admin.TakeLateWriteNotice(ctx)
	if noticed {
		p.log.Info("A former leader may have written to the database, so it is compared again")
		p.admin.Forget()
	}
	if len(p.rechecks) > 0 && time.Now().After(p.rechecks[0]) {
		p.rechecks = p.rechecks[1:]
		p.admin.Forget()
	}
	return err
}

// chooseRole takes a DB-less Kong at a fixed URL to be this replica's own. Any other is the leader's.
func (p *pusher) chooseRole(ctx context.Context, dbless bool) (_ role, err error) {
	term := p.controller.leadership.current()
	if dbless || term == nil || !p.isWriter() || p.writer.replaced.Load() {
		p.stopWriting()
	}
	switch {
	case dbless && !p.controller.discovers():
		return role{}, nil
	case term == nil:
		return role{standby: true}, nil
	case !dbless && p.writer == nil:
		mayWrite := func() error { return p.controller.checkRole(role{term: term}) }
		p.writer, err = p.controller.writers.choose(adminapi.WithFence(ctx, mayWrite), p.admin.Client)
	}
	return role{term: term, writer: p.writer}, err
}

// inspect asks the gateway what it is and, on taking charge of it, what it runs.
func (g *gateway) inspect(ctx context.Context) (err error) {
	g.needsInspect = true
	now := gatewayInfo{epoch: g.lastInfo.epoch + 1}
	if now.Info, err = g.admin.Inspect(ctx); err != nil {
		return err
	}
	if now.role, err = g.chooseRole(ctx, now.DBLess); err != nil {
		return fmt.Errorf("find which gateways share its database: %w", err)
	}
	spare := g.isSpare()
	// A spare accepts nothing, so only this tells the loop that it works again.
	if g.lastInfo.epoch > 0 && now.role == g.lastInfo.role && alike(now.Info, g.lastInfo.Info) && !spare {
		g.needsInspect = false
		return nil
	}
	if !now.standby && !spare {
		if now.running, err = g.takeCharge(ctx, now.DBLess); err != nil {
			return fmt.Errorf("read its running configuration: %w", err)
		}
	}
	g.log.Info("Found a gateway", "version", now.Version, "dbless", now.DBLess, "router", now.Target.Flavor, "standby", now.standby, "spare", spare)
	g.controller.post(ctx, func(l *loop) { l.join(g, now, spare) })
	g.lastInfo = gatewayInfo{Info: now.Info, role: now.role, epoch: now.epoch}
	g.needsInspect, g.applied = false, nil
	return nil
}

// takeCharge reads what the gateway runs, which others may have written since this pusher last did.
func (p *pusher) takeCharge(ctx context.Context, dbless bool) (*kongstate.Memory, error) {
	if !dbless {
		p.admin.Forget()
		p.rechecks = nil
		for _, wait := range recheckAfter {
			p.rechecks = append(p.rechecks, time.Now().Add(wait))
		}
	}
	if empty, err := p.admin.IsEmpty(ctx); err != nil || empty && dbless {
		return nil, err
	}
	contents, err := p.admin.Read(ctx)
	return &contents.Memory, err
}
