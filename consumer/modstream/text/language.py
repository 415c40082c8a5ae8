def is_foreign(normalised: str) -> bool:
    return not normalised.isascii() and not any("a" <= c <= "z" for c in normalised)
