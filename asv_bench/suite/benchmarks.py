"""The asv suite: time and peak memory of each case, and a quick set of times."""

from .cases import CASES, QUICK


class _Timed:
    param_names = ("case",)
    rounds, repeat = 2, (3, 10, 2.0)  # 3 to 10 samples, within 2 seconds

    def setup(self, case: str) -> None:
        self.call = CASES[case].ours()

    def time_call(self, case: str) -> None:
        self.call()


class Quick(_Timed):
    params = (QUICK,)


class Full(_Timed):
    params = (sorted(CASES),)

    def peakmem_call(self, case: str) -> None:
        self.call()
