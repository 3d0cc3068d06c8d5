# A TCPIngress under a policy that requires a plugin for HTTP is closed. A KongIngress that Kong would refuse is not applied.
apiVersion: v1
kind: ConfigMap
metadata: {name: policy, namespace: kong}
data:
  policy.yaml: "require: [{anyOf: [key-auth], except: [{paths: [/healthz]}]}]"
---
apiVersion: configuration.konghq.com/v1beta1
kind: TCPIngress
metadata: {name: db, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec: {rules: [{port: 9000, backend: {serviceName: web, servicePort: 80}}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, annotations: {konghq.com/override: bad-host}}
spec: {ports: [{port: 80}]}
---
apiVersion: configuration.konghq.com/v1
kind: KongIngress
metadata: {name: bad-host, namespace: shop}
upstream: {host_header: "http://web.internal/"}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: health, namespace: shop}
spec:
  ingressClassName: kong
  rules: [{http: {paths: [{path: /healthz, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}]}}]
