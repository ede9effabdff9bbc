"""Pin a release: `python -m tests.release.record CHECKOUT NAME`, from the root of this repository.

CHECKOUT is a checkout of the release, whose dependencies this Python must have. Its own command line and API
write the store. The new folder NAME beside this file is the pin: commit it, and the tests find it. A pin is
never edited or recorded again. To look into one, unpack its files with `xz -dk`.
"""

import csv
import io
import json
import lzma
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release import story, surface
from tests.release.installation import Installation
from tests.release.product import Product


def record(checkout, pin):
    pin.mkdir()
    (pin / "site.yaml").write_text(story.CONFIG)
    rows, table = story.readings(), io.StringIO()
    writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    (pin / "readings.csv.xz").write_bytes(lzma.compress(table.getvalue().encode()))

    with TemporaryDirectory() as folder, Installation(pin, Path(folder)) as site:
        with Product(checkout) as product:
            _operate(product, site)
        with Product(checkout) as product:
            product.run(site, "run", "--once")
            product.run(site, "backup", "backup.db")
            shown = _shown(product, site)
        (pin / "store.sqlite.xz").write_bytes(lzma.compress((site.folder / "backup.db").read_bytes()))
        (pin / "shown.json.xz").write_bytes(lzma.compress(json.dumps(shown, indent=1).encode()))

    with TemporaryDirectory() as folder:
        facts = surface.collect(checkout, pin, Path(folder))
    (pin / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)), "utf-8")


def _operate(product, site):
    def poll(day):
        site.advance_to(day)
        product.run(site, "run", "--once")

    def paged(tank, kind):
        [key] = {page["id"] for page in site.pages() if (page["asset"], page["kind"]) == (tank, kind)}
        return key

    def act(*arguments, note):
        product.run(site, *arguments, "--note", note, "--by", "day shift")

    poll(15)
    poll(17)
    theft, change = paged(story.DEAD_PROBE, "sudden_loss"), paged(story.ROBBED, "setting_change")
    act("incident", "acknowledge", theft, note="Drain valve found open")
    act("verdict", "real", theft, note="20 m³ short by dip")
    act("verdict", "false", change, note="Planned")
    act("incident", "accept", change, note="New product")
    window = ("--start", story.time_of(15), "--end", story.time_of(15.25))
    act("verdict", "event", story.RESET, *window, note="Spill")
    poll(17.5)
    poll(23)

    leak, change = paged(story.LEAKING, "slow_loss"), paged(story.RESET, "setting_change")
    site.advance_to(story.UPGRADE)
    with product.daemon(site) as client:

        def post(path, **body):
            return (
                client.post(f"/api/v1/{path}", json={"who": "night shift", **body}).raise_for_status().json()
            )

        post(f"incidents/{leak}/acknowledge", note="Fitter called")
        post(f"incidents/{leak}/verdict", real=True, note="Flange is wet")
        post(
            f"incidents/{change}/shelve", until=story.time_of(story.SHELVED_UNTIL), note="Waiting for the lab"
        )
        mistake = post("verdicts", asset=story.SILENT, start=story.time_of(19), end=story.time_of(20))
        post(f"verdicts/{mistake['id']}/withdraw", note="Wrong tank")


def _shown(product, site):
    return {
        "pages": site.pages(),
        "incidents": product.show(site, "incidents", "all"),
        "verdicts": product.show(site, "verdicts"),
        "audit": product.show(site, "audit"),
        "readings": {tank: product.show(site, "readings", tank, "--limit", 1000) for tank in story.TANKS},
    }


if __name__ == "__main__":
    checkout, name = sys.argv[1:]
    record(Path(checkout).resolve(), Path(__file__).with_name(name))
