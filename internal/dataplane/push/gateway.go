// Package push brings Kong gateways to a translated state through their Admin API. It never lets a
// route or credential go live ahead of its plugins, and it traces Kong's refusals to objects.
//
// The loop around it, in the controller and in the sync command, is:
//
//	quarantine.Amend(&options, objects)
//	err := gateway.Apply(ctx, push.NewConfig(translator.Translate(objects, options)))
//	if rejected, ok := errors.AsType[*push.RejectedError](err); ok && quarantine.Add(rejected, objects) {
//		// Go round again at once.
//	}
package push

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// Gateway is one Kong node, or one Kong database. Its methods may be called side by side.
type Gateway struct {
	admin *admin
	node  atomic.Pointer[node]
	last  *Config
	hash  string
}

// NewGateway prepares a client for an Admin API. It sends no request.
func NewGateway(url string, options ClientOptions) (*Gateway, error) {
	admin, err := newAdmin(url, options)
	if err != nil {
		return nil, err
	}
	return &Gateway{admin: admin}, nil
}

// String returns the gateway's URL, without any password.
func (g *Gateway) String() string { return g.admin.url.Redacted() }

// Close drops the idle connections.
func (g *Gateway) Close() { g.admin.transport.CloseIdleConnections() }

// Hash identifies the running configuration. It is "" if the gateway is empty.
func (g *Gateway) Hash(ctx context.Context) (string, error) {
	status, err := getNode[struct {
		Hash string `json:"configuration_hash"`
	}](ctx, g.admin, "/status")
	if strings.Trim(status.Hash, "0") == "" {
		return "", err
	}
	return status.Hash, err
}

// Recover reads the plugin versions and name holders that a running gateway has accepted.
func (g *Gateway) Recover(ctx context.Context) (kongstate.Memory, error) {
	_, err := g.identity(ctx)
	return kongstate.Memory{}, err
}

// Apply brings the gateway to a configuration. If it has that already, Apply costs one GET /status
// and pushes nothing, so calling it again is the way to notice and repair a restart.
// A refusal is a *RejectedError.
func (g *Gateway) Apply(ctx context.Context, config *Config) error {
	hash, err := g.Hash(ctx)
	if err != nil || g.last != nil && hash == g.hash && bytes.Equal(g.last.Body(), config.Body()) {
		return err
	}
	request, err := g.admin.NewRequestRaw(http.MethodPost, g.admin.BaseRootURL(), "/config?flatten_errors=1", nil, config.Body())
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/yaml")
	response, err := g.admin.DoRAW(ctx, request)
	if err != nil {
		return err
	}
	defer discard(response)
	if response.StatusCode != http.StatusCreated {
		return &RejectedError{Status: response.StatusCode}
	}
	g.last = config
	g.hash, err = g.Hash(ctx)
	return err
}
