rule_files: [rules.yaml]
tests:
  # All is well.
  - interval: 1m
    input_series:
      - {series: kongrant_gateways, values: 2x20}
      - {series: kongrant_translation_panics_total, values: 3x20}
      - {series: 'kongrant_gateways_out_of_sync', values: 0x20}
      - {series: 'kongrant_stale_watches{kind="Ingress"}', values: 0x20}
      - {series: 'kongrant_broken_global_plugins', values: 0x20}
      - {series: 'kongrant_held_changes', values: 0x20}
      - {series: 'kongrant_outdated_plugins', values: 0x20}
      - {series: 'kongrant_namespace_errors{object_namespace="shop",reason="Conflict"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
  # A short fault alerts nobody.
  - interval: 1m
    input_series:
      - {series: kongrant_gateways, values: 2x20}
      - {series: kongrant_translation_panics_total, values: 3x20}
      - {series: 'kongrant_gateways_out_of_sync', values: 0x18 1 1}
      - {series: 'kongrant_stale_watches{kind="Ingress"}', values: 0x18 1 1}
      - {series: 'kongrant_broken_global_plugins', values: 0x18 1 1}
      - {series: 'kongrant_held_changes', values: 0x18 1 1}
      - {series: 'kongrant_outdated_plugins', values: 0x18 1 1}
      - {series: 'kongrant_namespace_errors{object_namespace="shop",reason="Conflict"}', values: 0x18 1 1}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples: []
  # Every fault lasts.
  - interval: 1m
    input_series:
      - {series: kongrant_gateways, values: _x20}
      - {series: kongrant_translation_panics_total, values: 0x10 1x10}
      - {series: 'kongrant_gateways_out_of_sync', values: 1x20}
      - {series: 'kongrant_stale_watches{kind="Ingress"}', values: 1x20}
      - {series: 'kongrant_broken_global_plugins', values: 1x20}
      - {series: 'kongrant_held_changes', values: 1x20}
      - {series: 'kongrant_outdated_plugins', values: 1x20}
      - {series: 'kongrant_namespace_errors{object_namespace="shop",reason="Conflict"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KongrantAbsent"}', value: 1}
          - {labels: '{alertname="KongrantKongOutOfSync"}', value: 1}
          - {labels: '{alertname="KongrantStaleView"}', value: 1}
          - {labels: '{alertname="KongrantBrokenGlobalPlugin"}', value: 1}
          - {labels: '{alertname="KongrantTranslationPanics"}', value: 1}
          - {labels: '{alertname="KongrantChangesHeld"}', value: 1}
          - {labels: '{alertname="KongrantOutdatedPlugin"}', value: 1}
          - {labels: '{alertname="KongrantNamespaceErrors"}', value: 1}
