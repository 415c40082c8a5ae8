import json

from modstream.config.input import InputSettings
from modstream.events import Decoder


def decoder(**settings):
    return Decoder(InputSettings.model_validate(settings))


def decode(event, *, key=None, headers=(), **settings):
    """Decodes bytes as they are, and anything else as JSON."""
    value = event if event is None or isinstance(event, bytes) else json.dumps(event).encode()
    return decoder(**settings).decode("posts", key, value, headers)
