package push

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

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

// CompareDatabases tells which of the other gateways share this one's database, by storing a marker
// for a moment and looking for it through each. Kong's settings cannot tell: two pods may each have a
// database on localhost, and one database may have two names.
func (g *Gateway) CompareDatabases(ctx context.Context, others []*Gateway) ([]DatabaseMatch, error) {
	if len(others) == 0 {
		return nil, nil
	}
	marker, answers := "kongrant-probe-"+strings.ToLower(rand.Text())+".invalid", make([]DatabaseMatch, len(others))
	limited, cancel := context.WithTimeout(ctx, 2*markerTimeout)
	defer cancel()
	err := g.putMarker(limited, marker)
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
	return answers, errors.Join(err, g.deleteMarker(cleanup, marker))
}

func (g *Gateway) lookFor(ctx context.Context, marker string) DatabaseMatch {
	switch found, err := g.hasMarker(ctx, marker); {
	case err != nil:
		return Unreachable
	case found:
		return SameDatabase
	}
	return OtherDatabase
}

// putMarker stores an upstream that serves nothing. It lacks the filter tags, so no sync deletes it.
func (g *Gateway) putMarker(ctx context.Context, name string) error {
	return g.admin.write(ctx, http.MethodPut, "/upstreams/"+name, kong.Upstream{Name: &name, Tags: kong.StringSlice(ownTag)})
}

func (g *Gateway) deleteMarker(ctx context.Context, name string) error {
	return g.admin.write(ctx, http.MethodDelete, "/upstreams/"+name, nil)
}

func (g *Gateway) hasMarker(ctx context.Context, name string) (bool, error) {
	_, err := get[struct{}](ctx, g.admin, "/upstreams/"+name)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}
