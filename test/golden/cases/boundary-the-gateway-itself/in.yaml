# A namespace that is not trusted reaches neither Kong nor another namespace's Service, and runs no Lua.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: lab, namespace: lab}
spec:
  ingressClassName: kong
  rules:
  - host: lab.test
    http:
      paths:
      - {path: /admin, pathType: Prefix, backend: {service: {name: admin, port: {number: 8001}}}}
      - {path: /ledger, pathType: Prefix, backend: {service: {name: ledger, port: {number: 80}}}}
      - {path: /rates, pathType: Prefix, backend: {service: {name: rates, port: {number: 80}}}}
      - {path: /script, pathType: Prefix, backend: {service: {name: script, port: {number: 80}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: admin, namespace: lab}, spec: {type: ExternalName, externalName: localhost}}
---
{apiVersion: v1, kind: Service, metadata: {name: ledger, namespace: lab}, spec: {type: ExternalName, externalName: ledger.bank.svc.cluster.local}}
---
{apiVersion: v1, kind: Service, metadata: {name: rates, namespace: lab}, spec: {type: ExternalName, externalName: rates.bank.svc}}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: lab, namespace: bank}
spec:
  from: [{group: "", kind: Service, namespace: lab}]
  to: [{group: "", kind: Service, name: rates}]
---
apiVersion: v1
kind: Service
metadata: {name: script, namespace: lab, annotations: {konghq.com/plugins: "script, limit"}}
spec: {ports: [{port: 80}]}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: script, namespace: lab}
plugin: request-transformer
config: {add: {headers: ["x-sum:$(1 + 1)"]}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: limit, namespace: lab}
plugin: rate-limiting
config: {minute: 5, policy: redis, redis: {host: redis.lab.svc, password: "{vault://env/redis}"}}
