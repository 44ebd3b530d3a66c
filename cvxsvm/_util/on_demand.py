"""A sequence that makes each item when it is asked for, and keeps none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class OnDemand[Item](Sequence[Item]):
    """Item k is `make(keys[k])`. It can be pickled if those two can."""

    make: Callable[[Any], Item]
    keys: Sequence[Any]

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Item]:
        return map(self.make, self.keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self.keys[index]
        return OnDemand(self.make, keys) if isinstance(index, slice) else self.make(keys)
