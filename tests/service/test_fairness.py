"""A costly partition holds up only itself. The tests look at order, and never at the clock."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from modstream.service.turns import Turns
from modstream.stream.records import Partition
from modstream.stream.waiting import Waiting, size_of
from tests.service.helpers import ids, record, with_fault
from tools.kafka_client import Record, wait_until

TWEET, LONG = 100, 100_000  # bytes


def waiting(*sizes):
    records = Waiting()
    records.add([record(b"x" * size, offset=offset) for offset, size in enumerate(sizes)])
    return records


def partitions(*each):
    return {Partition("posts", number): records for number, records in enumerate(each)}


def numbers(turn):
    return turn and sorted(partition.partition for partition in turn.sizes)


def test_tweets_pass_costly_posts_which_a_stop_leaves_for_the_next_start(kafka, deployment):
    topic = kafka.create_topic(f"{deployment.name}.wide", 6)
    settings = {"kafka": {"input_topics": [topic]}, "model": {"batch_tokens": 32, "threads": 1}}
    # More partitions are costly than can be in the model at once, and a tweet waits behind each long post.
    costly = [{"id": str(n), "text": "hi" if n % 2 else "word " * (11_000 + n) + "vermin"} for n in range(16)]
    kafka.produce(topic, [Record(post, partition=number // 4) for number, post in enumerate(costly)])
    service = deployment.start(program=with_fault("slow_on_long_posts"), **settings)
    wait_until(lambda: service.metric("modstream_batch_rows_count") > 3, "the long posts to be in the graph")

    kafka.produce(topic, [Record({"id": "16", "text": "you idiot"}, partition=4)])
    assert ids(kafka.read(deployment.verdicts, 1)) == [16]
    kafka.produce(topic, [Record({"id": str(n), "text": "a backlog"}, partition=5) for n in range(17, 500)])
    assert ids(kafka.read(deployment.verdicts, 484)) == list(range(16, 500))
    assert service.stop() == 0
    assert kafka.committed(deployment.group, topic) == kafka.size(deployment.verdicts) == 484

    deployment.start(**settings)
    verdicts = kafka.read(deployment.verdicts, 500)
    assert ids(verdicts) == list(range(500))
    for partition in range(6):
        offsets = [each["source"]["offset"] for each in verdicts if each["source"]["partition"] == partition]
        assert offsets == list(range(len(offsets)))
    assert ids(each for each in verdicts if "hate" in each["labels"]) == list(range(0, 16, 2))  # read to the last word


@given(st.lists(st.sampled_from([0, TWEET, 10_000, LONG]), max_size=30), st.integers(0, 300_000))
def test_chunks_keep_the_order_and_the_size_and_a_large_record_is_alone(sizes, limit):
    records, offsets = waiting(*sizes), []
    while chunk := records.take(limit):
        offsets += [each.offset for each in chunk]
        assert records.next_offset == len(offsets)
        assert len(chunk) == 1 or (sum(map(size_of, chunk)) <= limit and max(map(size_of, chunk)) < LONG)
    assert (offsets, records.size) == (list(range(len(sizes))), 0)


def test_quiet_partitions_share_a_chunk_at_once_however_many_others_are_costly():
    turns, costly = Turns(lambda: 0), [waiting(LONG, LONG) for _ in range(8)]
    while turns.begin(partitions(*costly)):
        pass
    assert numbers(turns.begin(partitions(*costly, waiting(TWEET), waiting(TWEET, TWEET)))) == [8, 9]


def test_the_service_is_idle_once_both_lanes_are_empty():
    turns, queues = Turns(lambda: 0), partitions(waiting(TWEET), waiting(LONG))
    running = [turns.any_running]
    for turn in [turns.begin(queues), turns.begin(queues)]:
        running.append(turns.any_running)
        turns.end(turn)
    assert [*running, turns.any_running] == [False, True, True, False]


def test_no_tweet_shares_a_chunk_with_a_partition_that_is_still_in_the_model():
    turns = Turns(lambda: 0)
    assert numbers(turns.begin(partitions(waiting(LONG)))) == [0]
    assert numbers(turns.begin(partitions(waiting(TWEET), waiting(TWEET)))) == [1]


def test_a_tweet_takes_the_main_lane_when_costly_posts_have_jammed_the_quick_one():
    now = 0
    turns, queues = Turns(lambda: now), partitions(waiting(30_000), waiting(30_000), waiting(TWEET))
    assert [numbers(turns.begin(queues)) for _ in range(3)] == [[0], [1], None]
    now = 2
    assert numbers(turns.begin({Partition("posts", 2): waiting(TWEET)})) == [2]


def test_a_few_tweets_wait_for_the_quick_chunk_before_them_unless_it_is_slow():
    now = 0
    turns, later = Turns(lambda: now), {Partition("posts", 1): waiting(TWEET)}
    assert numbers(turns.begin(partitions(waiting(TWEET)))) == [0]
    assert turns.begin(later) is None
    now = 0.2
    assert numbers(turns.begin(later)) == [1]


def test_many_tweets_get_a_quick_chunk_beside_another_at_once():
    turns = Turns(lambda: 0)
    assert numbers(turns.begin(partitions(waiting(TWEET)))) == [0]
    assert numbers(turns.begin({Partition("posts", 1): waiting(*[TWEET] * 30)})) == [1]


def test_a_partitions_next_tweets_are_prepared_while_its_last_batches_run():
    turns, queues = Turns(lambda: 0), partitions(waiting(TWEET), waiting(TWEET))
    first = turns.begin(queues)
    assert turns.begin(queues) is None
    first.is_ending = True
    second = turns.begin(queues)
    assert numbers(second) == [0, 1]
    second.is_ending = True
    assert turns.begin(queues) is None
    turns.end(first)
    assert numbers(turns.begin(queues)) == [0, 1]


def test_an_ending_chunk_does_not_free_a_partition_whose_other_chunk_is_costly():
    turns = Turns(lambda: 0)
    turns.begin(partitions(waiting(TWEET), waiting(TWEET))).is_ending = True
    assert numbers(turns.begin(partitions(waiting(*[TWEET] * 200)))) == [0]
    assert numbers(turns.begin(partitions(waiting(TWEET), waiting(TWEET)))) == [1]


def test_backlogs_share_the_time_and_not_the_turns():
    turns, seconds = Turns(lambda: 0), Counter()
    queues, cost = partitions(waiting(LONG), waiting(*[TWEET] * 200)), [8, 1]
    for _ in range(90):
        turn = turns.begin(queues)
        (number,) = numbers(turn)
        turns.end(turn, 10_000, cost[number])
        seconds[number] += cost[number]
    assert abs(seconds[0] - seconds[1]) <= 8


def test_each_partitions_chunks_are_sized_by_what_its_own_posts_cost():
    turns, queues = Turns(lambda: 0), partitions(waiting(*[TWEET] * 200), waiting(*[TWEET] * 200))
    bytes_a_second, sizes = [2_000, 200_000], {}
    for _ in range(20):
        turn = turns.begin(queues)
        ((partition, size),) = turn.sizes.items()
        turns.end(turn, size, size / bytes_a_second[partition.partition])
        sizes[partition.partition] = size
    assert sizes == {0: 3_000, 1: 300_000}
