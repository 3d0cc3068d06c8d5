package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
)

// role says on what grounds a pusher configures its node, if it does. It is zero for a sidecar.
type role struct {
	// standby says that the leader configures this node, and that is another replica.
	standby bool
	// term is set if this replica configures the node as the leader.
	term *term
	// writer is set in a term if the node has a database. The writer may be another node.
	writer *writer
}

// checkRole returns why a role no longer allows a write.
func (c *Controller) checkRole(r role) error {
	switch {
	case r.term != nil && r.term != c.leadership.current():
		return errors.New("this replica no longer leads")
	case r.writer != nil && r.writer.replaced.Load():
		return errors.New("another Kong node has taken over the database")
	}
	return nil
}

// chooseRole takes a DB-less Kong at a fixed URL to be this replica's own. Any other is the leader's.
func (p *pusher) chooseRole(ctx context.Context, dbless bool) (_ role, err error) {
	term := p.controller.leadership.current()
	if dbless || term == nil || !p.isWriter() || p.writer.replaced.Load() {
		p.stopWriting()
	}
	switch {
	case dbless && !p.discovered:
		return role{}, nil
	case term == nil:
		return role{standby: true}, nil
	case !dbless && p.writer == nil:
		mayWrite := func() error { return p.controller.checkRole(role{term: term}) }
		p.writer, err = p.controller.writers.choose(adminapi.WithFence(ctx, mayWrite), p.kong.Client)
	}
	return role{term: term, writer: p.writer}, err
}

func (p *pusher) hasLostRole() bool {
	if p.lastInfo.standby {
		return p.controller.leadership.current() != nil
	}
	return p.controller.checkRole(p.lastInfo.role) != nil || p.isSpare() && p.writer.failing.Load()
}

func (p *pusher) isWriter() bool { return p.writer != nil && p.writer.client == p.kong.Client }

func (p *pusher) isSpare() bool { return p.writer != nil && p.writer.client != p.kong.Client }

func (p *pusher) stopWriting() {
	if p.isWriter() {
		p.writer.replaced.Store(true)
	}
	p.writer = nil
}

// writer is the node through which one database is written.
type writer struct {
	client *adminapi.Client
	// failing lets another node of the database take over, which sets replaced.
	failing, replaced atomic.Bool
}

// writers has one writer for each database. Two would race to create the same entities.
type writers struct {
	mu   sync.Mutex
	list []*writer
}

// choose returns the writer of a node's database. If no writer works, the node becomes the writer.
func (w *writers) choose(ctx context.Context, client *adminapi.Client) (*writer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = slices.DeleteFunc(w.list, func(other *writer) bool { return other.replaced.Load() })
	matches, err := client.CompareDatabases(ctx, lo.Map(w.list, func(other *writer, _ int) *adminapi.Client { return other.client }))
	if err != nil {
		return nil, err
	}
	for i, other := range w.list {
		if matches[i] == adminapi.SameDatabase && !other.failing.Load() {
			return other, nil
		}
	}
	for i, other := range w.list {
		// A writer that cannot be reached may be on this database. When back, that writer has to choose again.
		if matches[i] != adminapi.OtherDatabase {
			other.replaced.Store(true)
		}
	}
	chosen := &writer{client: client}
	w.list = append(w.list, chosen)
	return chosen, nil
}
