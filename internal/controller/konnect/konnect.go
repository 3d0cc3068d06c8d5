// Package konnect does what Kong Ingress Controller does with a Konnect control plane of its type: it shows the
// gateway's configuration there, and fetches the organization's license. No push to Kong waits for either.
package konnect

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/licenses"
)

// Options name the control plane and say what to do with it.
type Options struct {
	Address, ControlPlaneID string
	// Client has the certificate by which Konnect knows the controller.
	Client adminapi.Options

	Mirror, WithoutConsumers bool
	MirrorPeriod             time.Duration

	Licensing bool
	// FirstLicensePeriod applies until there is a license, and after a failure.
	FirstLicensePeriod, LicensePeriod time.Duration
}

// NewClient sends no request.
func (o Options) NewClient() (*adminapi.Client, error) {
	return adminapi.NewKonnectMirror(o.ControlPlaneID, strings.TrimRight(o.Address, "/")+"/kic/api/control-planes/"+o.ControlPlaneID, o.Client)
}

// repeat runs a step until ctx ends, with the pause that the step asks for. A failure is logged once while it lasts.
func (o Options) repeat(ctx context.Context, failure string, step func(*adminapi.Client) (time.Duration, error)) error {
	client, err := o.NewClient()
	if err != nil {
		return err
	}
	defer client.Close()
	for logged := ""; ; {
		var pause time.Duration
		if pause, err = step(client); err == nil {
			logged = ""
		} else if err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			logr.FromContextOrDiscard(ctx).Error(err, failure)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// FollowLicense calls found with the organization's license, and again with each new one, until ctx ends.
func (o Options) FollowLicense(ctx context.Context, found func(payload string)) error {
	var last string
	return o.repeat(ctx, "Cannot fetch a license from Konnect; Kong keeps the one that it has", func(client *adminapi.Client) (time.Duration, error) {
		payload, err := client.ReadKonnectLicense(ctx)
		if err == nil && !licenses.IsLicense(payload) {
			err = errors.New("the control plane has no license")
		}
		if err != nil {
			return o.FirstLicensePeriod, err
		}
		if payload != last {
			last = payload
			found(payload)
		}
		return o.LicensePeriod, nil
	})
}
