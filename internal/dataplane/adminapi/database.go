package adminapi

import (
	"context"
	"errors"
	"maps"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/rows"
	"github.com/kongrant/kongrant/internal/panics"
)

// database is what a client knows of our entities in a database.
type database struct {
	encoder rows.Encoder
	// stored holds the rows as they were last read or written, or is nil if that is in doubt.
	stored rows.Table
	// pinned holds the rows that Kong would not delete, since someone else's entities refer to them.
	pinned map[rows.Key]bool
	search *driftSearch
	// license is the payload that the database was last known to have.
	license string
	// conflicts holds those of the last pass.
	conflicts map[rows.Key]bool
}

func (d *database) remember(stored rows.Table) {
	d.stopSearch()
	d.stored, d.pinned, d.license = stored, map[rows.Key]bool{}, ""
}

// ForgetDatabase has the next write begin by comparing the whole database.
func (c *Client) ForgetDatabase() { c.database.remember(nil) }

// WriteOptions changes the order or the extent of a write.
type WriteOptions struct {
	// PluginsFirst is for a database that has no route of ours yet. LiveRoutes holds those that start to serve.
	PluginsFirst bool
	LiveRoutes   []*kongstate.Route
	// ClosingOnly, if set, limits the write to deleting credentials, and to the targets of the upstreams that it accepts.
	ClosingOnly func(upstream string) bool
}

// ErrConflict says that a write has met what someone else has written. The caller should read the database, and
// write again: a conflict that recurs then is a refusal.
var ErrConflict = errors.New("a write to the database has met someone else's")

var errLateWrite = errors.New("the right to write to the database ended during a write")

// WriteDatabase makes our entities in a database those of a state, by one request for each entity that differs
// from what was last written. A refusal is a *RefusalError. After any error, some entities may have been written.
func (c *Client) WriteDatabase(ctx context.Context, target *kongstate.KongState, options WriteOptions) (written Written, err error) {
	d := &c.database
	// Kong Enterprise takes no other write without a license.
	if err := c.writeLicense(ctx, target.License); err != nil && options.ClosingOnly == nil {
		return written, err
	}
	wanted := d.encoder.Encode(target)
	if d.stored == nil {
		stored, _, err := c.compare(ctx, comparison{target: target, wanted: wanted})
		if err != nil {
			return written, err
		}
		d.remember(stored)
	}
	p := &pass{Client: c, skipped: map[string]bool{}, conflicts: map[rows.Key]bool{}}
	err = p.run(ctx, wanted, options)
	if d.search != nil {
		d.search.before.NoteCreations(d.stored)
	}
	if options.ClosingOnly == nil { // Such a pass does not try the writes that met a conflict.
		d.conflicts = p.conflicts
	}
	switch {
	case p.wroteLate:
		err = errors.Join(errLateWrite, c.noteLateWrite(ctx))
	case err != nil:
	case p.missedCredential:
		err = ErrConflict
	case len(p.faults) > 0:
		return p.written, &RefusalError{p.status, p.faults}
	case len(p.conflicts) > 0:
		err = ErrConflict
	}
	if err != nil {
		c.ForgetDatabase()
	}
	return p.written, err
}

// driftSearch is a reading of the database that runs beside the writes, so that none waits for it.
type driftSearch struct {
	stop context.CancelFunc
	done chan struct{}
	// before holds the stored rows as they were believed to be at the start.
	before, found rows.Table
	err           error
}

func (d *database) stopSearch() {
	if d.search != nil {
		d.search.stop()
		d.search = nil
	}
}

// SearchForDrift starts to read the database, to see whether each entity is as Kong last showed it, in place of any earlier search.
func (c *Client) SearchForDrift() {
	d := &c.database
	if d.stopSearch(); d.stored == nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	search := &driftSearch{stop: stop, done: make(chan struct{}), before: maps.Clone(d.stored)}
	d.search = search
	go func() {
		defer close(search.done)
		search.err = panics.Catch(func() (err error) {
			search.found, _, err = c.compare(ctx, comparison{})
			return err
		})
	}()
}

// Drift returns the result of a search that has ended since the last call. The next write mends what it has found.
func (c *Client) Drift() (searching, drifted bool, err error) {
	d, search := &c.database, c.database.search
	if search == nil {
		return false, false, nil
	}
	select {
	case <-search.done:
	default:
		return true, false, nil
	}
	if d.stopSearch(); search.err != nil {
		return false, false, search.err
	}
	// Whatever referred to a pinned entity may be gone by now.
	clear(d.pinned)
	return false, d.stored.Adopt(search.before, search.found), nil
}
