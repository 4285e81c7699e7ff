apiVersion: v1
kind: Service
metadata:
  name: veilseq-holder
spec:
  selector:
    app.kubernetes.io/name: veilseq-holder
  ports:
    # The holder checks the client's certificate itself, so nothing in front may end TLS.
    - {name: tls, port: 7443, targetPort: grpc}
