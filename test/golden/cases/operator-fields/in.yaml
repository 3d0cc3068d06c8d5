# Every kind of match that Kong takes, and what it would refuse.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: cors}
plugin: cors
tags: [web]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: api, annotations: {konghq.com/plugins: "cors"}}
spec:
  host: api.example.com
  connect_timeout: 5000
  enabled: true
  adopt: {from: konnect, mode: match, konnect: {id: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: six}
spec: {url: "tcp://[::1]:5432"}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: http}
spec:
  serviceRef: {type: namespacedRef, namespacedRef: {name: api}}
  id: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a02
  protocols: [https]
  hosts: ["*.Example.com", "api.example.org:8443"]
  paths: [/a%20b, "~/v\\d+$"]
  methods: [get]
  headers: {x-tier: [gold, silver]}
  snis: [example.com]
  https_redirect_status_code: 308
  strip_path: false
  preserve_host: true
  regex_priority: 3
  path_handling: v0
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: grpc}
spec: {serviceRef: {type: namespacedRef, namespacedRef: {name: api}}, protocols: [grpc], paths: [/shop.Cart/]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: stream}
spec:
  serviceRef: {type: namespacedRef, namespacedRef: {name: six}}
  protocols: [tcp, tls]
  sources: [{ip: 10.0.0.0/8}]
  destinations: [{port: 5432}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: passthrough}
spec: {serviceRef: {type: namespacedRef, namespacedRef: {name: six}}, protocols: [tls_passthrough], snis: [db.example.com]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: nothing}
spec: {protocols: [http]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: mixed}
spec: {protocols: [http, grpc], paths: [/]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: regex}
spec: {paths: ["~/("]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: sources}
spec: {paths: [/], sources: [{port: 1}]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: redirect}
spec: {paths: [/redirect], https_redirect_status_code: 200}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: typo}
spec: {paths: [/typo], method: [GET]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: bad, name: tag}
spec: {paths: [/tag], tags: ["k8s-namespace:shop"]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: bad, name: verify}
spec: {host: example.com, tls_verify: true}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: bad, name: password}
spec: {url: "https://me:hidden@example.com"}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: bad, name: no-host}
spec: {port: 80}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: bad, name: fraction}
spec: {name: fraction, healthchecks: {active: {timeout: 0.5}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: bad, name: address}
spec: {name: 10.0.0.1}
