"""Store DICOM files in a new Orthanc, and print what it holds: `python archive.py ORTHANC FOLDER FILE...`.

Debian's Orthanc cannot be told to listen on loopback alone, so this runs in a network namespace that has nothing else.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

PORT = 8042


def ask(method, path, body=None):
    connection = HTTPConnection("127.0.0.1", PORT, timeout=60)
    connection.request(method, path, body)
    answer = connection.getresponse()
    assert answer.status == 200, (path, answer.status, answer.read())
    return answer.read()


def wait_for(server):
    while server.poll() is None:
        with suppress(ConnectionError):
            return ask("GET", "/system")
        time.sleep(0.05)
    raise SystemExit("Orthanc did not start")


def main(orthanc, folder, *files):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    assert [name for _, name in socket.if_nameindex() if name != "lo" and is_up(name)] == []
    settings = {"StorageDirectory": folder, "IndexDirectory": folder, "HttpPort": PORT, "Plugins": []}
    settings |= dict.fromkeys(("RemoteAccessAllowed", "DicomServerEnabled", "ExecuteLuaEnabled"), False)
    settings |= dict.fromkeys(("AuthenticationEnabled", "WebDavEnabled", "SyncStorageArea"), False)
    (configuration := Path(folder, "orthanc.json")).write_text(json.dumps(settings))
    with subprocess.Popen([orthanc, configuration], stdout=sys.stderr) as server:
        try:
            wait_for(server)
            stored = [json.loads(ask("POST", "/instances", Path(file).read_bytes())) for file in files]
            series = json.loads(ask("GET", "/series?expand"))
            shown = [own["Instances"][0] for own in series if own["MainDicomTags"]["Modality"] == "OT"]
            previews = [len(ask("GET", f"/instances/{instance}/preview")) for instance in shown]
            print(json.dumps({"stored": stored, "series": series, "previews": previews}))
        finally:
            server.terminate()


def is_up(interface):
    return bool(subprocess.check_output(["ip", "link", "show", "up", "dev", interface]))


if __name__ == "__main__":
    main(*sys.argv[1:])
