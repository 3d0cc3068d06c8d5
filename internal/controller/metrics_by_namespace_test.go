package controller

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/pkg/findings"
)

func TestErrorsByNamespaceAreBounded(t *testing.T) {
	errorIn := func(namespace string) findings.Finding {
		return findings.Finding{Severity: findings.Error, Reason: findings.Conflict, Namespace: namespace}
	}
	list := []findings.Finding{errorIn("worst"), errorIn("worst"), {Severity: findings.Warning, Namespace: "worst"}}
	for i := range maxNamespaceLabels + 4 {
		list = append(list, errorIn(fmt.Sprint("team-", i)))
	}
	collector, registry := &errorCollector{}, prometheus.NewPedanticRegistry()
	collector.findings.Store(&list)
	registry.MustRegister(collector)
	families, err := registry.Gather()
	require.NoError(t, err)
	counts := map[string]float64{}
	for _, series := range families[0].GetMetric() {
		counts[series.GetLabel()[0].GetValue()] += series.GetGauge().GetValue()
	}
	assert.Len(t, counts, maxNamespaceLabels+1)
	assert.InDelta(t, 2, counts["worst"], 0)
	assert.InDelta(t, 5, counts[otherNamespaces], 0)
}
