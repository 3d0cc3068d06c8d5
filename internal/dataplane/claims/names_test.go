package claims_test

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/test/stagetest"
)

func TestASharedNameGoesToItsHolderElseToTheOldest(t *testing.T) {
	for holder, want := range map[string]string{"": "old", "gone": "old", "middle": "middle", "new": "new"} {
		var options stage.Options
		if holder != "" {
			options.Accepted.Hold(kongstate.Username, "alice", store.Services.Ref("shop", holder))
		}
		in, objects := stagetest.Input(t, options, stagetest.Service("new", 2022), stagetest.Service("old", 2020), stagetest.Service("middle", 2021))
		for range objects {
			objects = append(objects[1:], objects[0])
			var lostTo []string
			winners := claims.Settle(in, kongstate.Username, objects,
				func(object *store.Entry) (string, *store.Entry) { return "alice", object },
				func(_, winner *store.Entry) { lostTo = append(lostTo, winner.Name) })
			require.Len(t, winners, 1)
			assert.Equal(t, want, winners[0].Name, "held by %q", holder)
			assert.Equal(t, []string{want, want}, lostTo, "each loser hears of the final winner")
			assert.Equal(t, want, in.Holders[kongstate.Username]["alice"].Owner.Name)
		}
	}
}

func TestAChosenIDNeverDisplacesOneThatFollowsFromAName(t *testing.T) {
	in, objects := stagetest.Input(t, stage.Options{}, stagetest.Service("old", 2020), stagetest.Service("new", 2021))
	var traffic kongstate.Traffic
	for _, object := range objects {
		traffic.Services = append(traffic.Services, &kongstate.Service{Service: kong.Service{Name: &object.Name}, Source: object})
	}
	traffic = claims.SettleServices(in, traffic, nil)
	own, others := *traffic.Services[0].ID, *traffic.Services[1].ID
	chosen := map[*store.Entry]string{objects[0]: others}

	claims.SettleChosenIDs(in, traffic, chosen)

	assert.Equal(t, own, *traffic.Services[0].ID)
	assert.Equal(t, others, *traffic.Services[1].ID)
	require.Len(t, in.Findings, 1)
	assert.Equal(t, findings.Conflict, in.Findings[0].Reason)
	assert.Len(t, chosen, 1, "a stage leaves its arguments' maps alone")
}
