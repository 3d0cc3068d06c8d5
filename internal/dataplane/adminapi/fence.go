package adminapi

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

type fenceKey struct{}

// WithFence returns a context under which nothing is sent to an Admin API, reads aside, unless
// mayWrite returns nil at that moment. Cancelling would not do: a process that was frozen goes on
// with its work before it learns that it no longer leads.
func WithFence(ctx context.Context, mayWrite func() error) context.Context {
	return context.WithValue(ctx, fenceKey{}, mayWrite)
}

func checkFence(ctx context.Context) error {
	if mayWrite, _ := ctx.Value(fenceKey{}).(func() error); mayWrite != nil {
		return mayWrite()
	}
	return nil
}

// fencedTransport adds the user's headers to each request, and holds each write to the fence of its context.
type fencedTransport struct {
	next   http.RoundTripper
	header http.Header
}

func (f fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, getBody := request.Context(), request.GetBody
	request = request.Clone(ctx)
	maps.Copy(request.Header, f.header)
	request.Host = cmp.Or(f.header.Get("Host"), request.Host)
	if request.Method == http.MethodGet {
		return f.next.RoundTrip(request)
	}
	if err := checkFence(ctx); err != nil {
		return nil, err // Bodies are in memory, and need no closing.
	}
	if request.ContentLength > 0 {
		request.Body = fencedBody{request.Body, ctx}
		request.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			return fencedBody{body, ctx}, err
		}
	}
	return f.next.RoundTrip(request)
}

// fencedBody breaks off an upload that is under way when the fence closes.
type fencedBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b fencedBody) Read(p []byte) (int, error) {
	if err := checkFence(b.ctx); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(p)
}

// A write that has passed the fence may still arrive after another writer has taken over, and a
// database has no hash to show that. So its sender leaves a notice, which the next writer looks for.
func (c *Client) lateWriteNotice() string {
	return "kongrant-late-write-" + *kongstate.StableID(c.options.FilterTags...) + ".invalid"
}

func (c *Client) noteLateWrite(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(WithFence(ctx, nil), markerTimeout)
	defer cancel()
	return c.writeMarker(ctx, http.MethodPut, c.lateWriteNotice())
}

// TakeLateWriteNotice reports whether a former writer of the database has said, since the last call,
// that a write of its own may have come late.
func (c *Client) TakeLateWriteNotice(ctx context.Context) (bool, error) {
	found, err := c.hasMarker(ctx, c.lateWriteNotice())
	if !found {
		return false, err
	}
	return true, c.writeMarker(ctx, http.MethodDelete, c.lateWriteNotice())
}
