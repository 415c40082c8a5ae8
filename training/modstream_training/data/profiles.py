"""The normaliser that a training run uses."""

from functools import cache

from modstream.errors import UserError
from modstream.text import NLTK_ID, SOCIAL, SOCIAL_ID, Normaliser, lemmatising
from modstream.text.lemmas import WordLists
from modstream_training.recipe import Recipe


def training_normaliser(recipe: Recipe) -> Normaliser:
    if recipe.init:
        from modstream_training.transfer import load_earlier  # only here, since it imports PyTorch

        return load_earlier(recipe.init).normaliser
    if recipe.normaliser == SOCIAL_ID:
        return SOCIAL
    if recipe.normaliser == NLTK_ID:
        return lemmatising(nltk_word_lists())
    raise UserError(f"The recipe names the normaliser {recipe.normaliser}. Choose {SOCIAL_ID} or {NLTK_ID}.")


@cache
def nltk_word_lists() -> WordLists:
    """NLTK's answer for every word that it could change: a listed exception, or a noun with a known ending added."""
    from nltk.corpus import stopwords, wordnet
    from nltk.stem import WordNetLemmatizer

    try:
        stop_words, nouns = stopwords.words("english"), list(wordnet.all_lemma_names("n"))
    except (LookupError, PermissionError):
        raise UserError(
            "The nltk profile needs NLTK's data to train. Run `python -m nltk.downloader stopwords wordnet omw-1.4`, "
            "or point NLTK_DATA at a copy of conda-forge's nltk_data: NLTK refuses hard links and group-writable files."
        ) from None
    with wordnet.open("noun.exc") as exceptions:
        candidates = {line.split()[0] for line in exceptions}
    for ending, plain in wordnet.MORPHOLOGICAL_SUBSTITUTIONS["n"]:
        candidates.update(noun.removesuffix(plain) + ending for noun in nouns if noun.endswith(plain))
    lemmatise = WordNetLemmatizer().lemmatize
    lemmas = {word: lemma for word in sorted(candidates) if word.isalpha() and (lemma := lemmatise(word)) != word}
    return WordLists(stop_words=sorted(stop_words), lemmas=lemmas)
