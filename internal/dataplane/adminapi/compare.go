package adminapi

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // It is how Kong stores basic-auth passwords.
	"crypto/sha256"
	jsonv1 "encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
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
	"github.com/kongrant/kongrant/internal/dataplane/rows"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/panics"
)

// Change is one write to a database. It holds no value from a Secret.
type Change struct {
	// Action is create, update or delete.
	Action, Kind string
	// Name is the entity's, or for a credential that of its Secret.
	Name string
}

// Diff returns what writing a state would change, with or without a database, and changes nothing.
// A write that follows need not compare the database again.
func (c *Client) Diff(ctx context.Context, target *kongstate.KongState) ([]Change, error) {
	stored, actions, err := c.compare(ctx, comparison{target: target, wanted: c.database.encoder.Encode(target), listsAll: true})
	if err != nil {
		return nil, err
	}
	c.database.remember(stored)
	changes := lo.Map(actions, func(action diff.EntityAction, _ int) Change { return changeOf(action) })
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return changes, nil
}

// comparison reads all our entities, and has go-database-reconciler say which differ from a state once Kong's
// defaults are filled in. The reconciler writes nothing.
type comparison struct {
	// target is nil if the entities are only to be read.
	target *kongstate.KongState
	// wanted holds the rows of target.
	wanted rows.Table
	// listsAll asks for the actions even if nothing is stored.
	listsAll bool
}

// The reconciler prints its warnings to the terminal.
var silence = sync.OnceFunc(func() { cprint.DisableOutput = true })

// compare returns the stored rows, of which those that are as wanted have their Body.
func (c *Client) compare(ctx context.Context, job comparison) (rows.Table, []diff.EntityAction, error) {
	silence()
	var (
		mu      sync.Mutex
		failure error
	)
	reader := lo.Must(kong.NewClient(&c.root, nil)) // New has parsed the URL.
	reader.SetWorkspace(c.options.Workspace)
	reader.SetKonnectFlag(c.isKonnect())
	reader.SetDoer(func(ctx context.Context, _ *http.Client, request *http.Request) (response *http.Response, err error) {
		// The reconciler calls this from goroutines of its own.
		err = panics.Catch(func() (err error) {
			response, err = c.do(ctx, request) //nolint:bodyclose // The reconciler closes it.
			return err
		})
		mu.Lock()
		defer mu.Unlock()
		if failure = cmp.Or(failure, err); err == nil && response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusNotFound {
			failure = cmp.Or(failure, unexpected(response))
		}
		return response, err
	})
	stored, actions, err := c.compareThrough(ctx, reader, job)
	if err != nil {
		mu.Lock()
		defer mu.Unlock()
		return nil, nil, cmp.Or(ctx.Err(), failure,
			errors.New("comparing the database with the configuration failed; the cause is withheld, since it may quote a Secret"))
	}
	differing := map[string]bool{}
	for _, action := range actions {
		// Only an update has an old entity. A deletion may be of one that has another id than its successor.
		differing[labelOf(cmp.Or(action.Entity.Old, action.Entity.New)).ID] = true
	}
	stored.Confirm(job.wanted, differing)
	return stored, actions, nil
}

// compareThrough returns errors that may quote secrets.
func (c *Client) compareThrough(ctx context.Context, reader *kong.Client, job comparison) (_ rows.Table, actions []diff.EntityAction, _ error) {
	entities := &listing{Client: c, reader: reader, stored: rows.NewStored(), keeps: job.target != nil}
	raw, err := entities.readAll(ctx)
	if err != nil {
		return nil, nil, err
	}
	stored := entities.stored.Table
	if job.target == nil || len(stored) == 0 && !job.listsAll {
		return stored, nil, nil
	}
	markChangedPasswords(raw, job.target)
	current, err := state.Get(raw)
	if err != nil {
		return nil, nil, err
	}
	goal, err := c.goalState(ctx, reader, job.target, current)
	if err != nil {
		return nil, nil, err
	}
	syncer, err := diff.NewSyncer(diff.SyncerOpts{
		CurrentState: current, TargetState: goal, KongClient: reader, IsKonnect: c.isKonnect(), SilenceWarnings: true, EnableEntityActions: true,
		// The reconciler prints the entities that it drops after an error, whatever else it is told.
		CreatePrintln: func(...any) {}, UpdatePrintln: func(...any) {}, DeletePrintln: func(...any) {},
	})
	if err != nil {
		return nil, nil, err
	}
	var collector sync.WaitGroup
	collector.Go(func() { actions = lo.ChannelToSlice(syncer.GetResultChan()) })
	const dryRun = true
	_, errs, _ := syncer.Solve(ctx, c.options.Concurrency, dryRun, false)
	collector.Wait()
	return stored, actions, errors.Join(errs...)
}

