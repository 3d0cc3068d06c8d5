package adminapi

import (
	"time"

	"github.com/kongrant/kongrant/internal/kongspec"
)

// NewKonnect prepares a client for the entities of a Konnect control plane, which is treated like a
// Kong with a database. It sends no request.
func NewKonnect(name, url, token string, options Options) (*Client, error) {
	// What is meant for a self-managed Kong, its credentials above all, must not go to Konnect.
	c, err := New(url, Options{
		Headers: []string{"Authorization: Bearer " + token}, CACert: options.CACert,
		Timeout: options.Timeout, FilterTags: options.FilterTags, Concurrency: options.Concurrency,
	})
	if err != nil {
		return nil, err
	}
	c.kong.SetKonnectFlag(true)
	// Konnect has no GET / to say what it is.
	c.info.Store(&Info{
		Version: "3.10.0.0", Target: kongspec.Target{Edition: kongspec.Enterprise, Flavor: kongspec.TraditionalCompatible}, controlPlane: name,
		// A guess at how long its data planes take: Konnect gives no sign of that.
		Propagation: 5 * time.Second,
	})
	return c, nil
}
