{apiVersion: v1, kind: Service, metadata: {name: web, namespace: orders}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: docs, namespace: orders}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: orders}, plugin: key-auth}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: partners, labels: {konghq.com/credential: key-auth}}, stringData: {key: not-to-be-shown}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: acme, namespace: partners, annotations: {kubernetes.io/ingress.class: kong}}
username: acme
credentials: [key]
---
# Kong Ingress Controller does not serve this one unless a feature gate is on.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: old-rewrite, namespace: orders, annotations: {konghq.com/rewrite: /internal}}
spec:
  ingressClassName: kong
  rules: [{host: orders.test, http: {paths: [{path: /docs, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: stale-plugin, namespace: orders, annotations: {konghq.com/plugins: deleted-last-year}}
spec:
  ingressClassName: kong
  rules: [{host: orders.test, http: {paths: [{path: /status, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: regexish, namespace: orders}
spec:
  ingressClassName: kong
  rules: [{host: orders.test, http: {paths: [{path: "/img/[0-9]+", pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: orders, annotations: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules: [{host: orders.test, http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: by-hand, namespace: orders}
spec:
  ingressClassName: kong
  rules:
    - host: orders.test
      http:
        paths:
          - {path: /same, pathType: Prefix, backend: &web {service: {name: web, port: {number: 80}}}}
          - {path: /limited, pathType: ImplementationSpecific, backend: *web}
          - {path: /stripped, pathType: ImplementationSpecific, backend: *web}
          - {path: /moved, pathType: ImplementationSpecific, backend: *web}
