package controller

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// addKonnectJobs starts what the --konnect-* flags ask for. Every replica needs the license, and only the leader may mirror.
func (c *Controller) addKonnectJobs() (err error) {
	options := c.options.Konnect
	if options.Licensing {
		err = c.Add(func(ctx context.Context) error {
			return options.FollowLicense(ctx, func(payload string) {
				c.log.Info("Fetched a license from Konnect")
				c.post(ctx, func(l *loop) { l.setLicense(payload) })
			})
		})
	}
	if options.Mirror {
		err = errors.Join(err, c.Add(func(ctx context.Context) error {
			return options.RunMirror(ctx, func() *kongstate.KongState {
				if c.leadership.current() == nil {
					return nil
				}
				return c.acceptedBy(types.NamespacedName{})
			})
		}))
	}
	return err
}

// konnectAccess is what the loop knows of the way to the control plane that it syncs to.
type konnectAccess struct {
	known   bool
	problem error
}

// findKonnect makes the control plane the only node, at the address and with the token that the cluster has now.
// Once a grant or the token is gone, nothing more is sent.
func (l *loop) findKonnect(ctx context.Context) error {
	if !l.options.Translation.Operator.Konnect || l.konnect.known {
		return l.konnect.problem
	}
	var at address
	var err error
	l.mirror.Read(func(objects *store.Store) {
		at.url, at.konnectToken, err = translator.KonnectAccess(objects, l.options.Translation)
	})
	l.konnect = konnectAccess{known: true}
	if err != nil {
		l.konnect.problem = fmt.Errorf("cannot reach Konnect: %w", err)
		l.shared.setNodes(ctx, nil)
	} else {
		l.shared.setNodes(ctx, []address{at})
	}
	return l.konnect.problem
}

// connect returns a client of the node at an address.
func (c *Controller) connect(at address, options adminapi.Options) (*adminapi.Client, error) {
	if at.konnectToken != "" {
		return adminapi.NewKonnect(c.options.Translation.Operator.ControlPlane.Name, at.url, at.konnectToken, options)
	}
	return adminapi.New(at.url, options)
}
