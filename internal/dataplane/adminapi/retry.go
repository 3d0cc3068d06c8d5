package adminapi

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"
)

const (
	mostAttempts = 8
	firstPause   = 250 * time.Millisecond
	longestPause = time.Minute
)

// do sends a request, and sends it again while the answer is to come back later. Each attempt has the
// whole time limit, and has to pass the fence.
func (c *Client) do(ctx context.Context, request *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := c.kong.DoRAW(ctx, request)
		if err != nil || attempt == mostAttempts || !c.isTemporary(response.StatusCode) {
			return response, err
		}
		discard(response)
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(retryAfter(response, firstPause<<(attempt-1))):
		}
		if request = request.Clone(ctx); request.GetBody != nil {
			request.Body = lo.Must(request.GetBody()) // It is in memory.
		}
	}
}

// isTemporary leaves a self-managed Kong's outage to the caller, who may have another node to turn to.
func (c *Client) isTemporary(status int) bool {
	return status == http.StatusTooManyRequests ||
		c.isKonnect() && slices.Contains([]int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status)
}

// retryAfter returns the pause that a response asks for, in seconds or by a date, up to longestPause.
func retryAfter(response *http.Response, otherwise time.Duration) time.Duration {
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil && time.Until(date) > 0 {
		return min(time.Until(date), longestPause)
	}
	return otherwise
}
