package adminapi

import (
	"cmp"
	"context"
	"time"

	"github.com/blang/semver/v4"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
)

const (
	// These are the limits to which Kong Operator holds an entity's tags.
	konnectMostTags, konnectLongestTag = 20, 128
	// konnectConcurrency is Kong Ingress Controller's, which stays under Konnect's rate limits.
	konnectConcurrency = 4
)

// NewKonnect prepares a client for the entities of a Konnect control plane, which is treated like a
// Kong with a database. It sends no request.
func NewKonnect(name, url, token string, options Options) (*Client, error) {
	// What is meant for a self-managed Kong, its credentials above all, must not go to Konnect.
	return NewKonnectMirror(name, url, Options{
		Headers: []string{"Authorization: Bearer " + token}, CACert: options.CACert,
		Timeout: options.Timeout, FilterTags: options.FilterTags, Concurrency: options.Concurrency,
	})
}

// NewKonnectMirror is NewKonnect with options that are all meant for Konnect, such as a client certificate.
func NewKonnectMirror(name, url string, options Options) (*Client, error) {
	options.Concurrency = min(cmp.Or(options.Concurrency, DefaultConcurrency), konnectConcurrency)
	c, err := New(url, options)
	if err != nil {
		return nil, err
	}
	c.database.encoder.MostTags, c.database.encoder.LongestTag = konnectMostTags, konnectLongestTag
	// Konnect has no GET / to say what it is.
	c.info.Store(&Info{
		Version: "3.10.0.0", SemVer: semver.Version{Major: 3, Minor: 10}, controlPlane: name,
		Target: kongspec.Target{Edition: kongspec.Enterprise, Flavor: kongspec.TraditionalCompatible, Database: true},
		// A guess at how long its data planes take: Konnect gives no sign of that.
		Propagation: 5 * time.Second,
	})
	return c, nil
}

// ReadKonnectLicense returns the newest license of a mirror's organization, or "".
func (c *Client) ReadKonnectLicense(ctx context.Context) (string, error) {
	type license struct {
		Payload   string `json:"payload"`
		UpdatedAt uint64 `json:"updated_at"`
	}
	list, err := get[struct {
		Items []license `json:"items"`
	}](ctx, c, c.root+"/v1/licenses")
	return lo.MaxBy(list.Items, func(a, b license) bool { return a.UpdatedAt > b.UpdatedAt }).Payload, err
}

func (c *Client) isKonnect() bool {
	info := c.info.Load()
	return info != nil && info.controlPlane != ""
}
