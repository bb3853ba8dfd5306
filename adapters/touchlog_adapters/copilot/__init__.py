from touchlog_adapters.adapter import Adapter


class Copilot(Adapter):
    pass
