package bench

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	modes      = flag.String("modes", "dbless", "comma-separated ways to run Kong: dbless, database, database-short")
	churnTime  = flag.Duration("churn", 15*time.Second, "how long to measure a DB-less Kong under endpoint churn; 0 skips that")
	withFloor  = flag.Bool("floor", true, "measure bare writes too")
	peerInEach = flag.String("peer-modes", "dbless,database,database-short", "those of the modes in which the peer runs")
)

const leaksFigure = "anonymous requests let through"

// TestToFirstRequest gives each contender a new Kong. kongrant goes first, so that it is the one to find no status written.
func TestToFirstRequest(t *testing.T) {
	names := strings.Split(*modes, ",")
	require.Subset(t, slices.Collect(maps.Keys(allModes)), names, "MODES")
	if *ours != "" {
		requireIsolation(t)
	}
	eachWorkload(t, func(t *testing.T, w *workload) {
		for _, name := range names {
			measure := func(contender string, command ...string) (result figures) {
				t.Run(name+"/"+contender, func(t *testing.T) {
					r := &trafficRun{T: t, workload: w, gateway: startGateway(t, allModes[name], 3*w.patience()), probe: newProbe(t), isPeer: contender == "peer"}
					result = r.measure(command)
					if contender == "kongrant" {
						assert.Zero(t, r.leaks.Load(), leaksFigure)
					}
				})
				return result
			}
			var other, bare figures
			own := measure("kongrant", *ours, "controller")
			if *peer != "" && slices.Contains(strings.Split(*peerInEach, ","), name) {
				other = measure("peer", *peer)
			}
			if *withFloor {
				bare = measure("floor")
			}
			printTable(w.name+", "+name, own, other, bare)
		}
	})
}

// trafficRun is one contender's turn at one Kong.
type trafficRun struct {
	*testing.T
	workload *workload
	gateway  *gateway
	probe    *probe
	// prepare returns the step that makes an edit, which is timed.
	prepare func(edit) (send func())
	// controller is nil for the floor.
	controller *process
	isPeer     bool
	// tick is when a change last showed that had waited for a timer.
	tick    time.Time
	leaks   atomic.Int64
	figures figures
}

// measure runs a controller or, with no command, the floor.
func (r *trafficRun) measure(command []string) figures {
	w, g := r.workload, r.gateway
	var start func()
	if len(command) == 0 {
		r.prepare = floor(r.T, w, g, r.probe)
		start = r.prepare(edit{})
	} else {
		w.cluster.Apply(r, r.probe.manifests())
		r.Cleanup(func() { w.cluster.Delete(r, r.probe.manifests()) })
		r.prepare = func(e edit) func() { return func() { w.cluster.Apply(r, e.document) } }
		start = func() { r.controller = startController(r.T, command, w.cluster, g.AdminURL) }
	}
	used := cpu(r.T, g.pids()...)
	r.figures.add("first configuration", "s", r.time(start, r.probe.complete(w)).Seconds())
	r.tick = time.Now()
	r.figures.add("Kong's CPU, first configuration", "s", (cpu(r.T, g.pids()...) - used).Seconds())
	if r.controller != nil && !w.awaitQuiet(r.T) {
		r.Logf("%s was still writing to the cluster after %s", command[0], *settle)
	}
	if *changes > 0 {
		stopChurn := w.startChurn(r.T, w.churn && r.controller != nil)
		r.measureChanges()
		stopChurn()
	}
	if r.controller != nil {
		r.measureIdle()
	}
	if r.controller != nil && !g.database && *churnTime > 0 {
		r.measureChurn()
	}
	r.figures.add(leaksFigure, "", float64(r.leaks.Load()))
	r.figures.add("Kong's memory at the end", "MiB", g.memoryMiB(r.T))
	if r.controller != nil {
		r.figures.add("controller's peak memory", "MiB", r.controller.peakMiB(r.T))
	}
	return r.figures
}

// time returns how long it takes from the start of a step until every worker has shown all signs.
func (r *trafficRun) time(step func(), signs []sign) time.Duration {
	runtime.GC()
	// The clock starts before the write, so the API server's share counts against each controller.
	start := time.Now()
	step()
	r.gateway.onEachWorker(r.T, 1, func(_ int, send func(request) (answer, error)) error {
		for shown := 0; shown < len(signs); {
			got, err := send(signs[shown].request)
			switch elapsed := time.Since(start); {
			case err != nil:
				return err
			case signs[shown].isShownBy(got):
				shown++
				continue
			case elapsed > r.gateway.patience:
				return fmt.Errorf("after %s, %+v still gets %+v", elapsed, signs[shown], got)
			case signs[shown].isLeak(got):
				r.leaks.Add(1)
			}
			// A sign that is asked for twice has to show twice in a row.
			shown = slices.Index(signs, signs[shown])
			// Asking takes the processor from what is measured, so the precision is 2% and no better.
			time.Sleep(min(time.Millisecond+time.Since(start)/50, 50*time.Millisecond))
		}
		return nil
	})
	return time.Since(start)
}

