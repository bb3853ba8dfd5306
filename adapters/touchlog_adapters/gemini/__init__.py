from touchlog_adapters.adapter import Adapter


class Gemini(Adapter):
    pass
