apiVersion: v1
kind: Node
metadata: {name: a}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  annotations: {formation/resources.default.agent.app: '{"requests":{"cpu":"1500m"}}'}
