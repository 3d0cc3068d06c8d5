package push

import (
	"errors"
	"sync"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
)

// ErrSuperseded ends an Apply that was waiting when its Config was superseded. The gateway is in a
// safe state, and the newer Config should be applied at once.
var ErrSuperseded = errors.New("a newer configuration is waiting")

// Config is one translation, ready to be applied to any number of gateways side by side.
type Config struct {
	state *kongstate.KongState
	body  func() []byte

	superseded chan struct{}
	supersede  func()
}

// NewConfig wraps a result, which nobody may change afterwards. It is rendered when first needed.
func NewConfig(result *translator.Result) *Config { return newConfig(result.State) }

func newConfig(state *kongstate.KongState) *Config {
	superseded := make(chan struct{})
	return &Config{
		state: state, body: sync.OnceValue(func() []byte { return renderBody(state) }),
		superseded: superseded, supersede: sync.OnceFunc(func() { close(superseded) }),
	}
}

// Body returns the DB-less configuration, which holds secrets. Nobody may change it.
func (c *Config) Body() []byte { return c.body() }

// Supersede says that a newer Config exists. No request is cut off, but an Apply of this one stops
// waiting for Kong, so that a revocation never queues behind a new route.
func (c *Config) Supersede() { c.supersede() }

// Kong stays unready while it holds no entity, so an empty state is given one that does nothing.
const placeholder = `{"_format_version":"3.0","upstreams":[{"name":"kongrant.invalid","tags":["` + ownTag + `"]}]}`

// ownTag marks the entities that no object asked for.
const ownTag = "kongrant-internal"

var emptyLength = sync.OnceValue(func() int { return len(render.DBLess(&kongstate.KongState{})) })

func renderBody(state *kongstate.KongState) []byte {
	if body := render.DBLess(state); len(body) > emptyLength() {
		return body
	}
	return []byte(placeholder)
}
