"""Count shards in a process pool. Only the small states come back, in any order."""

from concurrent.futures import ProcessPoolExecutor, as_completed

import numpy as np

from streamavg import Accumulator, merge


def read_shard(number):
    """A made-up shard, in place of a file. Each holds other classes."""
    rng = np.random.default_rng(number)
    y_true = rng.integers(number, number + 5, 1_000_000)
    return y_true, np.where(rng.random(len(y_true)) < 0.85, y_true, y_true + 1)


def count(*numbers):
    acc = Accumulator()
    for number in numbers:
        acc.update_many(*read_shard(number))
    return acc


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        jobs = [pool.submit(count, number) for number in range(8)]
        total = merge(job.result() for job in as_completed(jobs))
    print(f"{total.n:,} samples of {len(total.classes)} classes, macro-F1 {total.f1('macro'):.4f}")
    print("Equal to counting them all in one process:", total == count(*range(8)))
