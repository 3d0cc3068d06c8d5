package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/push"
	"github.com/kongrant/kongrant/internal/wake"
)

const (
	// checkPeriod is how soon a gateway that has lost its configuration is noticed.
	checkPeriod = 2 * time.Second
	firstRetry  = 100 * time.Millisecond
	// longestRetry spares a gateway that refuses a configuration for which no object is to blame.
	longestRetry = 30 * time.Second
)

var errBrokenGlobal = errors.New("it stays unconfigured while a global plugin is broken")

// ownersMistake is a refusal that a later translation answers by setting more objects aside.
type ownersMistake struct{ error }

func (m ownersMistake) Unwrap() error { return m.error }

// gateway is the loop's record of one Kong.
type gateway struct {
	*pusher
	address address
	stop    context.CancelFunc

	group   *group
	epoch   int
	standby bool
	// heard is set once it has answered or failed.
	heard bool
	// failing is set from a failure until it accepts a configuration.
	failing bool
	// has is the serial of the translation that it runs.
	has int
}

// hello is what a pusher tells the loop when it meets its gateway, or finds it changed.
type hello struct {
	// epoch keeps the pusher from using translations made before the loop knew this.
	epoch int
	info  push.Info
	// standby says that the leader configures this gateway, and that is another replica.
	standby bool
	// running is nil for an empty gateway.
	running *kongstate.Memory
}

type offer struct {
	*translation
	epoch int
}

// pusher is the goroutine that keeps one gateway up to date, so that a slow one delays no other.
type pusher struct {
	controller *Controller
	admin      *push.Gateway
	log        logr.Logger
	offered    atomic.Pointer[offer]
	woken      wake.Signal

	// said is the last hello. suspect is set if the gateway may have changed since.
	said    hello
	dbless  bool
	suspect bool
	applied int
}

func (c *Controller) newGateway(at address) (*gateway, error) {
	options := c.options.Admin
	options.TLSServerName = cmp.Or(options.TLSServerName, at.serverName)
	admin, err := push.NewGateway(at.url, options)
	if err != nil {
		return nil, err
	}
	return &gateway{address: at, pusher: &pusher{
		controller: c, admin: admin, log: c.log.WithValues("gateway", admin.String()), woken: wake.New(), suspect: true,
	}}, nil
}

func (g *gateway) offer(t *translation) {
	g.offered.Store(&offer{t, g.epoch})
	g.woken.Send()
}

func (g *gateway) outOfSync() bool {
	return !g.standby && (g.group == nil || g.group.latest == nil || g.has != g.group.latest.serial)
}

func (g *gateway) run(ctx context.Context) {
	defer g.admin.Close()
	var logged string
	for retry, routine := firstRetry, false; ; {
		pause := checkPeriod
		switch err := g.step(ctx, routine); {
		case ctx.Err() != nil:
			return
		case err == nil || errors.Is(err, push.ErrSuperseded):
			retry, logged = firstRetry, ""
		default:
			if _, remedied := errors.AsType[ownersMistake](err); remedied {
				g.log.Info("Setting aside what Kong has refused", "reason", err.Error())
			} else if err.Error() != logged {
				logged = err.Error()
				g.log.Error(err, "Cannot configure the gateway")
			}
			g.suspect, g.applied = true, 0
			g.controller.post(ctx, func(l *loop) { l.fail(g) })
			if _, refused := errors.AsType[*push.RejectedError](err); refused {
				pause = max(retry, checkPeriod)
			} else {
				pause = min(retry, checkPeriod)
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

// step brings the gateway up to date with the latest offer, if that is this replica's job.
func (g *gateway) step(ctx context.Context, routine bool) error {
	if routine && g.dbless && !g.suspect {
		// One that is empty again has restarted, perhaps as another version.
		hash, err := g.admin.Hash(ctx)
		if err != nil {
			return err
		}
		if hash == "" {
			g.suspect, g.applied = true, 0
		}
	}
	if g.suspect || g.said.standby != g.isStandby() {
		if err := g.meet(ctx); err != nil {
			return err
		}
	}
	next := g.offered.Load()
	if next == nil || next.epoch != g.said.epoch || g.said.standby {
		return nil
	}
	if len(next.report.BrokenGlobals) > 0 {
		if hash, err := g.admin.Hash(ctx); err != nil || hash == "" {
			return cmp.Or(err, errBrokenGlobal)
		}
	}
	return g.apply(ctx, next.translation)
}

// isStandby is false for a DB-less Kong at a fixed URL, which is taken to be this replica's own.
func (p *pusher) isStandby() bool {
	return (p.controller.discovers() || !p.dbless) && !p.controller.leading.Load()
}

// meet asks the gateway what it is and, on taking charge of it, what it runs.
func (g *gateway) meet(ctx context.Context) error {
	info, err := g.admin.Inspect(ctx)
	if err != nil {
		return err
	}
	g.dbless = info.DBLess
	now := hello{epoch: g.said.epoch + 1, info: info, standby: g.isStandby()}
	if g.said.epoch > 0 && now.standby == g.said.standby && alike(info, g.said.info) {
		g.suspect = false
		return nil
	}
	if !now.standby {
		if now.running, err = g.recover(ctx); err != nil {
			return fmt.Errorf("read its running configuration: %w", err)
		}
	}
	g.log.Info("Found a gateway", "version", info.Version, "dbless", info.DBLess, "router", info.Target.Flavor, "standby", now.standby)
	g.controller.post(ctx, func(l *loop) { l.join(g, now) })
	g.said, g.suspect, g.applied = hello{epoch: now.epoch, info: info, standby: now.standby}, false, 0
	return nil
}

func (p *pusher) recover(ctx context.Context) (*kongstate.Memory, error) {
	if hash, err := p.admin.Hash(ctx); err != nil || hash == "" && p.dbless {
		return nil, err
	}
	memory, err := p.admin.Recover(ctx)
	return &memory, err
}

func (g *gateway) apply(ctx context.Context, t *translation) error {
	began, c := time.Now(), g.controller
	err := g.admin.Apply(ctx, t.config)
	refusal, refused := errors.AsType[*push.RejectedError](err)
	if err == nil && g.applied == t.serial || errors.Is(err, push.ErrSuperseded) {
		return err
	}
	c.metrics.pushes.WithLabelValues(lo.If(err == nil, "accepted").ElseIf(refused, "rejected").Else("failed")).Observe(time.Since(began).Seconds())
	switch {
	case err == nil:
		g.applied = t.serial
		g.log.V(1).Info("The gateway is up to date", "took", time.Since(began))
		c.metrics.lastAccepted.Store(time.Now().UnixNano())
		c.post(ctx, func(l *loop) { l.accept(g, t) })
	case refused:
		verdict := make(chan error, 1)
		c.post(ctx, func(l *loop) { verdict <- lo.Ternary[error](l.reject(g, t, refusal), ownersMistake{err}, err) })
		select {
		case <-ctx.Done():
		case err = <-verdict:
		}
	}
	return err
}
