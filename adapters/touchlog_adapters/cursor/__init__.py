from touchlog_adapters.adapter import Adapter


class Cursor(Adapter):
    pass
