package cluster

import "github.com/prometheus/client_golang/prometheus"

type metrics struct {
	stale   *prometheus.GaugeVec
	errors  *prometheus.CounterVec
	overdue prometheus.Gauge
}

func newMetrics() metrics {
	return metrics{
		stale: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kongrant_stale_watches", Help: "Watches that have failed since their first list, so that their objects are as last seen.",
		}, []string{"kind"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kongrant_watch_errors_total", Help: "Lists and watches that have failed since the kind's first list.",
		}, []string{"kind"}),
		overdue: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "kongrant_held_changes", Help: "Objects whose changes have waited for over two seconds, because what bears on them cannot be read.",
		}),
	}
}

// Collectors returns the metrics of the client's watches, for a registry.
func (c *Client) Collectors() []prometheus.Collector {
	return []prometheus.Collector{c.metrics.stale, c.metrics.errors, c.metrics.overdue}
}
