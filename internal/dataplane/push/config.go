package push

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
)

// ErrSuperseded ends an Apply that was waiting when its Config was superseded. The gateway is in a
// safe state, and the newer Config should be applied at once.
var ErrSuperseded = errors.New("a newer configuration is waiting")

// Config is one translation, ready to be applied to any number of gateways side by side.
type Config struct {
	*index
	// serial stands for the Config where a pointer would keep it alive.
	serial uint64
	body   func() render.Text
	// renderer is shared with the Configs before and after, which have most entities in common.
	renderer *render.Renderer

	// The rest of these are set for a stage. marker is what a DB-less worker shows once it has loaded the stage.
	isStage bool
	marker  string
	// content is the body without the marker.
	content func() render.Text
	// leftovers marks the instances that are only there for old routers.
	leftovers map[slot]bool

	superseded chan struct{}
	supersede  func()

	mu sync.Mutex
	// stages lets gateways that start from the same state share a stage. Nil means that none is needed.
	stages map[string]*weak.Pointer[Config]
}

// NewConfig wraps a result, which nobody may change afterwards. It is rendered when first needed.
func NewConfig(result *translator.Result) *Config {
	return newConfig(result.State, new(render.Renderer))
}

// Next is NewConfig for a later result, of which only what differs is rendered.
func (c *Config) Next(result *translator.Result) *Config { return newConfig(result.State, c.renderer) }

var serials atomic.Uint64

func newConfig(state *kongstate.KongState, renderer *render.Renderer) *Config {
	superseded := make(chan struct{})
	return &Config{
		index: newIndex(state), serial: serials.Add(1), renderer: renderer,
		body:       sync.OnceValue(func() render.Text { return orPlaceholder(renderer.Render(state)) }),
		superseded: superseded, supersede: sync.OnceFunc(func() { close(superseded) }),
		stages: map[string]*weak.Pointer[Config]{},
	}
}

// newStage adds the marker upstream to a state. In a database that only shows that a rollout is under way.
func newStage(state *kongstate.KongState, renderer *render.Renderer, database bool) *Config {
	marker, marked := "", *state
	if !database {
		marker = markerAddress(serials.Add(1))
	}
	marked.Upstreams = append(slices.Clip(state.Upstreams), markerUpstream(marker))
	stage := newConfig(&marked, renderer)
	stage.isStage, stage.marker = true, marker
	stage.content = sync.OnceValue(func() render.Text { return renderer.Render(state) })
	return stage
}

// again returns a Config with the same entities, for a gateway that has run them before.
func (c *Config) again() *Config {
	return &Config{index: c.index, serial: c.serial, isStage: c.isStage, leftovers: c.leftovers}
}

// nothing is what an empty gateway runs.
var nothing = newConfig(&kongstate.KongState{}, new(render.Renderer))

// Body returns a copy of the DB-less configuration, which holds secrets.
func (c *Config) Body() []byte { return c.body().Bytes() }

// Supersede says that a newer Config exists. No request is cut off, but an Apply of this one stops
// waiting for Kong, so that a revocation never queues behind a new route.
func (c *Config) Supersede() { c.supersede() }

// ownTag marks the entities that no object asked for.
const ownTag = "kongrant-internal"

// Kong stays unready while it holds no entity, so an empty state is given one that does nothing.
const placeholder = `{"_format_version":"3.0","upstreams":[{"name":"kongrant.invalid","tags":["` + ownTag + `"]}]}`

var emptySize = sync.OnceValue(func() int { return len(render.DBLess(&kongstate.KongState{})) })

func orPlaceholder(rendered render.Text) render.Text {
	if rendered.Len() > emptySize() {
		return rendered
	}
	return render.Text{placeholder}
}
