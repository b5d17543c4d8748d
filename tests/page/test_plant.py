import csv
import io
import json
import re
import shlex

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.page.browsing import curl_line, press, settled

PHOSPHORUS = [0.2 + 0.01 * (day * 7 % 5) for day in range(28)]


def export(header="Date,Effluent TP", more=""):
    rows = [f"2026-02-{day:02},{value:.2f}{more}" for day, value in enumerate(PHOSPHORUS, 1)]
    return "\n".join([header, *rows]).encode()


def two_sheets():
    book = openpyxl.Workbook()
    for name, value in (("North", 0.1), ("South", 0.7)):
        sheet = book.create_sheet(name)
        for row in (["Date", "Effluent TP"], ["2026-02-01", value], ["2026-02-02", value]):
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def last_reading(visitor, result):
    last = json.loads(visitor.download(settled(result), "JSON")[1])["history"][-1]
    return last["time"][:10], last["value"]


def test_an_export_shows_its_columns_history_forecast_and_permit_line(visitor):
    visitor.open("wastewater")
    result = visitor.give("feb.csv", export())
    expect(result).to_contain_text("Effluent TP → Effluent phosphorus")
    expect(result).to_contain_text("expected for 1 Mar 2026")
    expect(result.locator("circle.past")).to_have_count(28)
    expect(result.locator("circle.ahead")).to_have_count(7)

    result.get_by_label("Effluent phosphorus limit").fill("0,22")
    result.get_by_label("Readings ahead").press("ControlOrMeta+a")
    visitor.page.keyboard.type("3")
    visitor.page.keyboard.press("Enter")
    expect(result).to_contain_text("chance of exceeding 0.22 mg/L")
    expect(result.get_by_label("Readings ahead")).to_be_focused()
    at_limit = result.locator("circle.past").nth([round(value, 2) for value in PHOSPHORUS].index(0.22))
    expect(result.locator("line.permit")).to_have_attribute("y1", at_limit.get_attribute("cy"))
    *rows, risk = csv.DictReader(io.StringIO(visitor.download(result, "CSV")[1].decode("utf-8-sig")))
    assert [(row["time"][:10], row["limit"]) for row in rows] == [
        (f"2026-03-0{n}", "0.22") for n in (1, 2, 3)
    ]
    assert float(risk["chance_of_any_breach"]) >= max(float(row["chance_of_exceeding"]) for row in rows)


def test_a_column_can_be_corrected_and_the_correction_undone(visitor):
    visitor.open("wastewater")
    result = visitor.give("feb.csv", export("Date,Effluent TP,Probe: 7", ",1.5"))
    result.get_by_text("How the columns were read: 2 of 3 used").click()
    result.get_by_label("Read Probe: 7 as").select_option(label="Effluent ammonia")
    press(result, "Read again")
    expect(result.get_by_role("region", name="Effluent ammonia")).to_be_visible()
    press(result, "Undo my corrections")
    expect(result.get_by_role("region", name="Effluent ammonia")).to_have_count(0)


@pytest.mark.parametrize(
    ("content", "choice", "expected"),
    [
        (b"Date,TP\n2026-02-01,0.2\n2026-02-02,0.3", "Effluent (outlet)", ("2026-02-02", 0.3)),
        (b"Date,Effluent TP\n01/02/2026,0.2\n02/03/2026,0.3", "Month first", ("2026-02-03", 0.3)),
        (b"Date;Effluent TP\n2026-02-01;1,234\n2026-02-02;1,250", "Comma: 1,5", ("2026-02-02", 1.25)),
        (b"Date,TP out,TP out\n2026-02-01,1,2\n2026-02-02,3,4", "Use “TP out#2”", ("2026-02-02", 4)),
        (b"Date,TP out,pH\n2026-02-01,1,70\n2026-02-02,3,7", "Leave out “pH”", ("2026-02-02", 3)),
        (two_sheets(), "South", ("2026-02-02", 0.7)),
    ],
    ids=["side", "date order", "decimal", "repeated column", "impossible value", "sheet"],
)
def test_a_doubt_is_settled_with_one_button(visitor, content, choice, expected):
    visitor.expect_status(422)
    visitor.open("wastewater")
    result = visitor.give("export", content)
    expect(result).to_contain_text("One thing to settle")
    expect(result).not_to_contain_text("HTTP")
    press(result, choice)
    assert last_reading(visitor, result) == expected


