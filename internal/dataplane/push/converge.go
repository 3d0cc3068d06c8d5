package push

import (
	"context"
	"errors"

	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/store"
)

// Convergence is the loop that gets a Kong to take all that it can of one set of objects: push, set
// aside what Kong rejects, translate again, and repeat. Later versions of the objects must wait for another
// Convergence, or a tenant who edits a rejected object during each push would get every push refused.
type Convergence struct {
	SetAside *rejection.SetAside
	// Objects returns the objects that were translated. It is called only after a refusal.
	Objects func() *store.Store
	// Apply pushes a translation, as Node.Apply does.
	Apply func(context.Context, *rollout.Config) error
	// Translate translates the objects again, with the options from SetAside.Exclude. refusal is nil if the
	// push has succeeded, and objects have been released since they deserve another try.
	Translate func(refusal *rejection.Error) (*rollout.Config, error)
}

// Run starts with a translation that excludes SetAside, and returns the first error that setting objects aside does not mend.
func (c Convergence) Run(ctx context.Context, config *rollout.Config) error {
	for {
		err := c.Apply(ctx, config)
		refusal, refused := errors.AsType[*rejection.Error](err)
		switch {
		case refused && c.SetAside.Add(refusal, c.Objects()):
		case err == nil && (c.SetAside.ReleaseUnconfirmed() || c.SetAside.ReleaseWhatFits(config)):
		default:
			return err
		}
		if config, err = c.Translate(refusal); err != nil {
			return err
		}
	}
}
