apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: kong, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login}}}
status: {id: 5f0c7a52-1d3e-4b8a-9c47-2e6b8d1a9f30}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: kong, name: login}
spec: {type: secretRef, secretRef: {name: token, namespace: vault}, serverURL: "$url"}
---
apiVersion: v1
kind: Secret
metadata: {namespace: vault, name: token, labels: {konghq.com/credential: konnect}}
stringData: {token: kpat_hidden}
