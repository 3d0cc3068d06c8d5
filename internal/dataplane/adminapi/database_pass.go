package adminapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/rows"
)

// Written says when Kong took the last write of each sort. A time is zero if there was none.
type Written struct {
	// Plugins and Routing, which is routes, services and upstreams, take effect when a worker's timer next rebuilds them.
	Plugins, Routing, Other time.Time
	// Slowest is the longest that Kong took over one write.
	Slowest time.Duration
}

// pass writes what differs from the stored rows. It goes on after a refusal, so that it finds every fault.
type pass struct {
	*Client

	// mu guards the fields below, and the client's database.
	mu      sync.Mutex
	written Written
	faults  []Fault
	status  int
	// skipped holds the ids of the entities that were not written.
	skipped map[string]bool
	// conflicts holds the clashes with other entities in this pass. Another writer may have caused
	// them, so only a clash that the pass before had too is a fault.
	conflicts map[rows.Key]bool
	// missedCredential is set if a credential to delete was gone. It may have been made again, under another id.
	missedCredential bool
	// wroteLate is set if the fence closed while a write was under way.
	wroteLate bool
}

func (p *pass) run(ctx context.Context, wanted rows.Table, options WriteOptions) error {
	for _, standIns := range []bool{true, false} {
		plan := rows.NewPlan(p.database.stored, wanted, standIns)
		if options.ClosingOnly != nil {
			plan = plan.Closing(options.ClosingOnly)
		} else if options.PluginsFirst {
			plan.PluginsFirst(options.LiveRoutes)
		}
		// Nothing is pruned after a refusal: what was to take an entity's place may be what Kong refused.
		if err := p.take(ctx, slices.Concat(plan.Revoke, plan.Write)); err != nil || len(p.skipped) > 0 {
			return err
		}
		if err := p.take(ctx, plan.Prune); err != nil || !plan.HasStandIns {
			return err
		}
	}
	return nil
}

func (p *pass) take(ctx context.Context, steps []rows.Step) error {
	for _, step := range steps {
		write := p.store
		if step.Delete {
			write = p.remove
		}
		_, err := askEach(ctx, p.Client, step.Rows, func(ctx context.Context, row *rows.Row) (struct{}, error) { return struct{}{}, write(ctx, row) })
		if err != nil {
			return err
		}
	}
	return nil
}

// locate returns the URL of a row's collection, or "" if its parent is not stored, and the stored row in its place.
func (p *pass) locate(row *rows.Row) (collection string, stored *rows.Row) {
	table := p.database.stored
	if row.Kind.Parent == nil {
		return p.workspace + "/" + row.Kind.Path, table[row.Key]
	}
	parent := table[row.ParentKey()]
	if parent == nil {
		return "", nil
	}
	return p.workspace + "/" + parent.Kind.Path + "/" + url.PathEscape(parent.ID) + "/" + row.Kind.Path, table[row.Key]
}

func (p *pass) sendFenced(ctx context.Context, kind *rows.Kind, method, address string, body any) (*http.Response, error) {
	if err := checkFence(ctx); err != nil {
		return nil, err
	}
	start := time.Now()
	response, err := p.send(ctx, method, address, body)
	late := checkFence(ctx) != nil
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wroteLate, p.written.Slowest = p.wroteLate || late, max(p.written.Slowest, time.Since(start))
	switch kind {
	case rows.Plugin:
		p.written.Plugins = time.Now()
	case rows.Route, rows.Service, rows.Upstream:
		p.written.Routing = time.Now()
	default:
		p.written.Other = time.Now()
	}
	return response, err
}

func (p *pass) remove(ctx context.Context, row *rows.Row) error {
	p.mu.Lock()
	collection, _ := p.locate(row)
	pinned := p.database.pinned[row.Key]
	p.mu.Unlock()
	if pinned {
		return nil
	}
	response, err := p.sendFenced(ctx, row.Kind, http.MethodDelete, collection+"/"+url.PathEscape(row.ID), nil)
	if err != nil {
		return err
	}
	defer discard(response)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch status := response.StatusCode; {
	case status == http.StatusBadRequest && !row.Kind.IsCredential():
		// Someone else's entity refers to this entity, which stays, and must not hold up the deletions that follow.
		p.database.pinned[row.Key] = true
	case status < http.StatusMultipleChoices || status == http.StatusNotFound:
		delete(p.database.stored, row.Key)
		p.missedCredential = p.missedCredential || status == http.StatusNotFound && row.Kind.IsCredential()
	default:
		return unexpected(response)
	}
	return nil
}

var anyID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (p *pass) store(ctx context.Context, row *rows.Row) error {
	p.mu.Lock()
	address, old := p.locate(row)
	// The id of a refused entity may be someone else's.
	skip := address == "" || len(p.skipped) > 0 && lo.SomeBy(anyID.FindAllString(address+row.Body, -1), func(id string) bool { return p.skipped[id] })
	if skip {
		p.skipped[row.ID] = true
	}
	p.mu.Unlock()
	if skip {
		return nil
	}
	// Unlike PUT, POST never replaces an entity that someone else has under the id.
	method, id := http.MethodPost, row.ID
	if old != nil {
		method, id, address = http.MethodPut, old.ID, address+"/"+url.PathEscape(old.ID)
	}
	response, err := p.sendFenced(ctx, row.Kind, method, address, row.WithID(id))
	if err != nil {
		return err
	}
	defer discard(response)
	if response.StatusCode >= http.StatusMultipleChoices {
		return p.noteRefusal(ctx, row, response)
	}
	stored, readable := row.Written(response.Body)
	if !readable {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s %s: the answer is cut short, or is not from Kong's Admin API", method, response.Request.URL.Path))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.database.stored[row.Key] = stored
	delete(p.database.pinned, row.Key)
	return nil
}

// noteRefusal records that an entity was not written, or returns an error if the entity is not the cause.
func (p *pass) noteRefusal(ctx context.Context, row *rows.Row, response *http.Response) error {
	status, reply := response.StatusCode, readRefusal(response)
	switch status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusRequestEntityTooLarge:
	case http.StatusInternalServerError:
		// The entity is the cause if the database can be read.
		if _, err := p.IsEmpty(ctx); err != nil {
			return unexpected(response)
		}
	default:
		return unexpected(response)
	}
	if reply.Name == "primary key violation" {
		status = http.StatusConflict
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skipped[row.ID] = true
	// Konnect's published API has no status for a clash, so any refusal of a new entity may be one.
	if status == http.StatusConflict || status == http.StatusNotFound || reply.Name == "foreign key violation" ||
		p.isKonnect() && response.Request.Method == http.MethodPost {
		if p.conflicts[row.Key] = true; !p.database.conflicts[row.Key] {
			return nil
		}
	}
	name, tags := row.Label()
	for _, fault := range reply.faults(row.Kind.Type, name, tags) {
		fault.ID, fault.Taken = row.ID, status == http.StatusConflict
		p.faults, p.status = append(p.faults, fault), cmp.Or(p.status, status)
	}
	return nil
}
