package stage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/stagetest"
)

func TestAStageOnAnotherProcessorRecordsOnceItIsAwaited(t *testing.T) {
	in, objects := stagetest.Input(t, stage.Options{}, stagetest.Service("api", 2020))
	await := stage.Go(in, func(in *stage.Input) int {
		stage.Follow(in, store.Secrets, store.Link{From: objects[0], Namespace: "other", Name: "denied"}, "spec")
		store.Secrets.GetLocal(in.Snapshot, objects[0], "absent")
		in.Holders[kongstate.Username] = map[string]kongstate.Holder{"alice": {}}
		return 7
	})
	assert.Empty(t, in.Findings)
	for range 2 {
		assert.Equal(t, 7, await())
		assert.Len(t, in.Findings, 1)
		assert.Len(t, in.References, 1)
		assert.Contains(t, in.Holders[kongstate.Username], "alice")
		assert.Equal(t, []store.Ref{store.Secrets.Ref("shop", "absent")}, in.Snapshot.Reads().Missed)
	}
}

func TestAPanicInSuchAStageReachesTheCaller(t *testing.T) {
	in, _ := stagetest.Input(t, stage.Options{}, stagetest.Service("api", 2020))
	await := stage.Go(in, func(*stage.Input) int { panic("fault") })
	assert.PanicsWithValue(t, "fault", func() { await() })
}
