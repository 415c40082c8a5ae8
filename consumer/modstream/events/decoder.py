"""From a record's bytes to a post."""

from modstream.config.input import InputSettings, TopicInput
from modstream.events.parsing import as_text, parse_json
from modstream.events.post import Post, Skip, Unreadable, UnreadableError
from modstream.events.reader import FieldReader, Opened
from modstream.events.record import Headers, Record


class Decoder:
    """Safe to share between threads. It blocks while it fetches a schema, so keep it off the event loop."""

    def __init__(self, settings: InputSettings) -> None:
        self._default = _TopicDecoder(settings)
        self._topics = {topic: _TopicDecoder(settings.for_topic(topic)) for topic in settings.topics}

    def decode(
        self, topic: str, key: bytes | None, value: bytes | None, headers: Headers | None = None
    ) -> Post | Skip | Unreadable:
        return self._topics.get(topic, self._default).decode(value, Record(key, headers or ()))


class _TopicDecoder:
    def __init__(self, settings: TopicInput) -> None:
        self._settings = settings
        self._reader = FieldReader(settings)

    def decode(self, value: bytes | None, record: Record) -> Post | Skip | Unreadable:
        if value is None:
            return Post(key, "", deleted=True) if (key := record.key_text()) else Skip("tombstone")
        post = None
        try:
            text = as_text(value)
            plain = self._settings.format == "text"
            event = Opened({"id": record.key_text(), "text": text} if plain else parse_json(text))
            post = self._reader.post(event, record)
            post.text = self._reader.text(event, record)
        except UnreadableError as error:
            return Unreadable(error.reason, error.detail, post, error.setting and f"input.{error.setting}")
        return post