@pytest.mark.parametrize("other", ["Operator", "Flow"])
def test_a_missing_year_and_an_unknown_column_are_asked_for_in_turn(visitor, other):
    visitor.expect_status(422)
    visitor.open("wastewater")
    result = visitor.give("log.csv", f"Date,Probe 7,{other}\n27 Feb,0.2,5\n28 Feb,0.3,6".encode())
    result.get_by_label("Year of the oldest row").fill("2025")
    press(result, "Continue")
    result.get_by_label("Read Probe 7 as").select_option(label="Effluent phosphorus")
    expect(result).not_to_contain_text("HTTP")
    press(result, "Continue")
    assert last_reading(visitor, result) == ("2025-02-28", 0.3)


def test_one_reading_is_typed_into_a_form_that_refuses_a_doubtful_number(visitor):
    page = visitor.page
    visitor.open("wastewater")
    press(page, "Type one reading")
    page.get_by_label("Dissolved oxygen").fill("2,1")
    page.get_by_label("Influent COD").fill("1,200")
    press(page, "Estimate")
    expect(page.get_by_role("article")).to_have_count(0)
    page.get_by_label("Influent COD").fill("310")
    press(page, "Estimate")
    result = settled(page.get_by_role("article"))
    expect(result.get_by_role("region", name="Effluent phosphorus")).to_contain_text("nine times in ten")
    expect(result.get_by_role("region", name="Verdict")).to_contain_text("A typical level, not a forecast")
    assert json.loads(shlex.split(curl_line(result))[-2]) == {"do": 2.1, "influent_cod": 310}


def test_the_verdict_on_a_permit_comes_first(visitor):
    visitor.open("wastewater")
    result = visitor.give("feb.csv", export("Date,Effluent TP,Effluent COD,Flow (m3/d)", ",30,1000"))
    result.get_by_label("Effluent phosphorus weekly mean limit").fill("0.9")
    result.get_by_label("Effluent COD load", exact=True).check()
    press(result, "Update")
    verdict = result.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text("A breach is unlikely")
    expect(verdict).to_contain_text("<1 % chance that its weekly mean is over 0.9 mg/L by 8 Mar 2026")
    expect(result.get_by_role("region", name="Effluent COD load")).to_contain_text(
        re.compile(r"load(29\.\d|30(\.\d)?)\skg/d")
    )

    result.get_by_label("Effluent phosphorus limit").fill("0.1")
    press(result, "Update")
    expect(verdict).to_contain_text("The plant is in breach")
    expect(result.get_by_label("Effluent phosphorus weekly mean limit")).to_have_value("0.9")
    assert verdict.bounding_box()["y"] < result.get_by_role("img").first.bounding_box()["y"]


def test_of_two_date_columns_the_last_choice_counts(visitor):
    visitor.expect_status(422)
    visitor.open("wastewater")
    rows = b"2026-02-01,2026-02-11,0.2\n2026-02-02,2026-02-12,0.3"
    result = visitor.give("two.csv", b"Sampled,Reported,Effluent TP\n" + rows)
    press(result, "Use “Sampled”")
    result.get_by_text("How the columns were read").click()
    result.get_by_label("Read Reported as").select_option(label="Date or time")
    press(result, "Read again")
    expect(result).to_contain_text("expected for 13 Feb 2026")


def test_rows_are_chosen_with_a_button_and_another_export_is_joined(visitor):
    visitor.expect_status(422)
    visitor.open("wastewater")
    rows = b"2026-02-01,A,0.2\n2026-02-02,A,0.3\n2026-02-03,B,9"
    result = visitor.give("tp.csv", b"Date,Outfall,Effluent TP\n" + rows)
    press(result, "Only rows with “A”")
    expect(result).to_contain_text("expected for 3 Feb 2026")
    with visitor.page.expect_file_chooser() as chooser:
        press(result, "Join another export")
    chooser.value.set_files({"name": "outlet.csv", "mimeType": "", "buffer": b"Date,NH3-N\n2026-02-02,4"})
    expect(result.get_by_role("region", name="Effluent ammonia")).to_be_visible()


def test_a_forecast_after_long_gaps_is_readable_on_a_phone(visitor):
    times = [f"2026-02-{day:02} 08:{minute}0" for day in (1, 14, 28) for minute in range(6)]
    visitor.page.set_viewport_size({"width": 390, "height": 800})
    visitor.open("wastewater")
    result = visitor.give(
        "gaps.csv", "\n".join(["Time,Effluent TP", *(f"{time},0.2" for time in times)]).encode()
    )
    assert result.locator("polyline.ahead").bounding_box()["width"] > 40
    result.get_by_text("Permit limits and settings").click()
    result.get_by_label("Effluent phosphorus limit").fill("0.3")
    press(result, "Update")
    expect(result.get_by_role("region", name="Verdict")).to_be_visible()
    result.get_by_text("The forecast in figures").click()
    last_cell = result.locator(".figures td").last.bounding_box()
    assert last_cell["x"] + last_cell["width"] <= 390
    assert last_cell["height"] < 45
