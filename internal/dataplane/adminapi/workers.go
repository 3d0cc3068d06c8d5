package adminapi

import (
	"context"
	"net/url"
)

// SingleConnection returns a further client, with one connection at most. A connection stays with one worker process.
func (c *Client) SingleConnection() (*Client, error) {
	single, err := New(c.root, c.options)
	if err == nil {
		single.transport.MaxConnsPerHost = 1
	}
	return single, err
}

// Worker names a worker process of a node, and says how many the node has.
type Worker struct {
	ID    int `json:"id"`
	Count int `json:"count"`
}

// Worker returns the worker that answers.
func (c *Client) Worker(ctx context.Context) (Worker, error) {
	timers, err := get[struct {
		Worker Worker `json:"worker"`
	}](ctx, c, c.root+"/timers")
	return timers.Worker, err
}

// Balancer reports whether the worker that answers has a balancer for an upstream, and its first host if any.
func (c *Client) Balancer(ctx context.Context, upstream string) (host string, exists bool, err error) {
	health, err := get[struct {
		Balancer *struct {
			Details struct {
				Hosts []struct {
					Host string `json:"host"`
				} `json:"hosts"`
			} `json:"details"`
		} `json:"data"`
	}](ctx, c, c.root+"/upstreams/"+url.PathEscape(upstream)+"/health?balancer_health=1")
	if health.Balancer != nil && len(health.Balancer.Details.Hosts) > 0 {
		host = health.Balancer.Details.Hosts[0].Host
	}
	return host, health.Balancer != nil, err
}
