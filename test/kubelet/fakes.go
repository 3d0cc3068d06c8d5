package kubelet

import (
	"context"
	"sync"
	"testing"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/test/kongfake"
)

// FakeKongs runs a kongfake.Kong in each pod.
type FakeKongs struct {
	T testing.TB

	mu     sync.Mutex
	newest map[string]*kongfake.Kong
}

// Run is a Program.
func (f *FakeKongs) Run(ctx context.Context, c Container) error {
	kong := kongfake.Start(f.T, kongfake.Options{Flavor: kongspec.RouterFlavor(c.Variables["KONG_ROUTER_FLAVOR"])})
	f.mu.Lock()
	if f.newest == nil {
		f.newest = map[string]*kongfake.Kong{}
	}
	f.newest[c.Gateway()] = kong
	f.mu.Unlock()
	return ServeAsKong(ctx, c, kong.Config.Handler, func() bool { return kong.Running() != nil })
}

// Of returns the newest Kong of a Gateway, given as NAMESPACE/NAME, or nil.
func (f *FakeKongs) Of(gateway string) *kongfake.Kong {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.newest[gateway]
}
