"""Runs Patroni, and keeps an old one from taking the leader key away from another node.

Patroni 3.0.2 reads etcd through a cache, which goes stale while its node is cut off. When the network is back, an old primary
still finds its own name there, and writes the leader key without a condition. It then becomes the primary again, and what the
new one has acknowledged is lost. Later versions write that key in a transaction.
"""

import inspect
import sys
from typing import Any

from patroni.__main__ import main
from patroni.dcs import etcd3

PLAIN_PUT = etcd3.Etcd3Client.put


def guarded_put(client: Any, key: str, value: str, lease: Any = None, *conditions: Any, **options: Any) -> Any:
    store = client._etcd3
    if key != store.leader_path or conditions:
        return PLAIN_PUT(client, key, value, lease, *conditions, **options)
    entry = {"key": etcd3.base64_encode(key), "value": etcd3.base64_encode(value)}
    is_still_ours = client.txn({**entry, "target": "VALUE"}, {"request_put": {**entry, "lease": lease}}, options.get("retry"))
    if not is_still_ours:
        # By this Patroni knows that it does not have the key.
        store._lease = None
    return is_still_ours


if __name__ == "__main__":
    # The versions that have the transaction gave this function a branch for its failure.
    if "failure" not in inspect.signature(etcd3.Etcd3Client.txn).parameters:
        etcd3.PatroniEtcd3Client.put = guarded_put
    sys.exit(main())
