# The shop team admits its own consumers, and the partners'.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: shop.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations: {konghq.com/plugins: "platform:auth, platform:free"}
spec:
  selector: {app: api}
  ports: [{port: 80}]
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: web
  namespace: shop
  annotations: {kubernetes.io/ingress.class: kong}
username: web
credentials: [web]
---
apiVersion: v1
kind: Secret
metadata:
  name: web
  namespace: shop
  labels: {konghq.com/credential: key-auth}
stringData: {key: web-example-key}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: partners, namespace: shop}
spec:
  from:
    - {group: configuration.konghq.com, kind: KongConsumer, namespace: partners}
  to:
    - {group: "", kind: Service, name: api}
