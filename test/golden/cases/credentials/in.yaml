# Every type of credential. A faulty one is left out, and no finding shows its value.
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: alice
  namespace: shop
  annotations:
    kubernetes.io/ingress.class: "kong"
username: alice
custom_id: crm-1
credentials: [key, basic, hmac, jwt, oauth, acl, acl-again, mtls, no-password, bad-algorithm, unlabelled, absent]
---
apiVersion: v1
kind: Secret
metadata:
  name: key
  namespace: shop
  labels:
    konghq.com/credential: "key-auth"
stringData:
  key: hidden-key
---
apiVersion: v1
kind: Secret
metadata:
  name: basic
  namespace: shop
  labels:
    konghq.com/credential: "basic-auth"
stringData:
  username: hidden-user
  password: hidden-password
---
apiVersion: v1
kind: Secret
metadata:
  name: hmac
  namespace: shop
  labels:
    konghq.com/credential: "hmac-auth"
stringData:
  username: hidden-user
  secret: hidden-secret
---
apiVersion: v1
kind: Secret
metadata:
  name: jwt
  namespace: shop
  labels:
    konghq.com/credential: "jwt"
stringData:
  key: hidden-issuer
  algorithm: HS512
  secret: hidden-secret
---
apiVersion: v1
kind: Secret
metadata:
  name: oauth
  namespace: shop
  labels:
    konghq.com/credential: "oauth2"
stringData:
  name: app
  client_id: hidden-id
  client_secret: hidden-secret
  redirect_uris: https://a.test/cb,https://b.test/cb
---
apiVersion: v1
kind: Secret
metadata:
  name: acl
  namespace: shop
  labels:
    konghq.com/credential: "acl"
stringData:
  group: hidden-group
---
apiVersion: v1
kind: Secret
metadata:
  name: acl-again
  namespace: shop
  labels:
    konghq.com/credential: "acl"
stringData:
  group: hidden-group
---
apiVersion: v1
kind: Secret
metadata:
  name: mtls
  namespace: shop
  labels:
    konghq.com/credential: "mtls-auth"
stringData:
  subject_name: hidden-subject
---
apiVersion: v1
kind: Secret
metadata:
  name: no-password
  namespace: shop
  labels:
    konghq.com/credential: "basic-auth"
stringData:
  username: hidden-other
---
apiVersion: v1
kind: Secret
metadata:
  name: bad-algorithm
  namespace: shop
  labels:
    konghq.com/credential: "jwt"
stringData:
  key: hidden-other
  algorithm: hidden
---
apiVersion: v1
kind: Secret
metadata:
  name: unlabelled
  namespace: shop
stringData:
  key: hidden-other
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: bob
  namespace: blog
  annotations:
    kubernetes.io/ingress.class: "kong"
username: bob
credentials: [acl]
---
apiVersion: v1
kind: Secret
metadata:
  name: acl
  namespace: blog
  labels:
    konghq.com/credential: "acl"
stringData:
  group: hidden-group
