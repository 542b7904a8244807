apiVersion: examples.formation-sdk.io/v1alpha1
kind: Site
metadata:
  name: hello
spec:
  pages:
    index.html: <h1>Hello</h1>
