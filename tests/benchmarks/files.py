"""A fetch, copy or send of 1 GB is to add less than 100 MB of memory."""

import threading
from contextlib import closing
from http.server import ThreadingHTTPServer

from tests.benchmarks.harness.bench import figure, print_table
from tests.support.api import ok
from tests.support.files import S3, Sftp, Store
from tests.support.transfers import BLOCK, MB, Outside, measured
from tests.support.waiting import until

FILE = "{{ $.trigger }}"


def transfers(api, url, store, bucket):
    """Each takes a size in MB. Later ones use the file that the first has made."""

    def step(kind, on=store, **config):
        flow = api.publish({"it": {"type": kind, "config": config}})

        def run(size):
            files = on.api.every(f"{on.path}/files", pattern=str(size))
            run_id = flow.start(files[0] if files else {"name": size})
            until(lambda: ok(api.get(f"/runs/{run_id}?wait=60"))["ended_at"], 1200)
            output = api.steps(api.ended(run_id))["it"]["output"]
            assert output["size"] == size * MB, output
            assert "url" not in config or kind != "send_file" or int(output["body"]) >= size * MB

        return run

    def upload(size):
        assert store.put("uploaded", iter([BLOCK] * size))["size"] == size * MB

    def download(size):
        with api.stream("GET", store.at("uploaded")) as answer:
            assert sum(map(len, answer.iter_raw())) == store_size("uploaded")

    def store_size(path):
        return api.every(f"{store.path}/files", pattern=path)[0]["size"]

    name = "{{ $.trigger.name }}"
    return {
        "Fetch to disk": step("fetch_to_store", url=f"{url}/{name}", store="files", path=name),
        "Copy on disk": step("copy_file", file=FILE, to_path=f"copy/{name}"),
        "Send by HTTP": step("send_file", file=FILE, url=url, body_type="multipart"),
        "Send by SFTP": step("send_file", file=FILE, connection="partner"),
        "Upload through the API": upload,
        "Download through the API": download,
        "Copy to S3": step("copy_file", file=FILE, to_store="s3", to_path=name),
        "Send from S3 by HTTP": step("send_file", bucket, file=FILE, url=url),
    }


def tables(api, store):
    rows = "".join(f"{n},Item {n},{n % 50},19.99,2027-01-05\n" for n in range(100_000))
    file = store.put("rows.csv", f"id,name,quantity,price,day\n{rows}")
    steps = """
    rows: {type: loop, config: {over: "{{ $.trigger }}", limit: 100000}, next: {each: one}}
    one: {type: eval, config: {expression: "{{ $.rows.item.id }}"}}
    """
    read = api.publish({"it": {"type": "read_file", "config": {"file": FILE}}})

    def checked(flow):
        assert flow.run(file)["status"] == "success"

    loop = api.publish(steps)
    return {
        "Read a CSV file of 100,000 rows": lambda: checked(read),
        "Loop over it": lambda: checked(loop),
    }


def main(bench):
    (folder := bench.folder / "sftp").mkdir()
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Outside) as outside,
        closing(S3()) as s3,
        closing(Sftp(folder)) as sftp,
        bench.site() as site,
        site.tenant() as api,
    ):
        threading.Thread(target=outside.serve_forever, daemon=True).start()
        pid, rows = site.serve().popen.pid, []
        s3.connect(api)
        sftp.connect(api)
        store, bucket = Store(api), Store(api, "s3", connection="bucket")
        url = f"http://127.0.0.1:{outside.server_port}"
        for name, work in transfers(api, url, store, bucket).items():
            work(1)
            figures = measured(pid, lambda work=work: work(1024))
            assert figures[-1] < 100, (name, figures)
            rows.append([f"{name}, 1 GB", *map(figure, figures)])
        for name, work in tables(api, store).items():
            rows.append([name, *map(figure, measured(pid, work))])
        outside.shutdown()
    print_table(["Work", "Seconds", "CPU seconds", "Added memory, MB"], rows)
