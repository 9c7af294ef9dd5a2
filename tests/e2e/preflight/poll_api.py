"""Reads an object ten times a second, as a client would, and prints the time and the outcome of each read."""

import http.client
import ssl
import sys
import time

PKI = "/etc/kubernetes/pki"

context = ssl.create_default_context(cafile=f"{PKI}/ca.crt")
context.load_cert_chain(f"{PKI}/apiserver-kubelet-client.crt", f"{PKI}/apiserver-kubelet-client.key")
while True:
    started = time.monotonic()
    connection = http.client.HTTPSConnection(sys.argv[1], 6443, context=context, timeout=10)
    try:
        connection.request("GET", "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")
        answered = connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        answered = False
    connection.close()
    print(started, time.monotonic(), int(answered), flush=True)
    time.sleep(0.1)
