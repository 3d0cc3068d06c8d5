package adminapi

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // It is how Kong stores basic-auth passwords.
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kongrant/kongrant/internal/kongspec"

	"github.com/kong/go-database-reconciler/pkg/cprint"
	"github.com/kong/go-database-reconciler/pkg/diff"
	"github.com/kong/go-database-reconciler/pkg/dump"
	"github.com/kong/go-database-reconciler/pkg/file"
	"github.com/kong/go-database-reconciler/pkg/state"
	"github.com/kong/go-database-reconciler/pkg/utils"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// Change is one write to a database. It holds no value from a Secret.
type Change struct {
	// Action is create, update or delete.
	Action, Kind string
	// Name is the entity's, or for a credential that of its Secret.
	Name string
}

// The reconciler prints its warnings to the terminal.
var silence = sync.OnceFunc(func() { cprint.DisableOutput = true })

// mostPasses is how often a database is read and written when someone else's writes get in the way.
const mostPasses = 3

// Reconcile makes our entities in a database those of a state. A refusal is a *RefusalError. After any
// error, some of the entities may have been written.
func (c *Client) Reconcile(ctx context.Context, target *kongstate.KongState) error {
	_, err := c.reconcile(ctx, target, false)
	if errors.Is(err, errLateWrite) {
		return errors.Join(err, c.noteLateWrite(ctx))
	}
	return err
}

// Diff returns what writing a state would change, with or without a database, and changes nothing.
func (c *Client) Diff(ctx context.Context, target *kongstate.KongState) ([]Change, error) {
	return c.reconcile(ctx, target, true)
}

func (c *Client) reconcile(ctx context.Context, target *kongstate.KongState, dryRun bool) ([]Change, error) {
	silence()
	defer c.kong.SetDoer(nil)
	var earlierConflicts map[string]bool
	for range mostPasses {
		guard := &writeGuard{Client: c, skipped: map[string]bool{}, conflicts: map[string]bool{}, earlierConflicts: earlierConflicts}
		c.kong.SetDoer(guard.do)
		changes, err := c.pass(ctx, guard, target, dryRun)
		switch {
		case guard.wroteLate:
			return nil, errLateWrite
		case len(guard.faults) > 0:
			return nil, &RefusalError{guard.status, guard.faults}
		case len(guard.conflicts) == 0:
			return changes, err
		}
		earlierConflicts = guard.conflicts
	}
	return nil, errors.New("someone else keeps writing the same entities to the database")
}

var errLateWrite = errors.New("the right to write to the database ended during a write")

// pass reads the database and writes what differs.
func (c *Client) pass(ctx context.Context, guard *writeGuard, target *kongstate.KongState, dryRun bool) ([]Change, error) {
	syncer, err := c.newSyncer(ctx, target)
	if err != nil {
		return nil, guard.explain(ctx, "comparing the database with the configuration failed")
	}
	var actions []diff.EntityAction
	var collector sync.WaitGroup
	collector.Go(func() {
		for action := range syncer.GetResultChan() {
			actions = append(actions, action)
		}
	})
	_, errs, _ := syncer.Solve(ctx, c.options.Concurrency, dryRun, false)
	collector.Wait()
	if len(errs) > 0 {
		return nil, guard.explain(ctx, "writing to the database failed")
	}
	changes := make([]Change, len(actions))
	for i, action := range actions {
		changes[i] = changeOf(action)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return changes, nil
}

// newSyncer returns errors that may quote secrets.
func (c *Client) newSyncer(ctx context.Context, target *kongstate.KongState) (*diff.Syncer, error) {
	info, tags := c.Info(), c.ownTags()
	selection := dump.Config{
		SelectorTags: tags, KonnectControlPlane: info.controlPlane, IsConsumerGroupScopedPluginSupported: info.Target.Edition == kongspec.Enterprise,
	}
	content, err := render.Deck(target, tags)
	if err != nil {
		return nil, err
	}
	for i := range content.Plugins {
		// A plugin that runs under another id would be deleted first, and its routes left open meanwhile.
		content.Plugins[i].ID = nil
	}
	stored, err := dump.Get(ctx, c.kong, selection)
	if err != nil {
		return nil, err
	}
	// The reconciler lists these whatever their tags, and would delete someone else's on our consumer.
	stored.MTLSAuths = slices.DeleteFunc(stored.MTLSAuths, func(c *kong.MTLSAuth) bool { return !lo.Every(lo.FromSlicePtr(c.Tags), tags) })
	markChangedPasswords(stored, target)
	current, err := state.Get(stored)
	if err != nil {
		return nil, err
	}
	wanted, err := file.Get(ctx, content, file.RenderConfig{CurrentState: current, KongVersion: info.SemVer}, selection, c.kong)
	if err != nil {
		return nil, err
	}
	goal, err := state.Get(wanted)
	if err != nil {
		return nil, err
	}
	return diff.NewSyncer(diff.SyncerOpts{
		CurrentState: current, TargetState: goal, KongClient: c.kong, IsKonnect: info.controlPlane != "",
		SilenceWarnings: true, EnableEntityActions: true,
		// The reconciler prints the entities that it drops after an error, whatever else it is told.
		CreatePrintln: func(...any) {}, UpdatePrintln: func(...any) {}, DeletePrintln: func(...any) {},
	})
}

// markChangedPasswords makes a basic-auth credential differ if its password does. The reconciler
// overlooks passwords, so an old password would go on working.
func markChangedPasswords(stored *utils.KongRawState, target *kongstate.KongState) {
	hashes := map[string]string{}
	for _, consumer := range target.Consumers {
		for _, credential := range consumer.Credentials.BasicAuths {
			sum := sha1.Sum([]byte(*credential.Password + *consumer.ID)) //nolint:gosec // It is how Kong stores them.
			hashes[*credential.Username] = hex.EncodeToString(sum[:])
		}
	}
	for _, credential := range stored.BasicAuths {
		if lo.FromPtr(credential.Password) != hashes[lo.FromPtr(credential.Username)] {
			credential.Tags = append(credential.Tags, new(kongstate.InternalTag))
		}
	}
}

func changeOf(action diff.EntityAction) Change {
	change := Change{Action: string(action.Action), Kind: action.Entity.Kind, Name: action.Entity.Name}
	_, source, _ := kongstate.OwnerOf(tagsOf(action.Entity.New))
	switch {
	case change.Kind == "target":
		change.Name, _, _ = strings.Cut(change.Name, " ")
		// A DB-less node's targets have no tags.
		if source.Name != "" {
			change.Name += " from " + source.String()
		}
	case IsSecret(strings.ReplaceAll(change.Kind, "-", "_")):
		// The reconciler names these after their keys.
		change.Name = "from no object"
		if source.Name != "" {
			change.Name = "from " + source.String()
		}
	}
	return change
}
