package admission

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
)

// BenchmarkBulkApply reviews 1,000 of a fleet's objects one after the other, as kubectl applies
// them, from the request's bytes to the reply's. With busy=true, the cluster is translated without
// pause meanwhile.
func BenchmarkBulkApply(b *testing.B) {
	for _, f := range fleet.Pairs() {
		entries := f.Entries()
		cluster := clusterOf(entries)
		var bodies [][]byte
		for _, entry := range entries {
			if entry.Type != store.EndpointSlices.Kind && entry.Type != store.Namespaces.Kind && len(bodies) < 1000 {
				bodies = append(bodies, reviewBody("v1", requestFor(entry, entry).AdmissionRequest))
			}
		}
		for _, busy := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/busy=%t", f, busy), func(b *testing.B) {
				var latest atomic.Pointer[Cluster]
				latest.Store(&cluster)
				ctx, stop := context.WithCancel(b.Context())
				var translating sync.WaitGroup
				translating.Go(func() {
					for busy && ctx.Err() == nil {
						latest.Store(&Cluster{Objects: cluster.Objects, Result: translator.Translate(cluster.Objects, cluster.Options)})
					}
				})
				handler := NewHandler(func(read func(Cluster)) { read(*latest.Load()) })
				var times []time.Duration
				for b.Loop() {
					for _, body := range bodies {
						request, reply := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
						request.Header.Set("Content-Type", "application/json")
						start := time.Now()
						handler.ServeHTTP(reply, request)
						times = append(times, time.Since(start))
						require.Contains(b, reply.Body.String(), `"allowed":true`)
					}
				}
				stop()
				translating.Wait()
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
				b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
			})
		}
	}
}
