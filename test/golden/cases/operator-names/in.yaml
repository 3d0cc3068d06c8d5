# No chosen name or id captures or reaches what another namespace has.
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: web}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: web, creationTimestamp: "2026-06-01T00:00:00Z"}
spec:
  ingressClassName: kong
  rules: [{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: pay, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {name: pay, host: pay.example.com, id: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01}
---
# An Ingress keeps its upstream, even against an older object.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: rival, name: web, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {name: web.shop.80.svc}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: other, name: web}
spec: {host: WEB.shop.80.svc}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: other, name: web}
spec: {paths: [/web], serviceRef: {type: namespacedRef, namespacedRef: {name: web}}}
---
# shop's service must go on using DNS.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: rival, name: pay}
spec: {name: pay.example.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: rival, name: pay}
spec: {host: pay.example.com, id: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01}
---
# It loses the name, and its service must not reach the winner.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: second, name: pay}
spec: {name: pay.example.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: second, name: pay}
spec: {host: pay.example.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: rival, name: name}
spec: {name: pay, host: example.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: rival, name: name}
spec: {paths: [/name], serviceRef: {type: namespacedRef, namespacedRef: {name: name}}}
---
# This is the id that follows from the name of the Ingress's service.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: rival, name: id, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {host: example.com, id: 24b7278c-bf6b-539d-bd6b-7c83220ed5b6}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: rival, name: uuid}
spec: {name: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01, paths: [/uuid]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: rival, name: certificate}
spec: {name: certificate, client_certificate: {id: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01}}
