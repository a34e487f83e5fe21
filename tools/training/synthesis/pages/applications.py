"""Capture real applications on the loopback interface. A product belongs to training or to validation, never both.

Validation screens are PNG files, training screens lossless WebP. README.md lists the packages to install.
"""

import argparse
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from subprocess import DEVNULL

from tools.training.synthesis.pages.capture import BROWSER_DIRECTORY, ScreenCapture, open_page
from tools.training.synthesis.pages.server import serve_files

STARTUP_TIMEOUT_SECONDS = 60
RENDER_DELAY_MILLISECONDS = 700
VIEWPORTS = ((1440, 900, 1), (1280, 800, 1), (1200, 760, 1.25), (1100, 720, 2), (1366, 768, 1), (1100, 720, 1.5))
LOCUST_FILE = "from locust import User, task\nclass Reader(User):\n    @task\n    def read_index(self): pass\n"


@dataclass(frozen=True)
class Product:
    name: str
    is_validation: bool
    url_template: str  # `{}` stands for an entry of `pages`
    pages: str  # separated by spaces
    command: str = ""  # the server, with `{port}`; static files need none
    screens_per_page: int = 1  # each further screen is scrolled down


PRODUCTS = (
    Product(
        "sbadmin", False, "/packages/startbootstrap-sb-admin-2/{}.html",
        "index buttons cards charts tables login register utilities-color", screens_per_page=3,
    ),
    Product(
        "uikit", False, "/packages/uikit/tests/{}.html",
        "index form table button tab nav search comment pagination description-list", screens_per_page=2,
    ),
    Product(
        "apache", False, "/doc/apache2-doc/manual/en/{}.html",
        "mod/core mod/mod_rewrite mod/quickreference expr mod/mod_log_config logs mod/mod_ssl", screens_per_page=3,
    ),
    Product("sqlitedocs", False, "/doc/sqlite3/{}.html", "datatype3 fileformat2 json1 cli wal", screens_per_page=3),
    Product("monaco", False, "/browser/components.html?monaco={}", " ".join(map(str, range(12)))),
    Product("tabulator", False, "/browser/components.html?tabulator={}", " ".join(map(str, range(12)))),
    Product(
        "postgresdocs", True, "/doc/postgresql-doc-15/html/{}.html",
        "datatype-numeric explicit-locking tutorial-join datatype-boolean", screens_per_page=2,
    ),
    Product(
        "datasette", True, "/{}", "shop shop/order_items shop/lab_results shop/lab_results?_facet=flag&_size=6",
        "datasette shop.db --host 127.0.0.1 --port {port}",
    ),
    Product(
        "sqliteweb", True, "/{}", "order_items/ order_items/content/ lab_results/content/ order_items/export/ "
        "order_items/add-index/ lab_results/insert/", "sqlite_web shop.db --no-browser --host 127.0.0.1 --port {port}",
    ),
    Product("locust", True, "/{}", "?", "locust --class-picker --web-host 127.0.0.1 --web-port {port}"),
)  # fmt: skip


def create_sample_files(directory: Path) -> None:
    """Write the database and the locustfile that the servers show."""
    generator = Random(0)
    names = ("Zoë Müller", "José García", "Ann O'Neil", "Ivan Petrov", "Li Wei", "François Roy", "Maya Singh")
    orders = [
        (index, generator.choice(names), f"SKU_{generator.randrange(9999)}", round(generator.uniform(1, 9999), 2))
        for index in range(1, 15)
    ]
    results = [
        (analyte, round(generator.uniform(-3, 140), 1), generator.choice(("+", "-", "X", "H")), unit)
        for analyte in ("hemoglobin_a1c", "Glucose", "WBC", "free_t4")
        for unit in ("mg/dL", "10⁹/L", "µmol/L")
    ]
    with closing(sqlite3.connect(directory / "shop.db")) as database, database:
        database.execute("CREATE TABLE order_items (id INTEGER PRIMARY KEY, customer_name TEXT, sku TEXT, price REAL)")
        database.executemany("INSERT INTO order_items VALUES (?, ?, ?, ?)", orders)
        database.execute("CREATE TABLE lab_results (analyte TEXT, value REAL, flag TEXT, unit TEXT)")
        database.executemany("INSERT INTO lab_results VALUES (?, ?, ?, ?)", results)
    (directory / "locustfile.py").write_text(LOCUST_FILE)


def wait_for_port(port: int) -> None:
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.3)
    raise TimeoutError(f"no server listened on port {port} within {STARTUP_TIMEOUT_SECONDS} s")


@contextmanager
def run_server(command: str) -> Iterator[str]:
    """Run `command` beside the sample files, and yield its base URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        create_sample_files(Path(directory))
        arguments = command.format(port=port).split()
        with subprocess.Popen(arguments, cwd=directory, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL) as process:
            try:
                wait_for_port(port)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()


def capture_product(product: Product, capture: ScreenCapture, static_url: str, output_directory: Path) -> None:
    suffix = ".png" if product.is_validation else ".webp"
    screens = [(page, scroll) for page in product.pages.split() for scroll in range(product.screens_per_page)]
    paths = [output_directory / f"{product.name}-{index + 1}{suffix}" for index in range(len(screens))]
    if all(path.with_suffix(".json").exists() for path in paths):
        return
    with ExitStack() as stack:
        base_url = stack.enter_context(run_server(product.command)) if product.command else static_url
        for index, (path, (page, scroll)) in enumerate(zip(paths, screens, strict=True)):
            capture.set_viewport(*VIEWPORTS[index % len(VIEWPORTS)])
            capture.page.goto(base_url + product.url_template.format(page))
            capture.page.wait_for_function("!window.isLoading")
            capture.page.evaluate("top => scrollTo({top, behavior: 'instant'})", 780 * scroll)
            capture.page.wait_for_timeout(RENDER_DELAY_MILLISECONDS)
            capture.save(path, product.name, is_generated=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training_directory", type=Path)
    parser.add_argument("validation_directory", type=Path)
    parser.add_argument("--packages", type=Path, default=Path(__file__).parent / "node_modules")
    parser.add_argument("--documentation", type=Path, default=Path("/usr/share/doc"))
    args = parser.parse_args()
    mounts = {"browser": BROWSER_DIRECTORY, "packages": args.packages, "doc": args.documentation}
    mounts["corpus.json"] = args.training_directory / "corpus.cache"
    with serve_files(mounts) as static_url:
        for index, product in enumerate(sorted(PRODUCTS, key=lambda product: not product.is_validation)):
            output_directory = args.validation_directory if product.is_validation else args.training_directory
            output_directory.mkdir(parents=True, exist_ok=True)
            with open_page(has_subpixel_text=index % 2 == 1, hinting="slight") as page:
                capture_product(product, ScreenCapture(page), static_url, output_directory)
            print(f"captured {product.name}", flush=True)


if __name__ == "__main__":
    main()
