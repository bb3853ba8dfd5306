from touchlog_adapters.adapter import Adapter


class Opencode(Adapter):
    pass
