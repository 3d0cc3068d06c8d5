# The Service is that of ../cross-namespace, and its plugins run on this route too.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: orders
  namespace: shop
spec:
  parentRefs:
    - {name: main, namespace: kongrant}
  hostnames: [orders.shop.test]
  rules:
    - backendRefs:
        - {name: api, port: 80}
