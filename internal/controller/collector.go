package controller

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// heapGrowth is how far, in percent, the heap may grow. It is mostly the cluster's objects, which
	// stay, and Go would let it double. This leaves room for one change's garbage.
	heapGrowth = 40
	// lull is how long there must be no change before garbage is collected ahead of need.
	lull = 500 * time.Millisecond
)

// collectInLulls collects garbage once changes have stopped, so that the next one starts with room
// and does not share the processor with the collector. GOGC, if set, takes the place of all this.
func collectInLulls(ctx context.Context, worked <-chan struct{}) {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(heapGrowth)
	var quiet <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-worked:
			quiet = time.After(lull)
		case <-quiet:
			runtime.GC()
		}
	}
}
