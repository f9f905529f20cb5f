"""Real work from the standard library. Usage: python_work.py compile|json|sql"""
import ast
import json
import pathlib
import sqlite3
import sys


def compile_library():
    for path in sorted(pathlib.Path(ast.__file__).parent.glob("*.py"))[:40]:
        ast.unparse(ast.parse(path.read_bytes()))


def convert_json():
    rows = [{"id": number, "name": f"user {number}", "tags": ["a", "b", number % 7]} for number in range(5_000)]
    for _ in range(60):
        rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])


def query_rows():
    database = sqlite3.connect(":memory:")
    database.execute("create table orders (id integer primary key, customer text, total real)")
    database.executemany("insert into orders values (?, ?, ?)", ((n, f"customer {n % 999}", n / 7) for n in range(100_000)))
    for _ in range(8):
        totals = {}
        for _, customer, total in database.execute("select * from orders"):
            totals[customer] = totals.get(customer, 0) + total


{"compile": compile_library, "json": convert_json, "sql": query_rows}[sys.argv[1]]()
