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
	marker := "kongrant-probe-" + strings.ToLower(rand.Text()) + ".invalid"
	limited, cancel := context.WithTimeout(ctx, 2*markerTimeout)
	defer cancel()
	err := c.writeMarker(limited, http.MethodPut, marker)
	answers, failure := askEach(limited, c, others, func(ctx context.Context, other *Client) (DatabaseMatch, error) {
		switch found, err := other.hasMarker(ctx, marker); {
		case found:
			return SameDatabase, nil
		case err == nil:
			return OtherDatabase, nil
		}
		return Unreachable, nil
	})
	// The marker goes even if this process is stopping, or no longer leads.
	cleanup, cancel := context.WithTimeout(WithFence(context.WithoutCancel(ctx), nil), markerTimeout)
	defer cancel()
	return answers, errors.Join(err, failure, c.writeMarker(cleanup, http.MethodDelete, marker))
}

// writeMarker puts or deletes an upstream that serves nothing. The upstream lacks the filter tags, so no sync deletes it.
func (c *Client) writeMarker(ctx context.Context, method, name string) error {
	var upstream any
	if method == http.MethodPut {
		upstream = kong.Upstream{Name: &name, Tags: kong.StringSlice(kongstate.InternalTag)}
	}
	return c.write(ctx, method, c.workspace+"/upstreams/"+name, upstream)
}

func (c *Client) hasMarker(ctx context.Context, name string) (bool, error) {
	_, err := get[struct{}](ctx, c, c.workspace+"/upstreams/"+name)
	if HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}
