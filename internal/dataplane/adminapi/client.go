// Package adminapi is the client of Kong's Admin API. It reads what a Kong node is and holds, and writes a
// configuration: whole to a DB-less node, and entity by entity to a database or to Konnect.
package adminapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/sync/errgroup"

	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/rows"
	"github.com/kongrant/kongrant/internal/panics"
)

// The defaults of Options, which are Kong Ingress Controller's.
const (
	DefaultFilterTag   = render.DefaultFilterTag
	DefaultTimeout     = 30 * time.Second
	DefaultConcurrency = 10
)

// Options says how to reach an Admin API. The zero value suits plain HTTP.
type Options struct {
	// CACert, ClientCert and ClientKey are PEM text.
	CACert, ClientCert, ClientKey string
	TLSServerName                 string
	TLSSkipVerify                 bool
	// Headers are "name:value" pairs for every request.
	Headers []string
	// Token is a Kong Enterprise RBAC token.
	Token     string
	Workspace string
	// Timeout limits each request.
	Timeout time.Duration

	// FilterTags mark our entities in a database. No other entity is touched.
	FilterTags []string
	// SkipCACertificates leaves a database's CA certificates alone. All workspaces share them.
	SkipCACertificates bool
	// Concurrency limits the parallel requests to a Kong with a database.
	Concurrency int
}

// Validate reports what New would refuse for every URL.
func (o Options) Validate() error {
	_, badTLS := o.tlsConfig()
	_, badHeader := o.header()
	return errors.Join(badTLS, badHeader)
}

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: o.TLSServerName, InsecureSkipVerify: o.TLSSkipVerify} //nolint:gosec // Only if the user asks.
	if o.CACert != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(o.CACert)) {
			return nil, errors.New("the Admin API's CA certificate is not a PEM certificate")
		}
	}
	if o.ClientCert != "" || o.ClientKey != "" {
		pair, err := tls.X509KeyPair([]byte(o.ClientCert), []byte(o.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("reading the Admin API client certificate and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (o Options) header() (http.Header, error) {
	header := http.Header{}
	for i, pair := range o.Headers {
		name, value, found := strings.Cut(pair, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			// The text may be a token, so it is not quoted.
			return nil, fmt.Errorf("header %d for the Admin API is not of the form name:value", i+1)
		}
		header.Add(name, value)
	}
	if token := strings.TrimSpace(o.Token); token != "" {
		header.Set("Kong-Admin-Token", token)
	}
	return header, nil
}

// Client talks to one Admin API. Its errors never quote a reply, since replies echo secrets. Writes, Diff and the
// methods about drift must come one at a time, and all else may be called side by side.
type Client struct {
	kong *kong.Client
	// root and workspace are the URLs that endpoints follow.
	root, workspace string
	redacted        string
	options         Options
	transport       *http.Transport
	info            atomic.Pointer[Info]
	// bodyLimit is the largest request as last measured, or zero.
	bodyLimit int
	database  database
}

// New prepares a client. It sends no request.
func New(address string, options Options) (*Client, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("an Admin API URL must look like http://host:8001 or https://host:8444")
	}
	tlsConfig, err := options.tlsConfig()
	if err != nil {
		return nil, err
	}
	header, err := options.header()
	if err != nil {
		return nil, err
	}
	options.Concurrency = cmp.Or(options.Concurrency, DefaultConcurrency)
	options.FilterTags = lo.CoalesceSliceOrEmpty(options.FilterTags, []string{DefaultFilterTag})
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableCompression: true, WriteBufferSize: 16 << 10,
		MaxIdleConnsPerHost: options.Concurrency, IdleConnTimeout: time.Minute,
	}
	client, err := kong.NewClient(new(parsed.String()), &http.Client{
		Transport: fencedTransport{transport, header}, Timeout: cmp.Or(options.Timeout, DefaultTimeout),
		// A redirect would take the token and the configuration elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	if err != nil {
		return nil, err
	}
	client.SetWorkspace(options.Workspace)
	root := parsed.String()
	return &Client{
		kong: client, root: root, workspace: strings.TrimSuffix(root+"/"+options.Workspace, "/"), redacted: parsed.Redacted(),
		options: options, transport: transport,
		database: database{encoder: rows.Encoder{Tagging: rows.Tagging{Filter: options.FilterTags}, SkipCACertificates: options.SkipCACertificates}},
	}, nil
}

// String returns the URL, without any password.
func (c *Client) String() string { return c.redacted }

// Close ends a search for drift, and drops the idle connections.
func (c *Client) Close() {
	c.database.stopSearch()
	c.transport.CloseIdleConnections()
}

// StatusError is an answer with an unexpected HTTP status.
type StatusError struct {
	Request string
	Status  int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s: the Admin API answered %d %s", e.Request, e.Status, http.StatusText(e.Status))
}

func unexpected(response *http.Response) error {
	return &StatusError{response.Request.Method + " " + response.Request.URL.Path, response.StatusCode}
}

// statusOf returns the HTTP status of an error that is an answer, or else zero.
func statusOf(err error) int {
	answer, _ := errors.AsType[*StatusError](err)
	return lo.FromPtr(answer).Status
}

// IsAnswer reports whether an error is the Admin API's answer, rather than a failure to reach it.
func IsAnswer(err error) bool { return statusOf(err) != 0 }

// HasStatus reports whether an error is an answer with an HTTP status.
func HasStatus(err error, status int) bool { return statusOf(err) == status }

// send makes a request, whose response the caller discards.
func (c *Client) send(ctx context.Context, method, address string, body any) (*http.Response, error) {
	request, err := c.kong.NewRequestRaw(method, "", address, nil, body)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, request)
}

// write makes a request whose reply says no more than its status.
func (c *Client) write(ctx context.Context, method, address string, body any) error {
	response, err := c.send(ctx, method, address, body)
	if err != nil {
		return err
	}
	defer discard(response)
	if response.StatusCode >= http.StatusMultipleChoices {
		return unexpected(response)
	}
	return nil
}

// CreateWorkspace creates the client's workspace, unless that exists.
func (c *Client) CreateWorkspace(ctx context.Context) error {
	err := c.write(ctx, http.MethodPost, c.root+"/workspaces", kong.Workspace{Name: &c.options.Workspace})
	if HasStatus(err, http.StatusConflict) {
		return nil
	}
	return err
}

func get[T any](ctx context.Context, c *Client, address string) (value T, err error) {
	response, err := c.send(ctx, http.MethodGet, address, nil)
	if err != nil {
		return value, err
	}
	defer discard(response)
	if response.StatusCode != http.StatusOK {
		return value, unexpected(response)
	}
	if json.UnmarshalRead(response.Body, &value, render.Lenient) != nil {
		return value, cmp.Or(ctx.Err(), fmt.Errorf("GET %s: the answer is cut short, or is not from Kong's Admin API", response.Request.URL.Path))
	}
	return value, nil
}

// askEach makes a request for each item, side by side, and stops at the first error.
func askEach[Item, Result any](ctx context.Context, c *Client, items []Item, ask func(context.Context, Item) (Result, error)) ([]Result, error) {
	results := make([]Result, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.options.Concurrency)
	for i, item := range items {
		group.Go(panics.Guard(func() (err error) {
			results[i], err = ask(ctx, item)
			return err
		}))
	}
	return results, group.Wait()
}

// discard reads a reply to its end without keeping it, so that the connection can be used again.
func discard(response *http.Response) {
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
}
