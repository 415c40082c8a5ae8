"""Made-up posts in the file formats of the public corpora."""

import csv

from tests.support.tiny_model import made_up_posts


def write_table(path, rows, delimiter=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def write_corpora(folder):
    classes = ["hate", "offensive", "neither"]
    tweets = [{"class": classes.index(post["label"]), "tweet": post["text"]} for post in made_up_posts(600, seed=5)]
    write_table(folder / "davidson/labeled_data.csv", tweets)
    written = [
        {"text": post["text"], "label": int(post["label"] == "hate"), "split": ("train", "dev", "test")[index % 3]}
        for index, post in enumerate(made_up_posts(300, seed=6))
    ]
    write_table(folder / "dynahate/dynahate.csv", written)
    return tweets, written
