"""Calls one method of the connector in a folder of the working directory, as FortiSOAR would.

Run as: run_connector.py FOLDER METHOD, with the arguments as a JSON list on stdin.
"""

import importlib
import json
import os
import sys
import types


class Connector:
    pass


class ConnectorError(Exception):
    pass


framework = types.ModuleType("connectors.core.connector")
vars(framework).update(Connector=Connector, ConnectorError=ConnectorError)
sys.modules[framework.__name__] = framework
sys.path.insert(0, os.getcwd())
sys.dont_write_bytecode = True
importlib.import_module(f"{sys.argv[1]}.connector")
try:
    print(json.dumps(getattr(Connector.__subclasses__()[0](), sys.argv[2])(*json.load(sys.stdin))))
except ConnectorError as error:
    sys.exit(str(error))
