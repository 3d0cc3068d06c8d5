package controller

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/samber/lo"
)

const (
	// The heap is mostly the cluster's objects, which stay, and Go would let it double. These say how
	// far, in percent, it may grow instead. Collecting a small heap takes a few milliseconds; a large
	// one needs room for one change's garbage, or each change would wait for the collector.
	smallHeapGrowth, largeHeapGrowth = 50, 70
	largeHeap                        = 64 << 20
	// lull is how long there must be no change before garbage is collected ahead of need.
	lull = 500 * time.Millisecond
)

// collectInLulls collects garbage once changes have stopped, so that the next one starts with room
// and does not share the processor with the collector. GOGC, if set, takes the place of all this.
func collectInLulls(ctx context.Context, worked <-chan struct{}) {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(smallHeapGrowth)
	var quiet <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-worked:
			quiet = time.After(lull)
		case <-quiet:
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			debug.SetGCPercent(lo.Ternary(memory.HeapAlloc < largeHeap, smallHeapGrowth, largeHeapGrowth))
		}
	}
}
