"""Each platform's envelope, paths, edits and deletes.

A preset decides that an event is a delete, or not about a post, only from fields that the platform writes.
"""

from modstream.events.presets import bluesky, cloudevents, debezium, mastodon, reddit, twitter
from modstream.events.reader import Preset

PRESETS: dict[str, Preset] = {
    "x": twitter.open_v2,
    "twitter-v1": twitter.open_v1,
    "bluesky": bluesky.open_event,
    "mastodon": mastodon.open_event,
    "reddit": reddit.open_event,
    "debezium": debezium.open_event,
    "cloudevents": cloudevents.open_event,
}
