"""The split search as functions."""

from fastgini.splits.candidates import split_table
from fastgini.splits.presorted import Presorted, presort
from fastgini.splits.search import best_split, score_features
from fastgini.splits.split import Split

__all__ = ["Presorted", "Split", "best_split", "presort", "score_features", "split_table"]
