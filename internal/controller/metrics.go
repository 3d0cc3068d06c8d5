package controller

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/samber/lo"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/pkg/findings"
)

type metrics struct {
	translations, pushes prometheus.ObserverVec
	// lastAccepted is in Unix nanoseconds. Until the first push it is the time of the start.
	lastAccepted atomic.Int64

	denied, blocked, setAside, brokenGlobals, errors, outdated, nodes, outOfSync prometheus.Gauge
	errorsByNamespace                                                            *errorCollector

	panics prometheus.Counter
	kic    kicMetrics
}

func newMetrics() *metrics {
	// The process and Go collectors come with controller-runtime's reconcilers.
	factory := promauto.With(ctrlmetrics.Registry)
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Namespace: "kongrant", Name: name, Help: help})
	}
	seconds := func(name, help string, labels ...string) prometheus.ObserverVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "kongrant", Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
		}, labels)
	}
	m := &metrics{
		translations:      seconds("translation_duration_seconds", "Time to translate the cluster's objects."),
		pushes:            seconds("push_duration_seconds", "Time to bring one Kong node up to date.", "outcome"),
		denied:            gauge("denied_references", "References across namespaces that no grant permits."),
		blocked:           gauge("blocked_routes", "Routes that answer 500 because they cannot be served as declared."),
		setAside:          gauge("objects_set_aside", "Objects that Kong rejected."),
		brokenGlobals:     gauge("broken_global_plugins", "Global plugins that should run and cannot."),
		errors:            gauge("error_findings", "Findings of severity error."),
		outdated:          gauge("outdated_plugins", "Plugins that are invalid and run in their last accepted version."),
		errorsByNamespace: &errorCollector{},
		nodes:             gauge("gateways", "Kong nodes that are given or discovered."),
		outOfSync:         gauge("gateways_out_of_sync", "Kong nodes that this replica should configure and that lack the latest configuration."),
	}
	m.kic = newKICMetrics(factory)
	m.panics = factory.NewCounter(prometheus.CounterOpts{Namespace: "kongrant", Name: "translation_panics_total", Help: "Translations that ended in a panic."})
	ctrlmetrics.Registry.MustRegister(m.errorsByNamespace)
	m.lastAccepted.Store(time.Now().UnixNano())
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Namespace: "kongrant", Name: "seconds_since_accepted_push", Help: "Time since a Kong node last accepted a configuration.",
	}, func() float64 { return time.Since(time.Unix(0, m.lastAccepted.Load())).Seconds() })
	return m
}

func isError(finding findings.Finding) bool { return finding.Severity == findings.Error }

// tally is what the gauges take from one pool's translation.
type tally struct {
	denied, blocked, setAside, brokenGlobals int
	// faults holds the errors, and the findings that say that a plugin is outdated.
	faults []findings.Finding
}

func tallyOf(tr *translation) tally {
	result := tr.report
	return tally{
		denied:   lo.CountBy(result.References, (*kongstate.Reference).Denied),
		blocked:  lo.CountBy(result.State.Routes, func(route *kongstate.Route) bool { return route.Blocked != nil }),
		setAside: len(tr.effective.Rejected), brokenGlobals: len(result.BrokenGlobals),
		faults: lo.Filter(result.Findings, func(finding findings.Finding, _ int) bool {
			return isError(finding) || finding.Reason == findings.LastAcceptedVersion
		}),
	}
}

// describe adds up the pools. A finding that several have counts once.
func (m *metrics) describe(tallies []tally) {
	var sum tally
	for _, t := range tallies {
		sum.denied, sum.blocked, sum.setAside = sum.denied+t.denied, sum.blocked+t.blocked, sum.setAside+t.setAside
		sum.brokenGlobals, sum.faults = max(sum.brokenGlobals, t.brokenGlobals), append(sum.faults, t.faults...)
	}
	faults := lo.Uniq(sum.faults)
	m.denied.Set(float64(sum.denied))
	m.blocked.Set(float64(sum.blocked))
	m.errors.Set(float64(lo.CountBy(faults, isError)))
	m.kic.broken.Set(float64(len(lo.FilterSliceToMap(faults, func(finding findings.Finding) ([3]string, bool, bool) {
		return [3]string{finding.Kind, finding.Namespace, finding.Name}, true, isError(finding)
	}))))
	m.outdated.Set(float64(lo.CountBy(faults, func(finding findings.Finding) bool { return finding.Reason == findings.LastAcceptedVersion })))
	m.errorsByNamespace.findings.Store(&faults)
	m.setAside.Set(float64(sum.setAside))
	m.brokenGlobals.Set(float64(sum.brokenGlobals))
}
