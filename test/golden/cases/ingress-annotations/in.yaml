# Every annotation of an Ingress and of a Service that needs no other object.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/path: "/base"
    konghq.com/host-header: "api.internal"
    konghq.com/connect-timeout: "1000"
    konghq.com/read-timeout: "2000"
    konghq.com/write-timeout: "3000"
    konghq.com/retries: "2"
    konghq.com/tags: "team-shop"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: rpc
  namespace: shop
  annotations:
    konghq.com/protocol: "grpc"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/protocols: "https"
    konghq.com/https-redirect-status-code: "308"
    konghq.com/methods: "get, POST"
    konghq.com/snis: "shop.test"
    konghq.com/host-aliases: "www.shop.test"
    konghq.com/strip-path: "true"
    konghq.com/preserve-host: "False"
    konghq.com/regex-priority: "7"
    konghq.com/request-buffering: "false"
    konghq.com/response-buffering: "false"
    konghq.com/path-handling: "v0"
    konghq.com/headers-separator: ";"
    konghq.com/tags: "public"
    konghq.com/headers.x-tier: "a,b;c"
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: secure
  namespace: shop
  annotations:
    ingress.kubernetes.io/force-ssl-redirect: "true"
spec:
  ingressClassName: kong
  rules:
  - host: "secure.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rpc
  namespace: shop
  annotations:
    konghq.com/protocols: "grpc,grpcs"
spec:
  ingressClassName: kong
  rules:
  - host: "rpc.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: rpc, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rewrite
  namespace: shop
  annotations:
    konghq.com/regex-prefix: "/@"
    konghq.com/rewrite: "/api/$1/$2/\\$(text)"
spec:
  ingressClassName: kong
  rules:
  - host: "old.test"
    http:
      paths:
      - {path: '/@/v(\d+)/(.*)', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
