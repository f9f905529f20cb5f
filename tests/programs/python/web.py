"""A WSGI application that keeps 1 MB for each request."""
KEPT = []


def remember(path):
    KEPT.append((path, bytes(1_000_000)))


def application(environ, start_response):
    remember(environ["PATH_INFO"])
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"ok"]
