apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {name: login, namespace: kong}
spec:
  type: secretRef
  secretRef: {name: konnect-token}
  serverURL: eu.api.konghq.com
---
apiVersion: v1
kind: Secret
metadata:
  name: konnect-token
  namespace: kong
  labels: {konghq.com/credential: konnect}
stringData: {token: put-your-token-here}
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {name: main, namespace: kong}
spec:
  createControlPlaneRequest: {name: main}
  konnect:
    authRef: {name: login}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: kong}
plugin: key-auth
