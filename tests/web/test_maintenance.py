"""The pages and routes of maintenance."""

from playwright.sync_api import expect

from monitor.clock import DAY, HOUR, iso
from monitor.daemon.jobs.maintenance import tend_windows
from monitor.store.database import now
from tests.daemon.test_maintenance import raised
from tests.operations.plant import ODD


def test_a_suppressed_incident_shows_everywhere_but_under_what_needs_attention(plant, web):
    body = {"asset": "T104", "end": iso(now() + DAY), "reason": "<b>new gauge</b>"}
    assert web.post("/api/v1/maintenance", json=body | {"start": iso(now() - HOUR)}).status_code == 422
    window = web.post("/api/v1/maintenance", json=body).json()
    assert web.get("/api/v1/maintenance", params={"asset": "T104"}).json() == [window]
    key = raised(plant.store, "T104", at=now()).id

    (view,) = web.get("/api/v1/incidents", params={"show": "suppressed"}).json()
    assert (view["id"], view["suppressed"], view["maintenance"]) == (key, True, window)
    for path in ("/maintenance", "/maintenance/1", "/asset?name=T104", f"/incidents/{key}", "/incidents"):
        assert "Open, suppressed" in web.get(path).text, path
    for path in ("/", "/maintenance", "/maintenance/1", "/asset?name=T104", f"/incidents/{key}"):
        assert "&lt;b&gt;new gauge" in web.get(path).text, path
    assert key not in web.get("/").text

    assert web.post("/api/v1/maintenance/1/end").json()["state"] == "ended"
    assert web.post("/api/v1/maintenance/1/end").status_code == 409
    tend_windows(plant.store, now())
    assert key in web.get("/").text


def test_a_tank_is_taken_out_of_service_and_returned_on_a_phone(plant, url, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url)
    page.locator(".tile").first.click()
    page.get_by_role("link", name="Maintenance…").click()
    expect(page.get_by_label("Asset or group")).to_have_value(ODD)
    page.get_by_label("Type").select_option("Out of service")
    page.get_by_label("Your name").fill("anna")
    page.get_by_label("Reason").fill("cleaning")
    page.get_by_role("button", name="Plan").click()
    expect(page.locator("#done")).to_contain_text("is out of service until")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.goto(url)
    page.get_by_role("link", name="Return to service…").click()
    page.get_by_role("button", name="Return to service").click()
    expect(page.locator("#done")).to_contain_text("is back in service")
    assert plant.store.out_of_service() == set()
