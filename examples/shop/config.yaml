apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  greeting: Welcome
---
apiVersion: v1
kind: Secret
metadata:
  name: shop
stringData:
  password: first-password
