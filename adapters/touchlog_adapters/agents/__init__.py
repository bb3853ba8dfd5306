"""The bundled agents, one to a folder. The registry finds them, so no list names them.

A folder holds `agent.yaml`, which has the shape of a user's agents.yaml, and a package whose
`__init__.py` defines one subclass of `Adapter`.
"""
