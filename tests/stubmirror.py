"""A loopback stub of the dump download site, with error injection."""

import bz2
import gzip
import hashlib
import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

EXPORTS_DIRECTORY = "/other/mediawiki_content_current"

SITEINFO = {
    "query": {
        "namespaces": {"14": {"id": 14, "canonical": "Category", "*": "Category"}},
        "namespacealiases": [{"id": 14, "*": "Shelf"}],
        "magicwords": [
            {"name": "redirect", "aliases": ["#GOTO", "#REDIRECT"]},
            {"name": "disambiguation", "aliases": ["__WHICH__"]},
        ],
    }
}


def make_dump_xml(pages, wiki="demowiki", first_id=1):
    """Return the XML dump of `pages`, a dict from title to wikitext."""
    body = "".join(
        f"<page><title>{escape(title)}</title><ns>0</ns><id>{page_id}</id>"
        f"<revision><id>{page_id}</id><text>{escape(text)}</text></revision></page>\n"
        for page_id, (title, text) in enumerate(pages.items(), first_id)
    )
    return (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en">\n'
        f"<siteinfo><dbname>{wiki}</dbname><base>https://wiki.example/wiki/Main_Page</base>"
        f"<case>first-letter</case></siteinfo>\n{body}</mediawiki>\n"
    ).encode()


def make_page_props_sql(rows):
    values = ",".join(f"({page_id},'{name}','{value}',NULL)" for page_id, name, value in rows)
    return gzip.compress(f"INSERT INTO `page_props` VALUES {values};\n".encode(), mtime=0)


class StubMirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.injected_errors = defaultdict(list)  # by path, one per upcoming GET request
        self.requests = []
        self.resume_event = threading.Event()  # unblocks every stalled request
        self.stall_semaphore = threading.Semaphore(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.resume_event.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Ignore errors, because tests close connections deliberately."""

    def add_run(self, date, parts, page_props=((1, "wikibase_item", "Q1"),), **job_statuses):
        """Serve a classic run of `parts`, each a dict of pages, and return their URL paths."""
        stem = f"/demowiki/{date}/demowiki-{date}"
        article_files = {
            f"{stem}-pages-articles-multistream{part_number}.xml-{page_range}.bz2": data
            for part_number, (page_range, data) in enumerate(_compress_parts(parts), 1)
        }
        siteinfo = gzip.compress(json.dumps(SITEINFO).encode(), mtime=0)
        jobs = {
            "articlesmultistreamdump": article_files,
            "pagepropstable": {f"{stem}-page_props.sql.gz": make_page_props_sql(page_props)},
            "namespaces": {f"{stem}-siteinfo-namespaces.json.gz": siteinfo},
        }
        if "geotagstable" in job_statuses:  # only wikis with GeoData have this job
            jobs["geotagstable"] = {f"{stem}-geo_tags.sql.gz": gzip.compress(b"", mtime=0)}
        status = {
            job: {
                "status": job_statuses.get(job, "done"),
                "files": dict(map(_make_status_entry, files.items())),
            }
            for job, files in jobs.items()
        }
        run_files = {path: data for files in jobs.values() for path, data in files.items()}
        self.files |= run_files
        self.files[f"{stem}-sha1sums.txt"] = _make_checksum_file(run_files, "sha1")
        self.files[f"/demowiki/{date}/dumpstatus.json"] = json.dumps({"jobs": status}).encode()
        return list(article_files)

    def add_export(self, date, parts, is_finished=True):
        directory = f"{EXPORTS_DIRECTORY}/demowiki/{date}/xml/bzip2"
        files = {
            f"{directory}/demowiki-{date}-{page_range}.xml.bz2": data
            for page_range, data in _compress_parts(parts)
        }
        self.files |= files
        if is_finished:
            self.files[f"{directory}/SHA256SUMS"] = _make_checksum_file(files, "sha256")
        return list(files)

    def render_listing(self, directory):
        relative_paths = (
            path.removeprefix(directory) for path in self.files if path.startswith(directory)
        )
        names = sorted({path.partition("/")[0] for path in relative_paths})
        links = (f'<a href="{name}/">{name}/</a>\n' for name in ("..", *names, "latest"))
        return "".join(links).encode() if names else None

    def get_requested_ranges(self, path):
        return [headers["Range"] for request_path, headers in self.requests if request_path == path]


class MirrorRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_HEAD(self):
        self.start_response(None)

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        pending_errors = self.server.injected_errors[self.path]
        injected_error = pending_errors.pop(0) if pending_errors else None
        if injected_error == "stall":
            self.server.stall_semaphore.release()
            self.server.resume_event.wait()
        body = self.start_response(injected_error)
        if injected_error in ("drop", "ignore range and drop"):
            body, self.close_connection = body[: len(body) // 2], True
        self.wfile.write(body[::-1] if injected_error == "wrong bytes" else body)

    def start_response(self, injected_error):
        mirror = self.server
        body = (
            mirror.render_listing(self.path)
            if self.path.endswith("/")
            else mirror.files.get(self.path)
        )
        status, headers = 200, {}
        if isinstance(injected_error, int) or body is None:
            status, body = injected_error or 404, b"no"
            headers = {"Retry-After": "1"} if status == 429 else {}
        elif self.headers["Range"] and "ignore range" not in str(injected_error):
            start = 0 if injected_error == "wrong range" else int(self.headers["Range"][6:-1])
            headers = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
            status, body = 206, body[start:]
        if injected_error == "too long":
            body += bytes(10**6)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        """Suppress request logging."""


def _compress_parts(parts):
    first_page_id = 1
    for pages in parts:
        yield (
            f"p{first_page_id}p{first_page_id + len(pages) - 1}",
            bz2.compress(make_dump_xml(pages, first_id=first_page_id)),
        )
        first_page_id += len(pages)


def _make_status_entry(item):
    path, data = item
    digests = {name: hashlib.new(name, data).hexdigest() for name in ("md5", "sha1")}
    return path.rpartition("/")[2], {"size": len(data), "url": path, **digests}


def _make_checksum_file(files, algorithm):
    return "".join(
        f"{hashlib.new(algorithm, data).hexdigest()}  {path.rpartition('/')[2]}\n"
        for path, data in files.items()
    ).encode()
