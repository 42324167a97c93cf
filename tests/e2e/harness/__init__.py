"""Real peers for the end-to-end tests. conftest.py offers them as fixtures."""

from .broker import Broker, Publisher
from .certificates import Certificates
from .devices import ModbusServer, Unit
from .feed import Feed
from .gateway import SANITIZED, Gateway, program, saltgate
from .hbase import HBase, SqlError, Thrift, bucket_of, row_key
from .proxy import Proxy
from .saboteur import Saboteur
from .util import ROOT, free_port, listening, unique, wait_until

__all__ = [
    "ROOT",
    "SANITIZED",
    "Broker",
    "Certificates",
    "Feed",
    "Gateway",
    "HBase",
    "ModbusServer",
    "Proxy",
    "Publisher",
    "Saboteur",
    "SqlError",
    "Thrift",
    "Unit",
    "bucket_of",
    "free_port",
    "listening",
    "program",
    "row_key",
    "saltgate",
    "unique",
    "wait_until",
]
