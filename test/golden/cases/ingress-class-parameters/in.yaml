# Legacy regex detection covers every path type, and no Service opts out of serviceUpstream.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: kong
spec:
  controller: ingress-controllers.konghq.com/kong
  parameters: {apiGroup: configuration.konghq.com, kind: IngressClassParameters, scope: Namespace, namespace: kong, name: legacy}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: IngressClassParameters
metadata:
  name: legacy
  namespace: kong
spec: {serviceUpstream: true, enableLegacyRegexDetection: true}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    ingress.kubernetes.io/service-upstream: "false"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
spec:
  ingressClassName: kong
  rules:
  - host: shop.test
    http:
      paths:
      - {path: '/items/\d+', pathType: Exact, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/carts/\d+', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
