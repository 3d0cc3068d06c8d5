package rows_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/rows"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
)

func consumers(idsAndCustomIDs ...string) rows.Table {
	return new(rows.Encoder).Encode(&kongstate.KongState{Consumers: lo.Map(lo.Chunk(idsAndCustomIDs, 2), func(pair []string, _ int) *kongstate.Consumer {
		return &kongstate.Consumer{Consumer: kong.Consumer{ID: &pair[0], CustomID: &pair[1]}}
	})})
}

// follow takes the steps of a plan, and holds each to the uniqueness of custom ids.
func follow(t *testing.T, stored rows.Table, plan rows.Plan) {
	t.Helper()
	for _, step := range slices.Concat(plan.Revoke, plan.Write, plan.Prune) {
		for _, row := range step.Rows {
			if stored[row.Key] = row; step.Delete {
				delete(stored, row.Key)
			}
			require.Empty(t, lo.FindDuplicatesBy(lo.Values(stored), func(row *rows.Row) string { return row.Body }))
		}
	}
}

func TestANamePassesToAnotherEntityWithNoDeletionFirst(t *testing.T) {
	for name, wanted := range map[string]rows.Table{"swapped": consumers("1", "b", "2", "a"), "inherited": consumers("3", "a", "2", "b")} {
		t.Run(name, func(t *testing.T) {
			stored := consumers("1", "a", "2", "b")
			plan := rows.NewPlan(stored, wanted, true)
			require.True(t, plan.HasStandIns)
			assert.Empty(t, plan.Revoke)
			follow(t, stored, plan)
			follow(t, stored, rows.NewPlan(stored, wanted, false))
			assert.Equal(t, wanted, stored)
		})
	}
}

func translate(f fleet.Fleet, edits ...store.Object) *kongstate.KongState {
	objects := store.New(f.Entries()...)
	for _, object := range edits {
		objects.Put(store.KindOf(object).Entry(object, nil))
	}
	return translator.Translate(objects, translator.Options{}).State
}

func TestAnEncoderThatRemembersGivesTheRowsOfANewOne(t *testing.T) {
	var encoder rows.Encoder
	for _, shape := range fleet.Shapes {
		f := fleet.Fleet{Shape: shape, Tenants: 2}
		for _, state := range []*kongstate.KongState{translate(f), translate(f, fleet.Limit(0, 7), fleet.Endpoints(1, 0, 9090), f.Route(0, 0, "svc-1"))} {
			assert.Equal(t, new(rows.Encoder).Encode(state), encoder.Encode(state), shape)
		}
	}
}

func TestPluginsFirstLeavesWhatNoLiveRouteNeedsForLater(t *testing.T) {
	state := translate(fleet.Fleet{Shape: fleet.Local, Tenants: 1})
	plan := rows.NewPlan(nil, new(rows.Encoder).Encode(state), true)
	plan.PluginsFirst(state.Routes[:1])
	steps := lo.FilterMap(plan.Write, func(step rows.Step, _ int) (string, bool) {
		return fmt.Sprint(len(step.Rows), " ", step.Kind.Path), len(step.Rows) > 0
	})
	assert.Equal(t, []string{
		"1 upstreams", "3 targets", "10 consumers", "10 services", "1 routes", "30 plugins", "9 upstreams", "27 targets", "9 routes", "10 key-auth",
	}, steps)
}