func (r *trafficRun) timeEdit(change func(*probe) edit, before func()) time.Duration {
	// Every worker has to take the key that is about to be revoked.
	r.time(func() {}, r.probe.protects("/keyed"))
	e := change(r.probe)
	send := r.prepare(e)
	before()
	return r.time(send, e.signs)
}

// measureIdle takes the median of three periods, since a controller may compare a database in one of them.
func (r *trafficRun) measureIdle() {
	r.figures.add("controller's CPU with nothing changing", "cores", median(lo.Times(3, func(int) float64 { return cores(r.T, *idle/3, r.controller.proc.PID) })))
}

func (r *trafficRun) measureChanges() {
	g, delays, costs := r.gateway, map[string][]float64{}, map[string][]float64{}
	rest := func() {
		if !r.workload.churn {
			g.awaitRest(r.T)
		}
	}
	rest()
	for round := range *changes {
		// The rounds start at points that are spread evenly over the timers' cycle. A single one starts in the middle.
		phase := g.cycle * time.Duration(2*round+1) / time.Duration(2**changes)
		for _, sort := range sorts {
			// What waits for no timer is so quick that one disturbance would decide its figure.
			const quickRepeats = 5
			quick := g.database && !r.isPeer && !sort.rebuilds
			for range lo.Ternary(quick, quickRepeats, 1) {
				var used time.Duration
				delay := r.timeEdit(sort.make, func() {
					if !quick {
						time.Sleep(g.cycle - (time.Since(r.tick)+g.cycle-phase)%g.cycle)
					}
					used = cpu(r.T, g.pids()...)
				})
				if sort.rebuilds || !g.database {
					r.tick = time.Now()
				}
				rest()
				delays[sort.name] = append(delays[sort.name], delay.Seconds()*1000)
				costs[sort.name] = append(costs[sort.name], (cpu(r.T, g.pids()...)-used).Seconds()*1000)
			}
		}
	}
	for _, sort := range sorts {
		r.Logf("%s: %.0f ms", sort.name, delays[sort.name])
		r.figures.add(sort.name, "ms", median(delays[sort.name]))
	}
	for _, sort := range sorts {
		r.figures.add("Kong's CPU, "+sort.name, "ms", median(costs[sort.name]))
	}
}

// measureChurn moves another tenant's endpoint ten times a second, and watches requests that have nothing to do with it.
func (r *trafficRun) measureChurn() {
	const (
		// Each worker gets a request at this interval, on its connections in turn.
		interval = 20 * time.Millisecond
		// Kong counts as reloading in each sample in which its workers use more than this share of a core.
		sample, busy = 100 * time.Millisecond, 0.5
	)
	defer r.workload.startChurn(r.T, true)()
	r.time(func() { time.Sleep(r.gateway.cycle) }, r.probe.protects("/keyed"))
	var (
		mu        sync.Mutex
		latencies []float64
		loads     []float64
		sampler   sync.WaitGroup
	)
	start, bystander := time.Now(), request{probeHost, "/keyed", r.probe.key()}
	sampler.Go(func() {
		for time.Since(start) < *churnTime {
			loads = append(loads, cores(r.T, sample, r.gateway.pids()...))
		}
	})
	defer sampler.Wait()
	r.gateway.onEachWorker(r.T, connectionsPerWorker, func(connection int, send func(request) (answer, error)) error {
		// A request is timed from when it was due, so that a stall counts for all those that it holds up.
		for due := start.Add(time.Duration(connection) * interval); due.Sub(start) < *churnTime; due = due.Add(connectionsPerWorker * interval) {
			time.Sleep(time.Until(due))
			if got, err := send(bystander); err != nil || got.status != http.StatusOK {
				return errors.Join(fmt.Errorf("a bystander got %+v", got), err)
			}
			mu.Lock()
			latencies = append(latencies, time.Since(due).Seconds()*1000)
			mu.Unlock()
		}
		return nil
	})
	sampler.Wait()
	slices.Sort(latencies)
	r.figures.add("under churn: bystanders' 99th percentile", "ms", latencies[len(latencies)*99/100])
	r.figures.add("under churn: share of time reloading", "%", 100*float64(lo.CountBy(loads, func(load float64) bool { return load > busy }))/float64(len(loads)))
	r.figures.add("under churn: Kong's CPU", "cores", lo.Mean(loads))
	for _, sort := range sorts {
		delays := lo.Times(max(*changes, 1), func(round int) float64 {
			// The pauses differ, so that some changes meet a reload and others do not.
			return r.timeEdit(sort.make, func() { time.Sleep(2 * r.gateway.cycle * time.Duration(round+1) / time.Duration(*changes+1)) }).Seconds() * 1000
		})
		r.Logf("under churn: %s: %.0f ms", sort.name, delays)
		r.figures.add("under churn: "+sort.name, "ms", median(delays))
	}
}
