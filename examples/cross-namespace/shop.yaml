# The shop team serves an API to callers with a key, and keeps a rate limit for its partners.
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
          - path: /
            pathType: Prefix
            backend:
              service:
                name: api
                port:
                  number: 80
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/plugins: auth, partner-limit
spec:
  selector:
    app: api
  ports:
    - port: 80
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: auth
  namespace: shop
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: partner-limit
  namespace: shop
  annotations:
    # Run only for the consumers that name this plugin too, never for all requests.
    kongrant.io/combine: always
plugin: rate-limiting
config:
  minute: 5
  policy: local
