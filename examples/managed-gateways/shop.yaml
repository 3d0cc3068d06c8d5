# The team's part. The Service is that of ../cross-namespace, and its plugins run on this route too.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
  namespace: shop
spec:
  gatewayClassName: own-kong
  infrastructure:
    labels: {example.com/cost-centre: retail}
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: storefront
  namespace: shop
spec:
  parentRefs: [{name: edge}]
  hostnames: [www.shop.test]
  rules:
    - backendRefs:
        - {name: api, port: 80}
