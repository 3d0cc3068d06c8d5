# A global plugin under a wrong apiVersion blocks every route, like any other broken one.
apiVersion: configuration.konghq.com/v1beta1
kind: KongClusterPlugin
metadata:
  name: auth
  labels: {global: "true"}
  annotations: {kubernetes.io/ingress.class: kong}
plugin: key-auth
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: shop.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
