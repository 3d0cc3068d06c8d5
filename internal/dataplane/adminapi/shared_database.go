package adminapi

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"

	"github.com/kong/go-kong/kong"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/panics"
)

// DatabaseMatch says whether two Admin APIs are in front of one database.
type DatabaseMatch int

// The answers of CompareDatabases.
const (
	Unreachable DatabaseMatch = iota
	SameDatabase
	OtherDatabase
)

const markerTimeout = 5 * time.Second

// CompareDatabases tells which of the other clients reach the same database, by storing a marker
// for a moment and looking for it through each. Kong's settings cannot tell: two pods may each have a
// database on localhost, and one database may have two names.
func (c *Client) CompareDatabases(ctx context.Context, others []*Client) ([]DatabaseMatch, error) {
	if len(others) == 0 {
		return nil, nil
	}
	marker, answers := "kongrant-probe-"+strings.ToLower(rand.Text())+".invalid", make([]DatabaseMatch, len(others))
	limited, cancel := context.WithTimeout(ctx, 2*markerTimeout)
	defer cancel()
	err := c.putMarker(limited, marker)
	var readers errgroup.Group
	for i, other := range others {
		readers.Go(panics.Guard(func() error {
			answers[i] = other.lookFor(limited, marker)
			return nil
		}))
	}
	err = errors.Join(err, readers.Wait())
	// The marker goes even if this process is stopping, or no longer leads.
	cleanup, cancel := context.WithTimeout(WithFence(context.WithoutCancel(ctx), nil), markerTimeout)
	defer cancel()
	return answers, errors.Join(err, c.deleteMarker(cleanup, marker))
}

func (c *Client) lookFor(ctx context.Context, marker string) DatabaseMatch {
	switch found, err := c.hasMarker(ctx, marker); {
	case err != nil:
		return Unreachable
	case found:
		return SameDatabase
	}
	return OtherDatabase
}

// putMarker stores an upstream that serves nothing. It lacks the filter tags, so no sync deletes it.
func (c *Client) putMarker(ctx context.Context, name string) error {
	return c.write(ctx, http.MethodPut, "/upstreams/"+name, kong.Upstream{Name: &name, Tags: kong.StringSlice(kongstate.InternalTag)})
}

func (c *Client) deleteMarker(ctx context.Context, name string) error {
	return c.write(ctx, http.MethodDelete, "/upstreams/"+name, nil)
}

func (c *Client) hasMarker(ctx context.Context, name string) (bool, error) {
	_, err := get[struct{}](ctx, c, "/upstreams/"+name)
	if HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}
