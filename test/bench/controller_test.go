package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/test/kongfake"
	"github.com/kongrant/kongrant/test/testenv"
)

var (
	ours      = flag.String("kongrant", "", "`path` of the kongrant binary; without it nothing is measured")
	peer      = flag.String("peer", "", "`path` of a controller to compare with")
	workloads = flag.String("workloads", "shared/100", "comma-separated SHAPE/TENANTS")
	changes   = flag.Int("changes", 12, "changes to time with each controller; up to the first request, of each sort, and 0 for the first configuration alone")
	seed      = flag.Uint64("seed", 1, "seed of the workload and of the changes")
	settle    = flag.Duration("settle", 5*time.Minute, "longest wait for a controller's status writes to end")
	idle      = flag.Duration("idle", 9*time.Second, "how long to measure CPU with nothing changing")
)

// eachWorkload checks the flags, and runs a test on each workload in a cluster of its own.
func eachWorkload(t *testing.T, run func(*testing.T, *workload)) {
	if *ours == "" {
		t.Skip("run with make bench")
	}
	// A run takes minutes, so a slip must show before it.
	if _, err := exec.LookPath(*peer); *peer != "" && err != nil {
		t.Fatalf("PEER: %v", err)
	}
	names := strings.Split(*workloads, ",")
	for _, name := range names {
		parseWorkload(t, name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			w := parseWorkload(t, name)
			w.load(t)
			run(t, w)
		})
	}
}

// TestToAdminAPI has kongrant go first, so that it is the one to find no status written.
func TestToAdminAPI(t *testing.T) {
	require.Positive(t, *changes, "CHANGES")
	eachWorkload(t, func(t *testing.T, w *workload) {
		var own, other figures
		t.Run("kongrant", func(t *testing.T) { own = toAdminAPI(t, w, []string{*ours, "controller"}) })
		if *peer != "" {
			t.Run("peer", func(t *testing.T) { other = toAdminAPI(t, w, []string{*peer}) })
		}
		printTable(fmt.Sprintf("%s (%d objects)", w.name, len(w.objects)), own, other, nil)
	})
}

func toAdminAPI(t *testing.T, w *workload, command []string) (result figures) {
	admin := startRecorder(t, emptyGateway(t), w.patience())
	controller := startController(t, command, w.cluster, admin.URL)
	latest := admin.await(t, controller, controller.started, w.complete())
	result.add("start to first complete config", "s", latest.at.Sub(controller.started).Seconds())
	result.add("bytes per push", "MB", float64(len(latest.body))/1e6)
	if !w.awaitQuiet(t) {
		t.Logf("%s was still writing to the cluster after %s", command[0], *settle)
	}
	result.add("CPU with nothing changing", "cores", cores(t, *idle, controller.proc.PID))

	stopChurn := w.startChurn(t, w.churn)
	random, delays := rand.New(rand.NewPCG(*seed, 1)), map[string][]float64{}
	for i := range *changes {
		change := w.nextChange(t, changeSorts[i%len(changeSorts)], random, latest.body)
		admin.prepare(len(latest.body))
		pause(random)
		// The clock starts before the write, so the API server's share counts against both.
		start := time.Now()
		require.NoError(t, change.make(t.Context()))
		latest = admin.await(t, controller, start, change.shows)
		delay := latest.at.Sub(start).Seconds() * 1000
		delays[change.sort], delays[""] = append(delays[change.sort], delay), append(delays[""], delay)
	}
	stopChurn()
	result.add("change to Admin API, median", "ms", median(delays[""]))
	for _, sort := range changeSorts {
		if len(delays[sort]) > 0 {
			result.add("  "+sort, "ms", median(delays[sort]))
		}
	}
	result.add("peak memory", "MiB", controller.peakMiB(t))
	return result
}

// pause puts the next change at a random point of a controller's three-second cycle.
func pause(random *rand.Rand) { time.Sleep(time.Duration(random.Int64N(int64(3 * time.Second)))) }

// emptyGateway answers what the recorder does not. A real Kong's schemas matter to a peer that
// fills in defaults.
func emptyGateway(t *testing.T) string {
	if testenv.KongBin() == "" {
		return kongfake.Start(t, kongfake.Options{}).URL
	}
	return testenv.StartKong(t, testenv.KongOptions{}).AdminURL
}
