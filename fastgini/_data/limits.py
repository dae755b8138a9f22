"""The largest input that fastgini takes."""

LIMITS = {
    "rows": 2**31 - 1,  # row numbers and counts are int32
    "features": 2**24 - 1,
    "classes": 2**24 - 1,  # over all outputs
    "categories": 2**24 - 1,  # in one column: its codes must be exact in float32
}


def check_limit(what: str, count: int, where: str) -> None:
    if count > LIMITS[what]:
        raise ValueError(
            f"{where} has {count:,} {what}, and fastgini takes at most {LIMITS[what]:,}. "
            f"Pass fewer {what}."
        )
