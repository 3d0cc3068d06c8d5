package controller

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/pkg/findings"
)

const (
	// maxNamespaceLabels bounds the series. Further namespaces are counted together, under a name that none can have.
	maxNamespaceLabels = 100
	otherNamespaces    = "(other)"
)

// The label is not called namespace, because Prometheus gives that name to the controller's own.
var errorsByNamespace = prometheus.NewDesc("kongrant_namespace_errors", "Findings of severity error, by their object's namespace.",
	[]string{"object_namespace", "reason"}, nil)

// errorCollector counts the latest translation's errors when they are scraped.
type errorCollector struct {
	findings atomic.Pointer[[]findings.Finding]
}

func (*errorCollector) Describe(out chan<- *prometheus.Desc) { out <- errorsByNamespace }

func (c *errorCollector) Collect(out chan<- prometheus.Metric) {
	errors := lo.Filter(lo.FromPtr(c.findings.Load()), func(f findings.Finding, _ int) bool { return isError(f) })
	totals := lo.CountValuesBy(errors, func(f findings.Finding) string { return f.Namespace })
	worstFirst := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(totals[b]-totals[a], cmp.Compare(a, b)) })
	named := lo.Keyify(worstFirst[:min(len(worstFirst), maxNamespaceLabels)])
	for labels, count := range lo.CountValuesBy(errors, func(f findings.Finding) [2]string {
		if !lo.HasKey(named, f.Namespace) {
			f.Namespace = otherNamespaces
		}
		return [2]string{f.Namespace, string(f.Reason)}
	}) {
		out <- prometheus.MustNewConstMetric(errorsByNamespace, prometheus.GaugeValue, float64(count), labels[:]...)
	}
}
