apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kongrant
spec:
  groups:
    - name: kongrant
      rules:
        - alert: KongrantAbsent
          expr: absent(kongrant_gateways)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "No kongrant controller is scraped, so no change may reach Kong."
        - alert: KongrantKongOutOfSync
          expr: max(kongrant_gateways_out_of_sync) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "A Kong node lacks the latest configuration. The controller log says why."
        - alert: KongrantStaleView
          expr: max by (kind) (kongrant_stale_watches) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "The controller cannot watch {{ $labels.kind }}, so it misses changes and revocations."
        - alert: KongrantBrokenGlobalPlugin
          expr: max(kongrant_broken_global_plugins) > 0
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "A global plugin does not run, and new Kong pods stay unready."
        - alert: KongrantTranslationPanics
          expr: sum(increase(kongrant_translation_panics_total[15m])) > 0
          for: 0m
          labels: {severity: critical}
          annotations:
            summary: "A translation panicked. The controller log has the stack."
        - alert: KongrantChangesHeld
          expr: max(kongrant_held_changes) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Changes wait for objects that the controller cannot read."
        - alert: KongrantOutdatedPlugin
          expr: max(kongrant_outdated_plugins) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "A plugin is invalid, and its last accepted version runs."
        - alert: KongrantNamespaceErrors
          expr: max by (object_namespace, reason) (kongrant_namespace_errors) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Objects in namespace {{ $labels.object_namespace }} are not in effect, with reason {{ $labels.reason }}."
