# Valid input that does not do what it seems to: each gets a warning.
apiVersion: configuration.konghq.com/v1
kind: KongClusterPlugin
metadata:
  name: auth
  annotations: {kubernetes.io/ingress.class: kong, global: "true"}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: strip, namespace: shop}
plugin: request-transformer
config: {remove: {headers: [x-admin]}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop, annotations: {konghq.com/plugins: strip}}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rewrite, namespace: shop, annotations: {konghq.com/rewrite: /v2}}
spec:
  ingressClassName: kong
  rules:
    - host: rewrite.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: pattern, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: pattern.test
      http:
        paths:
          - {path: "/admin/.*", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
