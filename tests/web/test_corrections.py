"""Striking and correcting a reading, in the console and through the API."""

from playwright.sync_api import expect

from monitor.clock import DAY, HOUR, iso
from monitor.web.rendering import link
from tests.operations.plant import ODD


def test_a_reading_is_corrected_struck_and_restored_from_the_assets_page(plant, url, page):
    def submit(form):
        page.locator(f"{form} [name=who]").fill("ben")
        page.locator(f"{form} [name=note]").fill("<b>dipped</b>")
        page.locator(f"{form} button").click()

    page.goto(url + link("/asset", name=ODD))
    page.get_by_text("Correct or strike a reading").click()
    page.locator("tbody a").nth(3).click()
    field = page.locator("#correct").get_by_label("temperature_c")
    field.fill("warm")
    submit("#correct")
    expect(page.locator(".refusal")).to_contain_text("cannot read 'warm'")
    field.fill("21.5")
    submit("#correct")
    in_force = page.locator("#versions tbody tr").last
    expect(in_force).to_contain_text("21.5 °C")
    expect(in_force).to_contain_text("<b>dipped</b>")
    expect(page.locator("#versions")).to_contain_text("waiting for the daemon")
    page.locator("#strike").get_by_label("temperature_c").check()
    submit("#strike")
    expect(in_force.get_by_text("empty")).to_have_count(1)
    submit("#restore")
    expect(in_force).to_contain_text("4, in force")
    page.get_by_text("All readings", exact=True).click()
    expect(page.locator("#corrected")).to_contain_text("temperature_c from empty to 21.5 °C")


def test_the_console_warns_of_an_old_reading_before_and_after_it_is_struck(plant, web):
    old = {"asset": "T104", "time": iso(plant.last - 9 * DAY)}
    assert "recorded, but not judged" in web.get("/reading", params=old).text
    assert "recorded, but not judged" not in web.get("/reading", params=old | {"time": iso(plant.last)}).text
    form = {"who": "ben", "note": "probe out", "until": iso(plant.last - 9 * DAY + 2 * HOUR)}
    struck = web.post("/reading/strike", params=old, data=form, follow_redirects=True).text
    assert "2 readings with a correction" in struck
    assert "left out of scores" in struck


def test_the_api_takes_numbers_as_it_gives_them_and_text_as_it_is_typed(plant, web):
    reading = {"asset": ODD, "time": iso(plant.last)}

    def post(action, **body):
        return web.post(f"/api/v1/reading/{action}", json=reading | {"note": "dipped"} | body)

    for given, stored in ((21, 21), ("50 degF", 10)):
        (version,) = post("correct", values={"temperature_c": given}).json()["versions"]
        assert version["values"]["temperature_c"] == stored
    assert post("strike", time=iso(plant.last - 9 * DAY)).json()["left_out"] == 1
    assert post("restore", version=1).is_success
    refused = (
        post("restore", version=1),
        post("strike", time=iso(plant.last + HOUR)),
        post("strike", note=""),
        post("correct", values={"temperature_c": None}),
        post("correct", values={"temperature_c": True}),
        post("correct", values={}),
    )
    assert [answer.status_code for answer in refused] == [409, 404, 422, 422, 422, 422]
    assert [one["version"] for one in web.get("/api/v1/reading", params=reading).json()] == [1, 2, 3, 4]
    found = web.get("/api/v1/corrections", params={"asset": ODD}).json()
    assert [one["stage"] for one in found["unjudged"]] == ["left_out", "waiting"]
