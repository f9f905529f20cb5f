# The express server of examples/, which the tests and the benchmarks run.

EXPRESS_SERVER := examples/express-server

node_modules/.package-lock.json: | $(EXPRESS_SERVER)/node_modules/.package-lock.json

$(EXPRESS_SERVER)/node_modules/.package-lock.json: $(EXPRESS_SERVER)/package-lock.json
	cd $(EXPRESS_SERVER) && npm ci --no-audit --no-fund
