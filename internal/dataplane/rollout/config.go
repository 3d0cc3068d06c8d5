// Package rollout plans the stages by which Kong gets from one configuration to another, so that no
// request fails or misses a plugin on the way. It sends no request.
package rollout

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
)

// Config is one translation, or a stage on the way to it, ready for any number of Kong nodes side by side.
type Config struct {
	*Entities
	State *kongstate.KongState
	// Body returns the DB-less configuration, which holds secrets.
	Body func() render.Text
	// Marker is what a DB-less worker shows once it has loaded a stage, and otherwise "".
	Marker string

	// unmarkedBody is set for a stage.
	unmarkedBody func() render.Text
	// prepares is the goal of a DB-less stage that has no route in the router yet.
	prepares *Config
	// renderer is shared with the Configs before and after, which have most entities in common.
	renderer     *render.Renderer
	certificates func() map[string]*kongstate.Certificate

	superseded chan struct{}
	supersede  func()

	mu sync.Mutex
	// stages lets nodes that start from the same Origin share a stage. Nil means that none is needed.
	stages map[string]*weak.Pointer[Config]
}

// NewConfig wraps a state, which nobody may change afterwards. The state is rendered when first needed.
func NewConfig(state *kongstate.KongState) *Config { return newConfig(state, new(render.Renderer)) }

// Next is NewConfig for a later state, of which only what differs is rendered. c may be nil.
func (c *Config) Next(state *kongstate.KongState) *Config {
	if c == nil {
		return NewConfig(state)
	}
	return newConfig(state, c.renderer)
}

func newConfig(state *kongstate.KongState, renderer *render.Renderer) *Config {
	superseded := make(chan struct{})
	c := &Config{
		Entities: entitiesOf(state), State: state, renderer: renderer,
		Body:         sync.OnceValue(func() render.Text { return orReadyStub(renderer.Render(state)) }),
		certificates: keyed(state.Certificates, func(c *kongstate.Certificate) string { return *c.ID }),
		superseded:   superseded, supersede: sync.OnceFunc(func() { close(superseded) }),
		stages: map[string]*weak.Pointer[Config]{},
	}
	c.config = c
	return c
}

// newStage adds the marker upstream to a state. In a database the marker only shows that a rollout is under way.
func newStage(state *kongstate.KongState, renderer *render.Renderer, database bool) *Config {
	marker, upstream := "", &kongstate.Upstream{Upstream: kong.Upstream{Name: &MarkerName, Tags: internalTags}}
	if !database {
		marker = markerAddress(serials.Add(1))
		upstream.Targets = []kong.Target{{Target: new(marker + ":1"), Weight: new(0)}}
	}
	marked := *state
	marked.Upstreams = append(slices.Clip(state.Upstreams), upstream)
	stage := newConfig(&marked, renderer)
	stage.Marker = marker
	stage.unmarkedBody = sync.OnceValue(func() render.Text { return renderer.Render(state) })
	return stage
}

// IsStage is false for a translation, and for nil.
func (c *Config) IsStage() bool { return c != nil && c.unmarkedBody != nil }

// Repeats reports whether a stage differs only in its marker from a configuration, which may be nil.
func (c *Config) Repeats(other *Config) bool {
	return other.IsStage() && slices.Equal(other.unmarkedBody(), c.unmarkedBody())
}

// Supersede says that a newer Config exists. No request is cut off, but a push of this Config stops
// waiting for Kong, so that a revocation never queues behind a new route.
func (c *Config) Supersede() { c.supersede() }

// Superseded is closed by Supersede.
func (c *Config) Superseded() <-chan struct{} { return c.superseded }

// Kong stays unready while it holds no entity, so an empty state is given an upstream that does nothing.
const readyStub = `{"_format_version":"3.0","upstreams":[{"name":"kongrant.invalid","tags":["` + kongstate.InternalTag + `"]}]}`

var emptySize = sync.OnceValue(func() int { return len(render.DBLess(&kongstate.KongState{})) })

func orReadyStub(rendered render.Text) render.Text {
	if rendered.Len() > emptySize() {
		return rendered
	}
	return render.Text{readyStub}
}

// MarkerName is the upstream by which a stage shows that it is live. It is the same in all stages,
// since Kong never frees the balancer of a deleted upstream. A request to the upstream would make the balancer
// early, so nobody must be able to guess the name.
var MarkerName = markerPrefix + strings.ToLower(rand.Text()) + ".invalid"

const markerPrefix = "kongrant-stage-"

// markerAddress tells stages apart. It is in the block that IPv6 discards, written as Kong writes it.
func markerAddress(serial uint64) string {
	return fmt.Sprintf("[0100:0000:0000:0000:0000:%04x:%04x:%04x]", serial>>32&0xffff, serial>>16&0xffff, serial&0xffff)
}

// IsMarker reports whether an upstream is the marker of a stage, from this process or another.
func IsMarker(upstream *kong.Upstream) bool {
	return hasInternalTag(upstream.Tags) && strings.HasPrefix(*upstream.Name, markerPrefix)
}
