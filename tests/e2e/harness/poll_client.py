"""A client that reads and writes a ConfigMap in turn, every 100 ms, each time on a new connection.

usage: poll_client.py HOST PORT CONFIGMAP STOP_FILE

It never retries. It says "polling" on standard error, and once STOP_FILE exists, prints its counts as JSON.
"""

import base64
import http.client
import itertools
import json
import os
import ssl
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import yaml

INTERVAL = 0.1  # seconds
MOST_AT_ONCE = 10  # a longer queue would swamp a server that has just started


def admins_context():
    with open("/etc/kubernetes/admin.conf") as file:
        user = yaml.safe_load(file)["users"][0]["user"]
    context = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
    with tempfile.NamedTemporaryFile(buffering=0) as pem:
        for part in ("certificate", "key"):
            pem.write(base64.b64decode(user[f"client-{part}-data"]))
        context.load_cert_chain(pem.name)
    return context


def main(host, port, configmap, stop_file):
    context = admins_context()
    path = f"/api/v1/namespaces/default/configmaps/{configmap}"

    def request(number):
        """When it ended, and what went wrong, if anything."""
        connection = http.client.HTTPSConnection(host, int(port), timeout=30, context=context)
        try:
            if number % 2:
                connection.request("PATCH", path, json.dumps({"data": {"number": str(number)}}),
                                   {"Content-Type": "application/merge-patch+json"})
            else:
                connection.request("GET", path)
            response = connection.getresponse()
            response.read()
            return time.monotonic(), None if response.status == 200 else f"HTTP {response.status}"
        except (OSError, http.client.HTTPException) as error:
            return time.monotonic(), type(error).__name__
        finally:
            connection.close()

    while request(0)[1]:
        time.sleep(INTERVAL)
    print("polling", file=sys.stderr, flush=True)

    began, sent, running = time.monotonic(), [], []
    with ThreadPoolExecutor(MOST_AT_ONCE) as threads:
        while not os.path.exists(stop_file):
            running = [each for each in running if not each.done()]
            if len(running) < MOST_AT_ONCE:
                sent.append(threads.submit(request, len(sent)))
                running.append(sent[-1])
            time.sleep(INTERVAL)
        ended = time.monotonic()

    results = [each.result() for each in sent]
    served = sorted([began, ended, *(at for at, fault in results if not fault)])
    gaps = [after - before for before, after in itertools.pairwise(served)]
    json.dump({"requests": len(results), "failures": [fault for _, fault in results if fault],
               "longest_gap": max(gaps)}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
