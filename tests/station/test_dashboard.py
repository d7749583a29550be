# SPDX-License-Identifier: GPL-3.0-or-later
import json
import shutil
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from rfosr_gr.sim.scene import Scene
from rfosr_gr.stages.surveillance import Surveillance
from rfosr_gr.station.dashboard import Dashboard, is_our_host
from rfosr_gr.station.page import Report
from rfosr_gr.station.station import Station
from rfosr_gr.station.status import Status

MARKUP = "</script><img id=injected src=x>[bold]$script"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield page
        assert not errors


def get(url, path, **headers):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def test_an_alarm_appears_and_opens_its_aircraft(start, sky, page):
    running = start(
        *("surveil", "-", "--rate", "8e6", "--format", "ci16"),
        *("--dashboard", "--dashboard-port", 0, "--keep-open"),
        stdin=subprocess.PIPE,
    )
    url = running.says(r"Dashboard: (\S+)\n")[1]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    with sky.path.open("rb") as samples, running.process.stdin as pipe:
        for _ in range(45):
            pipe.write(samples.read(3_200_000))
        expect(page.locator("#rows tr")).to_have_count(8)
        expect(page.locator("#banner")).to_have_text("No open alarm")
        page.locator("#rows tr", has_not_text=sky.victim).first.click()
        shutil.copyfileobj(samples, pipe)

    expect(page.locator("#banner")).to_have_text("1 alarm")
    expect(page.locator("#detail-title")).not_to_contain_text(sky.victim)
    page.locator("#alarms").get_by_role("button", name=sky.victim).click()
    expect(page.locator("#detail-title")).to_contain_text(sky.victim)
    expect(page.locator("#trace .area.alarm")).to_have_count(1)
    for plot in ("#envelope", "#phase"):
        expect(page.locator(f"{plot} .enrolled").first).to_be_attached()
        expect(page.locator(f"{plot} .abnormal").first).to_be_attached()
    expect(page.locator("#map .plane")).to_have_count(8)
    expect(page.locator("#health")).to_contain_text("ended")
    assert all(address.startswith(url) for address in asked)

    aircraft = json.loads(get(url, "/data/aircraft.json")[1])["aircraft"]
    assert [entry["hex"] for entry in aircraft if entry["rfosr"]["alarm"]] == [sky.victim.lower()]
    metrics = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(get(url, "/metrics")[1])
        for sample in family.samples
    }
    assert metrics["rfosr_alarms_total", "takeover"] == 1
    assert metrics["rfosr_bursts_total",] == sum(entry["messages"] for entry in aircraft)
    assert get(url, "/api/status", Host="station.example")[0] == 403
    running.says("stays open")
    page.close()
    running.finish()


def test_markup_in_a_label_stays_text_live_and_in_the_report(page, scripted, tmp_path):
    scene = Scene(duration=12, aircraft=3, seed=6, attack="sdr")
    (victim,) = scene.truth()["attack"]["ids"]
    batches = list(scene.bursts())
    for bursts in batches:
        bursts["identity"][bursts["identity"] == victim] = MARKUP
    station = Station(scripted(batches, name=MARKUP), Surveillance())
    status = Status(station)
    station.run([status, Report(status, tmp_path / "report.html", overwrite=False)])

    with closing(Dashboard(status, "127.0.0.1", 0)) as dashboard:
        for url in (dashboard.url, (tmp_path / "report.html").as_uri()):
            page.goto(url)
            page.locator("#alarms").get_by_role("button").click()
            for place in ("#source", "#rows", "#alarms", "#map", "#detail-title"):
                expect(page.locator(place)).to_contain_text(MARKUP)
            expect(page.locator("#trace .series")).to_have_count(1)
            expect(page.locator("#injected")).to_have_count(0)


@pytest.mark.parametrize(
    ("header", "on_loopback", "on_a_network"),
    [
        ("127.0.0.1:8090", True, True),
        ("LOCALHOST", True, True),
        ("[::1]:8090", True, True),
        ("192.0.2.7:8090", False, True),
        ("localhost.example:8090", False, False),
        ("127.0.0.1.example", False, False),
        ("[", False, False),
        ("", False, False),
    ],
)
def test_only_our_own_names_are_served(header, on_loopback, on_a_network):
    assert (is_our_host(header, True), is_our_host(header, False)) == (on_loopback, on_a_network)