func (c *Client) goalState(ctx context.Context, reader *kong.Client, target *kongstate.KongState, current *state.KongState) (*state.KongState, error) {
	selection := dump.Config{
		SelectorTags: c.ownTags(), KonnectControlPlane: c.Info().controlPlane, SkipCACerts: c.options.SkipCACertificates,
		IsConsumerGroupScopedPluginSupported: c.Info().Target.Edition == kongspec.Enterprise,
	}
	content, err := render.Deck(target, selection.SelectorTags)
	if err != nil {
		return nil, err
	}
	if content.Licenses = nil; selection.SkipCACerts {
		content.CACertificates = nil
	}
	for i := range content.Plugins {
		// A stored plugin keeps its id.
		content.Plugins[i].ID = nil
	}
	// The reconciler finds an mtls-auth credential by its id alone, and the database has chosen that.
	storedMTLS, err := current.MTLSAuths.GetAll()
	if err != nil {
		return nil, err
	}
	bySubject := lo.KeyBy(storedMTLS, func(c *state.MTLSAuth) string { return lo.FromPtr(c.SubjectName) })
	for _, consumer := range content.Consumers {
		for _, credential := range consumer.MTLSAuths {
			if stored := bySubject[*credential.SubjectName]; stored != nil {
				credential.ID = stored.ID
			}
		}
	}
	wanted, err := file.Get(ctx, content, file.RenderConfig{CurrentState: current, KongVersion: c.Info().SemVer}, selection, reader)
	if err != nil {
		return nil, err
	}
	complete(wanted, target)
	if c.isKonnect() {
		limitTags(reflect.ValueOf(wanted), c.database.encoder.Tagging)
	}
	return state.Get(wanted)
}

// complete adds what the reconciler lacks: a certificate's second key pair, and the defaults of credentials.
func complete(wanted *utils.KongRawState, target *kongstate.KongState) {
	declared := lo.KeyBy(target.Certificates, func(c *kongstate.Certificate) string { return *c.ID })
	for _, certificate := range wanted.Certificates {
		if own := declared[*certificate.ID]; own != nil {
			certificate.CertAlt, certificate.KeyAlt = own.CertAlt, own.KeyAlt
		}
	}
	for _, c := range wanted.JWTAuths {
		c.Algorithm = cmp.Or(c.Algorithm, new("HS256"))
	}
	for _, c := range wanted.Oauth2Creds {
		c.ClientType, c.HashSecret = cmp.Or(c.ClientType, new("confidential")), cmp.Or(c.HashSecret, new(false))
	}
}

// limitTags gives every entity in a value the tags that it is written with.
func limitTags(value reflect.Value, tagging rows.Tagging) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice:
		for _, item := range value.Seq2() {
			limitTags(item, tagging)
		}
	case reflect.Struct:
		for field, item := range value.Fields() {
			if field.Name != "Tags" {
				limitTags(item, tagging)
			} else if tags, _ := reflect.TypeAssert[[]*string](item); len(tags) > 0 {
				item.Set(reflect.ValueOf(lo.ToSlicePtr(tagging.Apply(lo.FromSlicePtr(tags)))))
			}
		}
	}
}

// markChangedPasswords makes a basic-auth credential differ if its password does. The reconciler
// overlooks passwords, so an old password would go on working.
func markChangedPasswords(stored *utils.KongRawState, target *kongstate.KongState) {
	salted := map[string][]byte{}
	for _, consumer := range target.Consumers {
		for _, credential := range consumer.Credentials.BasicAuths {
			salted[*credential.Username] = []byte(*credential.Password + *consumer.ID)
		}
	}
	for _, credential := range stored.BasicAuths {
		text := salted[lo.FromPtr(credential.Username)]
		// Kong uses SHA-256 from 3.14, and in FIPS mode.
		hashes := []string{fmt.Sprintf("%x", sha1.Sum(text)), fmt.Sprintf("%x", sha256.Sum256(text))} //nolint:gosec // It is how Kong stores them.
		if !slices.Contains(hashes, lo.FromPtr(credential.Password)) {
			credential.Tags = append(credential.Tags, new(kongstate.InternalTag))
		}
	}
}

// entityLabel is what every entity says about itself.
type entityLabel struct {
	ID   string   `json:"id"`
	Tags []string `json:"tags"`
}

// labelOf takes one of the reconciler's entities, whose types are made for version 1 of package json.
func labelOf(entity any) (label entityLabel) {
	if text, err := jsonv1.Marshal(entity); err != nil || json.Unmarshal(text, &label, render.Lenient) != nil {
		return entityLabel{}
	}
	return label
}

func changeOf(action diff.EntityAction) Change {
	change := Change{Action: string(action.Action), Kind: action.Entity.Kind, Name: action.Entity.Name}
	_, source, _ := kongstate.OwnerOf(labelOf(action.Entity.New).Tags)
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
