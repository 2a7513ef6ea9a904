import threading
from http.server import ThreadingHTTPServer

from tests.support.api import ok
from tests.support.files import Store
from tests.support.transfers import MB, Outside, measured


def test_a_download_of_a_gigabyte_leaves_memory_flat(site, api):
    store = Store(api)
    with ThreadingHTTPServer(("127.0.0.1", 0), Outside) as outside:
        threading.Thread(target=outside.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{outside.server_port}/" + "{{ $.trigger.mb }}"
        config = {"url": url, "store": "files", "path": "big", "overwrite": True}
        flow = api.publish({"fetch": {"type": "fetch_to_store", "config": config}})
        flow.run({"mb": 1})
        *_, added_mb = measured(site.processes[0].popen.pid, lambda: flow.run({"mb": 1024}))
        outside.shutdown()
    (file,) = api.every(f"{store.path}/files")
    ok(api.delete(store.at("big")))
    assert file["size"] == 1024 * MB
    assert added_mb < 100
