apiVersion: v1
kind: Namespace
metadata:
  name: kongrant
  labels:
    pod-security.kubernetes.io/enforce: restricted
