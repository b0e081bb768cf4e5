"""The ranks' numbers are only names: giving them others changes no finding, but for those names."""

import gzip
import json
import random
import re

import pytest

import simulate
from support import recordings, tool


def findings(folder, names, *flags):
    """With each rank called by its name in `names`, and without the commands, which hold the folder's path."""
    rows = tool.query(folder, "findings", *flags)
    for row in rows:
        del row["query"]
        row["message"] = re.sub(r"(?<=[Rr]ank )\d+", lambda number: str(names[int(number[0])]), row["message"])
        if "rank" in row["evidence"]:
            row["evidence"]["rank"] = names[row["evidence"]["rank"]]
        if row["code"] == "slow_rank":
            del row["id"]  # It is a hash of the rank's number.
    return rows


@pytest.mark.parametrize("seed", range(12))
def test_simulated_jobs(seed, tmp_path):
    chance = random.Random(seed)
    count = chance.randint(2, 6)
    job = simulate.Job(
        ranks=count,
        layers=chance.randint(1, 4),
        slow_rank=chance.randrange(count),
        extra_load_ns=chance.choice([0, 500_000, 4_000_000]),
        seed=seed,
    )
    ranks = simulate.write(job, tmp_path / "given")
    order = chance.sample(range(1, count), count - 1)
    order.insert(chance.randint(1, count - 1), 0)  # Another rank comes first.
    (tmp_path / "renumbered").mkdir()
    for new, old in enumerate(order):
        header = json.loads(simulate.header(ranks[old], old, count)) | {"rank": new}
        (tmp_path / "renumbered" / f"{new}.tracegraph.jsonl").write_text(
            json.dumps(header) + "\n" + simulate.body(ranks[old])
        )

    for flags in (["--update", 3], ["--update", 2, "--updates", 3], ["--update", 3, "--max-ranks", 1]):
        assert (
            findings(tmp_path / "renumbered", order, *flags) == findings(tmp_path / "given", range(count), *flags) != []
        )


@pytest.mark.parametrize("seed", range(2))
def test_a_real_job(seed, tmp_path):
    given = recordings.path("kineto/v100_dlrm_8ranks")
    order = random.Random(seed).sample(range(8), 8)
    for new, old in enumerate(order):
        trace = json.loads(gzip.decompress((given / f"rank{old}.json.gz").read_bytes()))
        trace["distributedInfo"]["rank"] = new
        (tmp_path / f"{new}.json").write_text(json.dumps(trace))
    assert findings(tmp_path, order) == findings(given, range(8)) != []
