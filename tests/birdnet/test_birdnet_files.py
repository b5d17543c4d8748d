import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fieldsense.birdnet import files as birdnet_files
from fieldsense.birdnet.files import fetch_birdnet, read_birdnet
from fieldsense.cli.main import main
from fieldsense.errors import UnavailableError

NETWORK = b"weights" * 1000
LABELS = "".join(f"Avis {index}_Vögel {index}\n" for index in range(6522))
MEMBERS = {"audio-model.tflite": NETWORK, "labels/en_us.txt": LABELS}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


class Archive(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(302 if self.path == "/moved" else self.server.status)
        self.send_header("Location", "/archive.zip")
        self.send_header("Content-Length", str(len(self.server.body) + self.server.missing))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Archive) as server:
        server.status, server.body, server.missing, server.requests = 200, zipped(MEMBERS), 0, 0
        monkeypatch.setattr(birdnet_files, "ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}/moved")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def small_network(monkeypatch, tmp_path):
    monkeypatch.setattr(birdnet_files, "_NETWORK_SHA256", hashlib.sha256(NETWORK).hexdigest())
    monkeypatch.setenv("FIELDSENSE_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FIELDSENSE_BIRDNET", raising=False)


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_the_download_reports_progress_and_happens_once(server):
    steps = []
    folder = fetch_birdnet(lambda _, done, total: steps.append((done, total)))
    assert steps[-1] == (len(server.body), len(server.body))
    assert (read_birdnet(folder).network, read_birdnet(folder).labels[7]) == (NETWORK, "Avis 7_Vögel 7")
    requests = server.requests
    assert fetch_birdnet() == folder
    assert server.requests == requests


def test_other_members_of_the_archive_are_never_written(server, tmp_path):
    server.body = zipped({**MEMBERS, "../stray.txt": "x", "meta-model.tflite": "x"})
    fetch_birdnet()
    assert files_in(tmp_path) == ["audio-model.tflite", "en_us.txt"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 404}, r"could not be downloaded \(404\)"),
        ({"missing": 10}, "could not be downloaded"),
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
        read_birdnet(folder)
    assert read_birdnet(fetch_birdnet()).network == NETWORK


def test_a_named_folder_with_labels_saved_on_windows_needs_no_download(server, tmp_path, monkeypatch):
    (tmp_path / "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite").write_bytes(NETWORK)
    (tmp_path / "BirdNET_GLOBAL_6K_V2.4_Labels.txt").write_text(LABELS + "\n", "utf-8-sig", newline="\r\n")
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path))
    assert read_birdnet(fetch_birdnet()).labels == tuple(LABELS.splitlines())
    assert server.requests == 0


def test_the_command_states_the_licence_and_downloads(server, tmp_path, capsys):
    assert main(["fetch", "birdnet"]) == 0
    printed = capsys.readouterr()
    assert printed.out == "birdnet is ready\n"
    assert printed.err.index("non-commercial") < printed.err.index("downloading BirdNET")
    assert read_birdnet(tmp_path / "birdnet-v2.4").network == NETWORK


def test_the_command_fails_with_the_remedy(server, capsys):
    server.status = 404
    assert main(["fetch", "birdnet"]) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "FIELDSENSE_BIRDNET" in printed.err
