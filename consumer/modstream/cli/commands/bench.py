from pathlib import Path
from typing import Annotated, Any

import typer

from modstream.cli import columns
from modstream.cli.options import ConfigFile, ModelFolder


def bench(
    file: Annotated[Path, typer.Argument(help="Real posts: CSV, TSV, JSON Lines or .txt.")],
    config: ConfigFile = None,
    model: ModelFolder = None,
    posts: Annotated[int, typer.Option(metavar="N", min=100, help="The most posts to use; a fifth warm up.")] = 10_000,
    kafka: Annotated[
        bool, typer.Option("--kafka", help="Also measure Kafka to Kafka, in scratch topics on the configured broker.")
    ] = False,
    rate: Annotated[
        float | None, typer.Option(min=1, help="Posts a second for the latency run. Default: half of full load.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    text_column: columns.TextColumn = None,
    file_format: columns.FileFormat = None,
    encoding: columns.Encoding = None,
    literal_quotes: columns.LiteralQuotes = False,
) -> None:
    """Measure posts a second on this machine, to size a deployment."""
    import logging

    import orjson

    from modstream.bench import offline, streamed
    from modstream.bench.workload import Workload, in_a_fresh_process
    from modstream.cli.tables import print_table
    from modstream.config import load_config
    from modstream.files import Layout, read_posts

    layout = Layout(text=text_column, format=file_format, encoding=encoding, literal_quotes=literal_quotes)
    workload = Workload.of(load_config(config, model=model), (post.text for post in read_posts(file, layout)), posts)
    logging.getLogger(__name__).info("Measuring on %s different posts", f"{len(workload.posts):,}")
    results: dict[str, Any] = {"posts": len(workload.posts)}
    rows = []
    if kafka or rate:  # first, so that a broker that cannot be reached is reported at once
        results["kafka"] = full = in_a_fresh_process(streamed.measure_throughput, workload)
        rate = rate or full.posts_per_second / 2
        results["latency"] = latency = in_a_fresh_process(streamed.measure_latency, workload, rate)
        rows = [
            ("Kafka to Kafka, posts a second", f"{full.posts_per_second:,.0f}"),
            ("Host work for a post, microseconds", f"{full.host_microseconds:,.0f}"),
            ("Peak memory, MB", f"{full.peak_memory_mb:,.0f}"),
            (f"Median latency at {rate:,.0f} a second, ms", f"{latency.median_ms:,.1f}"),
            ("99th-percentile latency, ms", f"{latency.p99_ms:,.1f}"),
        ]
    results["classifier"] = alone = in_a_fresh_process(offline.measure_classifier, workload)
    results["stage_microseconds"] = stages = in_a_fresh_process(offline.measure_stages, workload)
    if as_json:
        print(orjson.dumps(results, option=orjson.OPT_INDENT_2).decode())
        return
    rows = [
        ("Tokens in a post", f"{alone.tokens_per_post:.1f}"),
        ("Cleared by the screen", f"{alone.screened_share:.1%}"),
        ("The classifier alone, posts a second", f"{alone.posts_per_second:,.0f}"),
        *rows,
    ]
    print_table(f"{alone.model} on {alone.threads} threads", ["Measure", "Result"], rows)
    cells = [(stage, f"{value:,.1f}") for stage, value in stages.items()]
    print_table("Each stage alone", ["Stage", "CPU microseconds a post"], cells)
