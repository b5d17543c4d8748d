import hashlib
import io
import threading
import zipfile

import pytest

from fieldsense import downloads
from fieldsense.birdnet import files as birdnet_files
from fieldsense.birdnet.files import fetch_birdnet, languages, read_labels, read_network
from fieldsense.birdnet.predictor import Birdnet
from fieldsense.cli.main import main
from fieldsense.errors import NotFoundError, UnavailableError
from fieldsense.features.backbones import cache
from tests.features.backbones.mock_servers import file_server, socks_proxy

NETWORK = b"weights" * 1000
LABELS = "".join(f"Avis {index}_Vögel {index}\n" for index in range(6522))
MEMBERS = {"audio-model.tflite": NETWORK, "labels/en_us.txt": LABELS, "meta-model.tflite": "range"}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.fixture
def server(monkeypatch):
    with file_server(zipped(MEMBERS)) as server:
        monkeypatch.setattr(birdnet_files, "ARCHIVE_URL", f"{server.url}/moved")
        yield server


@pytest.fixture(autouse=True)
def small_network(monkeypatch, tmp_path):
    monkeypatch.setattr(birdnet_files, "NETWORK_SHA256", hashlib.sha256(NETWORK).hexdigest())
    monkeypatch.setattr(Birdnet, "prepare", lambda _: None)
    monkeypatch.setattr(cache, "RETRY_WAITS_S", (0, 0, 0))
    monkeypatch.setenv("FIELDSENSE_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FIELDSENSE_BIRDNET", raising=False)


def files_in(folder):
    return sorted(path.name for path in (folder / "birdnet-v2.4").rglob("*") if path.is_file())


def test_the_download_reports_progress_and_happens_once(server):
    steps = []
    folder = fetch_birdnet(lambda _, done, total: steps.append((done, total)))
    assert steps[-1] == (len(server.body), len(server.body))
    assert (read_network(folder), read_labels(folder)[7]) == (NETWORK, "Avis 7_Vögel 7")
    requests = len(server.agents)
    assert fetch_birdnet() == folder
    assert len(server.agents) == requests


def test_other_members_of_the_archive_are_never_written(server, tmp_path):
    server.body = zipped(
        {**MEMBERS, "../stray.txt": "x", "labels/../../up.txt": "x", "labels/de.txt": LABELS}
    )
    fetch_birdnet()
    assert files_in(tmp_path) == ["audio-model.tflite", "de.txt", "en_us.txt", "meta-model.tflite"]
    assert not list(tmp_path.glob("*.txt"))
    assert languages(tmp_path / "birdnet-v2.4") == ["de", "en_us"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"statuses": [404]}, r"could not be downloaded \(the server answered 404\)"),
        ({"statuses": [503] * 4}, "the server answered 503"),
        ({"cuts": 4}, "the transfer broke off"),
        ({"body": b"<html>Maintenance</html>"}, "not BirdNET's archive"),
        ({"body": zipped({"readme": "x"})}, "not BirdNET's archive"),
        ({"body": zipped({**MEMBERS, "audio-model.tflite": "other"})}, "not BirdNET V2.4"),
        ({"body": zipped({**MEMBERS, "labels/en_us.txt": "Avis_Bird"})}, "not 6522 lines"),
    ],
)
def test_a_failed_download_names_the_cause_and_leaves_nothing(server, tmp_path, fault, message):
    vars(server).update(fault)
    with pytest.raises(UnavailableError, match=message):
        fetch_birdnet()
    assert files_in(tmp_path) == []


def test_fetching_again_mends_a_damaged_file(server):
    folder = fetch_birdnet()
    (folder / "audio-model.tflite").write_bytes(NETWORK[:-1])
    with pytest.raises(UnavailableError, match="damaged"):
        read_network(folder)
    assert read_network(fetch_birdnet()) == NETWORK


def test_a_named_folder_with_labels_saved_on_windows_needs_no_download(server, tmp_path, monkeypatch):
    (tmp_path / "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite").write_bytes(NETWORK)
    (tmp_path / "BirdNET_GLOBAL_6K_V2.4_Labels.txt").write_text(LABELS + "\n", "utf-8-sig", newline="\r\n")
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path))
    assert read_labels(fetch_birdnet()) == tuple(LABELS.splitlines())
    assert len(server.agents) == 0


def test_the_command_states_the_licence_and_downloads(server, tmp_path, capsys):
    assert main(["fetch", "birdnet"]) == 0
    printed = capsys.readouterr()
    assert printed.out == "birdnet is ready\n"
    assert printed.err.index("non-commercial") < printed.err.index("downloading BirdNET")
    assert read_network(tmp_path / "birdnet-v2.4") == NETWORK


def test_the_command_fails_with_the_remedy(server, capsys):
    server.statuses = [404]
    assert main(["fetch", "birdnet"]) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "FIELDSENSE_BIRDNET" in printed.err


@pytest.mark.parametrize("fault", [{"statuses": [503]}, {"statuses": [429, 502, 504]}, {"cuts": 1}])
def test_a_passing_fault_is_retried_under_the_product_name(server, fault):
    vars(server).update(fault)
    assert read_network(fetch_birdnet()) == NETWORK
    assert all(agent.startswith("fieldsense/") for agent in server.agents)


def test_a_retry_waits_as_long_as_the_server_asks(server, monkeypatch):
    waits = []
    monkeypatch.setattr(cache.time, "sleep", waits.append)
    server.statuses, server.retry_after = [429], "7"
    fetch_birdnet()
    assert waits == [7]


def test_the_download_goes_through_a_socks_proxy(server, monkeypatch):
    with socks_proxy(server) as proxy:
        for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("all_proxy", proxy.url)
        assert read_network(fetch_birdnet()) == NETWORK
        assert proxy.connections > 0


def test_files_of_an_earlier_fetch_gain_the_range_model(server):
    folder = fetch_birdnet()
    (folder / "meta-model.tflite").unlink()
    assert (fetch_birdnet() / "meta-model.tflite").read_text() == "range"


def finished(name):
    for thread in threading.enumerate():
        if thread.name == f"fetch-{name}":
            thread.join()
    return downloads.status(name)


def test_status_follows_a_download(server):
    assert downloads.status("birdnet")["state"] == "absent"
    seen = []
    fetch_birdnet(lambda *_: seen.append(downloads.status("birdnet")["state"]))
    assert seen == ["downloading"]
    assert downloads.status("birdnet")["state"] == "ready"
    with pytest.raises(NotFoundError):
        downloads.start("../birdnet")


def test_a_background_download_that_fails_says_why_and_can_be_started_again(server, tmp_path):
    server.statuses = [404]
    downloads.start("birdnet")
    failed = finished("birdnet")
    assert (failed["state"], "404" in failed["error"], str(tmp_path) in failed["error"]) == (
        "failed",
        True,
        False,
    )
    downloads.start("birdnet")
    assert finished("birdnet")["state"] == "ready"


def test_a_killed_download_does_not_count_as_running():
    cache.report("birdnet", "downloading", 5)
    assert downloads.status("birdnet")["state"] == "absent"
