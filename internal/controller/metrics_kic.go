package controller

import (
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
)

// kicMetrics are those of Kong Ingress Controller's whose meaning carries over, under its names and labels.
type kicMetrics struct {
	pushes, translations        *prometheus.CounterVec
	pushTimes, translationTimes *prometheus.HistogramVec
	lastPush, pushSize, refused *prometheus.GaugeVec
	broken                      prometheus.Gauge
}

func newKICMetrics(factory promauto.Factory) kicMetrics {
	const prefix = "ingress_controller"
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: prefix, Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Namespace: prefix, Name: name, Help: help}, labels)
	}
	milliseconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Namespace: prefix, Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(1, 2, 17)}, labels)
	}
	return kicMetrics{
		pushes:           counter("configuration_push_count", "Attempts to bring one Kong node up to date.", "dataplane", "protocol", "success", "failure_reason"),
		pushTimes:        milliseconds("configuration_push_duration_milliseconds", "Time to bring one Kong node up to date.", "dataplane", "protocol", "success"),
		pushSize:         gauge("configuration_push_size", "Bytes in the last DB-less configuration.", "dataplane", "protocol", "success"),
		lastPush:         gauge("configuration_push_last_successful", "Unix time at which a Kong node last accepted a configuration.", "dataplane"),
		refused:          gauge("configuration_push_broken_resource_count", "Objects that Kong has rejected and that are set aside.", "dataplane"),
		translations:     counter("translation_count", "Translations, of which those with an error finding count as failed.", "success"),
		translationTimes: milliseconds("translation_duration_milliseconds", "Time to translate the cluster's objects.", "success"),
		broken:           gauge("translation_broken_resource_count", "Objects with an error finding.").WithLabelValues(),
	}
}

func (m kicMetrics) translated(sound bool, took time.Duration) {
	success := strconv.FormatBool(sound)
	m.translations.WithLabelValues(success).Inc()
	m.translationTimes.WithLabelValues(success).Observe(took.Seconds() * 1000)
}

func (m kicMetrics) pushed(kong *adminapi.Client, tr *translation, took time.Duration, err error) {
	node, dbless, success := kong.String(), kong.Info().DBLess, strconv.FormatBool(err == nil)
	protocol := lo.Ternary(dbless, "db-less", "deck")
	m.pushes.WithLabelValues(node, protocol, success, failureReason(err)).Inc()
	m.pushTimes.WithLabelValues(node, protocol, success).Observe(took.Seconds() * 1000)
	if err != nil {
		return
	}
	m.lastPush.WithLabelValues(node).SetToCurrentTime()
	m.refused.WithLabelValues(node).Set(float64(len(tr.effective.Rejected)))
	if dbless {
		m.pushSize.WithLabelValues(node, protocol, success).Set(float64(tr.config.Body().Len()))
	}
}

func failureReason(err error) string {
	refusal, refused := errors.AsType[*rejection.Error](err)
	switch {
	case err == nil:
		return ""
	case refused && refusal.Status == http.StatusConflict:
		return "conflict"
	case errors.As(err, new(net.Error)):
		return "network"
	}
	return "other"
}

// forget drops the series of a node that is gone, whose last push would otherwise look ever older.
func (m kicMetrics) forget(kong *adminapi.Client) {
	for _, vector := range []*prometheus.MetricVec{m.pushes.MetricVec, m.pushTimes.MetricVec, m.lastPush.MetricVec, m.pushSize.MetricVec, m.refused.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"dataplane": kong.String()})
	}
}
